//! Builds a differential operator from an `async` function of one epoch.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use differential_dataflow::AsCollection;
use timely::dataflow::channels::pact::{Exchange, ParallelizationContract, Pipeline};
use timely::dataflow::operators::generic::Operator as _;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::dataflow::operators::{Capability, Concatenate};
use timely::dataflow::{Scope, Stream};
use timely::scheduling::Activator;

use super::{Peers, to_owners};
use crate::{Collection, Node};

type Updates<D> = Vec<(D, u64, isize)>;
type Flush = Box<dyn FnMut(&Capability<u64>)>;

/// Where the operator stands, shared between timely's side and the logic's.
#[derive(Default)]
struct Clock {
    /// The epoch that the logic is working on.
    epoch: Cell<u64>,
    running: Cell<bool>,
    /// Whether all input for that epoch has arrived.
    complete: Cell<bool>,
}

/// An operator under construction.
///
/// Declare inputs and outputs, then [`run`](Self::run) the logic. Every worker runs it for each
/// epoch in which any worker has input, in order, however many epochs are in flight.
pub struct Operator<'scope> {
    scope: Scope<'scope, u64>,
    builder: OperatorBuilder<'scope, u64>,
    /// Each input tells every worker of the epochs in which it has updates.
    notices: Vec<Stream<'scope, u64, Vec<u64>>>,
    outputs: Vec<Flush>,
    clock: Rc<Clock>,
    peers: Peers,
    starts_early: bool,
}

impl<'scope> Operator<'scope> {
    /// An operator with no inputs or outputs yet.
    pub fn new(scope: Scope<'scope, u64>, name: &str) -> Self {
        let builder = OperatorBuilder::new(name.to_owned(), scope);
        let peers = Peers::new(scope.worker(), builder.operator_info().address);
        let (notices, outputs, clock) = Default::default();
        Self {
            scope,
            builder,
            notices,
            outputs,
            clock,
            peers,
            starts_early: false,
        }
    }

    /// The workers that run this operator.
    pub fn peers(&self) -> Peers {
        self.peers.clone()
    }

    /// An input whose updates stay on their worker, where `fold` gathers each epoch's into an `S`.
    pub fn fold<D: Clone + 'static, S: 'static>(
        &mut self,
        collection: Collection<'scope, D>,
        empty: impl Fn() -> S + 'static,
        fold: impl FnMut(&mut S, D, isize) + 'static,
    ) -> Input<S> {
        self.gather(collection, Pipeline, empty, fold)
    }

    /// An input whose updates go to the owner of their `node`. They are not consolidated.
    pub fn by_node<D: timely::ExchangeData + Clone>(
        &mut self,
        collection: Collection<'scope, D>,
        node: impl Fn(&D) -> Node + Copy + 'static,
    ) -> Input<Vec<(D, isize)>> {
        self.list_by_node(collection, node, |data, diff| (data, diff))
    }

    /// Like [`Self::by_node`], but each update is listed as what `item` makes of it.
    pub fn list_by_node<D: timely::ExchangeData + Clone, T: 'static>(
        &mut self,
        collection: Collection<'scope, D>,
        node: impl Fn(&D) -> Node + Copy + 'static,
        item: impl Fn(D, isize) -> T + 'static,
    ) -> Input<Vec<T>> {
        self.gather(
            collection,
            to_owners(node),
            Vec::new,
            move |items, data, diff| items.push(item(data, diff)),
        )
    }

    /// An input that the logic reads as it arrives, so that a large epoch is never held whole.
    /// The logic then starts before the epoch is complete, and must wait until it is.
    pub fn feed<D: Clone + 'static>(&mut self, collection: Collection<'scope, D>) -> Feed<D> {
        self.starts_early = true;
        let activator = self.activator();
        Feed(self.fold(collection, VecDeque::new, move |queue, data, _| {
            queue.push_back(data);
            activator.activate();
        }))
    }

    fn gather<D: Clone + 'static, S: 'static>(
        &mut self,
        collection: Collection<'scope, D>,
        pact: impl ParallelizationContract<u64, Updates<D>>,
        empty: impl Fn() -> S + 'static,
        mut fold: impl FnMut(&mut S, D, isize) + 'static,
    ) -> Input<S> {
        let input = Input {
            epochs: Rc::default(),
            empty: Rc::new(empty),
            clock: self.clock.clone(),
        };
        let (epochs, empty) = (input.epochs.clone(), input.empty.clone());
        let workers = self.scope.peers() as u64;
        self.notices
            .push(collection.inner.unary(pact, "Gather", move |_, _| {
                move |input, output| {
                    let mut epochs = epochs.borrow_mut();
                    input.for_each(|capability, updates| {
                        if !updates.is_sorted_by_key(|update| update.1) {
                            updates.sort_by_key(|update| update.1);
                        }
                        while let Some(&(_, epoch, _)) = updates.last() {
                            let gathered = epochs.entry(epoch).or_insert_with(|| {
                                output
                                    .session(&capability.delayed(&epoch, 0))
                                    .give_iterator(0..workers);
                                empty()
                            });
                            let earlier = updates.partition_point(|update| update.1 < epoch);
                            let updates = updates.drain(earlier..);
                            updates.for_each(|(data, _, diff)| fold(gathered, data, diff));
                        }
                    });
                }
            }));
        input
    }

    /// A new output: the handle that the logic writes to, and the collection.
    pub fn output<D: Clone + 'static>(&mut self) -> (Output<D>, Collection<'scope, D>) {
        let (mut pusher, stream) = self.builder.new_output::<Updates<D>>();
        let output = Output {
            batches: Rc::default(),
            clock: self.clock.clone(),
        };
        let batches = output.batches.clone();
        self.outputs.push(Box::new(move |capability| {
            let mut session = pusher.activate();
            for mut batch in batches.take() {
                session.give(capability, &mut batch);
            }
        }));
        (output, stream.as_collection())
    }

    /// A way for long-running logic to let later operators consume its output so far.
    pub fn pause(&self) -> Pause {
        Pause(self.activator())
    }

    fn activator(&self) -> Activator {
        self.scope
            .activator_for(self.builder.operator_info().address)
    }

    /// Completes the operator. `logic` gets each epoch in turn.
    pub fn run(self, mut logic: impl AsyncFnMut(u64) + 'static) {
        let clock = self.clock.clone();
        self.schedule(Box::pin(async move {
            loop {
                poll_fn(|_| {
                    if clock.running.get() {
                        Poll::Ready(())
                    } else {
                        Poll::Pending
                    }
                })
                .await;
                logic(clock.epoch.get()).await;
                clock.running.set(false);
            }
        }));
    }

    fn schedule(self, mut logic: std::pin::Pin<Box<dyn Future<Output = ()>>>) {
        let Self {
            scope,
            mut builder,
            notices,
            mut outputs,
            clock,
            starts_early,
            ..
        } = self;
        let mut notices = builder.new_input(
            scope.concatenate(notices),
            Exchange::new(|worker: &u64| *worker),
        );
        let mut due: BTreeMap<u64, Vec<Capability<u64>>> = BTreeMap::new();
        builder.build(move |_| {
            move |frontiers| {
                notices.for_each(|notice, _| {
                    for epoch in notice.stamp().iter() {
                        let for_outputs =
                            (0..outputs.len()).map(|port| notice.delayed(epoch, port));
                        due.entry(*epoch).or_insert_with(|| for_outputs.collect());
                    }
                });
                while let Some(next) = due.first_entry() {
                    let epoch = *next.key();
                    let complete = !frontiers[0].less_equal(&epoch);
                    if !(complete || starts_early && !frontiers[0].less_than(&epoch)) {
                        return;
                    }
                    clock.epoch.set(epoch);
                    clock.complete.set(complete);
                    clock.running.set(true);
                    // Timely schedules the operator whenever a message arrives, so no waker is needed.
                    let _ = logic.as_mut().poll(&mut Context::from_waker(Waker::noop()));
                    outputs
                        .iter_mut()
                        .zip(next.get())
                        .for_each(|(flush, capability)| flush(capability));
                    if clock.running.get() {
                        return;
                    }
                    next.remove();
                }
            }
        });
    }
}

/// One input of an [`Operator`].
pub struct Input<S> {
    epochs: Rc<RefCell<BTreeMap<u64, S>>>,
    empty: Rc<dyn Fn() -> S>,
    clock: Rc<Clock>,
}

impl<S> Input<S> {
    /// This worker's input for the current epoch.
    pub fn take(&self) -> S {
        let gathered = self.epochs.borrow_mut().remove(&self.clock.epoch.get());
        gathered.unwrap_or_else(|| (self.empty)())
    }
}

/// An input that is read as it arrives.
pub struct Feed<D>(Input<VecDeque<D>>);

impl<D> Feed<D> {
    /// This worker's next item in the current epoch, or `None` once the epoch is complete.
    pub async fn next(&self) -> Option<D> {
        let Input { epochs, clock, .. } = &self.0;
        poll_fn(|_| {
            let next = epochs
                .borrow_mut()
                .get_mut(&clock.epoch.get())
                .and_then(VecDeque::pop_front);
            match next {
                Some(item) => Poll::Ready(Some(item)),
                None if clock.complete.get() => Poll::Ready(self.0.take().pop_front()),
                None => Poll::Pending,
            }
        })
        .await
    }
}

/// One output of an [`Operator`].
pub struct Output<D> {
    batches: Rc<RefCell<Vec<Updates<D>>>>,
    clock: Rc<Clock>,
}

impl<D> Output<D> {
    const BATCH: usize = 1 << 10;

    /// Adds an update at the current epoch.
    #[inline(always)]
    pub fn give(&self, data: D, diff: isize) {
        let mut batches = self.batches.borrow_mut();
        let batch = match batches.last_mut() {
            Some(batch) if batch.len() < Self::BATCH => batch,
            _ => Self::start_batch(&mut batches),
        };
        batch.push((data, self.clock.epoch.get(), diff));
    }

    #[cold]
    fn start_batch(batches: &mut Vec<Updates<D>>) -> &mut Updates<D> {
        let capacity = if batches.is_empty() { 16 } else { Self::BATCH };
        batches.push_mut(Vec::with_capacity(capacity))
    }

    /// Whether enough updates are waiting that the logic should [pause](Pause).
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.batches.borrow().len() > 8
    }

    /// Retracts `old` and inserts `new`, unless they are equal.
    #[inline(always)]
    pub fn replace(&self, old: Option<D>, new: Option<D>)
    where
        D: PartialEq,
    {
        if old != new {
            old.into_iter().for_each(|data| self.give(data, -1));
            new.into_iter().for_each(|data| self.give(data, 1));
        }
    }
}

/// See [`Operator::pause`].
pub struct Pause(Activator);

impl Pause {
    /// Returns after the worker has given other operators a turn.
    pub async fn take(&self) {
        self.0.activate();
        let mut paused = false;
        poll_fn(|_| {
            if std::mem::replace(&mut paused, true) {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }
}
