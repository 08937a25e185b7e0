//! Rounds of messages between the workers of one operator, over a timely channel.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;

use timely::ExchangeData;
use timely::worker::Worker;

use super::post::{Content, Post};
use super::{Batch, Inbox, Outbox, Partition, Pooled};

/// A large outbox goes in several rounds, so that little of it is held twice on its way.
const BATCHES_IN_ROUND: usize = 48;

thread_local! {
    static ROUNDS: Cell<u64> = const { Cell::new(0) };
}

/// The rounds that this worker has taken since the last call, in all operators.
pub fn take_rounds() -> u64 {
    ROUNDS.take()
}

/// The workers that run an operator together.
///
/// In a round each worker sends every other exactly one message, so a round ends after a single
/// hop, with no progress traffic. Every worker must make the same calls in the same order.
#[derive(Clone)]
pub struct Peers {
    partition: Partition,
    post: Rc<RefCell<Post>>,
}

impl Peers {
    pub(super) fn new(worker: &Worker, operator: Rc<[usize]>) -> Self {
        Self {
            partition: Partition::new(worker.index(), worker.peers()),
            post: Rc::new(RefCell::new(Post::new(worker, operator))),
        }
    }

    /// How nodes are dealt to the workers.
    pub fn partition(&self) -> Partition {
        self.partition
    }

    /// Sends `messages[w]` to worker `w`, and returns what each worker sent to this one.
    pub async fn exchange<M: ExchangeData>(&self, messages: Vec<M>) -> Vec<M> {
        assert_eq!(messages.len(), self.partition.workers());
        let contents = messages.into_iter().map(Content::new).collect();
        ROUNDS.set(ROUNDS.get() + 1);
        self.post.borrow_mut().send(contents);
        let arrived = poll_fn(|_| self.post.borrow_mut().receive()).await;
        arrived.into_iter().map(Content::open).collect()
    }

    /// Gives every worker each worker's message, in worker order.
    pub async fn share<M: ExchangeData + Clone>(&self, message: M) -> Vec<M> {
        self.exchange(vec![message; self.partition.workers()]).await
    }

    /// Lets every worker read all workers' items, in the same order. Threads share one copy.
    pub async fn pooled<T: ExchangeData + Sync>(&self, items: Vec<T>) -> Pooled<T> {
        Pooled(self.share(Arc::new(items)).await)
    }

    /// Like [`Self::pooled`], but each worker gets a list of its own.
    pub async fn pool<T: ExchangeData + Sync + Clone>(&self, items: Vec<T>) -> Vec<T> {
        let pooled = self.pooled(items).await;
        let mut all = Vec::with_capacity(pooled.len());
        pooled
            .lists()
            .for_each(|items| all.extend_from_slice(items));
        all
    }

    /// Gives every worker the distinct numbers that any worker has, in order.
    pub async fn union(&self, mut numbers: Vec<u32>) -> Vec<u32> {
        numbers.sort_unstable();
        numbers.dedup();
        let mut all = self.pool(numbers).await;
        all.sort();
        all.dedup();
        all
    }

    /// Gives worker 0 each worker's message, in worker order, and the others nothing.
    pub async fn gather<M: ExchangeData>(&self, message: M) -> Vec<M> {
        let mut message = Some(message);
        let messages = (0..self.partition.workers()).map(|_| message.take());
        self.exchange(messages.collect())
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    /// Gives worker 0 all workers' items. Each sends one a round, so that few are in transit.
    pub async fn gather_in_turn<M: ExchangeData>(&self, mut items: Vec<M>) -> Vec<M> {
        let mut gathered = Vec::new();
        loop {
            let (mut item, has_more) = (items.pop(), !items.is_empty());
            let messages = (0..self.partition.workers()).map(|_| (item.take(), has_more));
            let (arrived, have_more): (Vec<_>, Vec<_>) =
                self.exchange(messages.collect()).await.into_iter().unzip();
            gathered.extend(arrived.into_iter().flatten());
            if !have_more.contains(&true) {
                return gathered;
            }
        }
    }

    /// Whether any worker says yes.
    pub async fn any(&self, yes: bool) -> bool {
        self.share(yes).await.contains(&true)
    }

    /// An empty outbox.
    pub fn outbox<T>(&self) -> Outbox<Vec<T>> {
        Outbox::new(self.partition)
    }

    /// Delivers every worker's outbox.
    pub async fn route<B: Batch + ExchangeData>(&self, outbox: impl Into<Outbox<B>>) -> Inbox<B> {
        let outbox = outbox.into();
        let sent = outbox
            .boxes
            .iter()
            .flatten()
            .map(Batch::count)
            .sum::<usize>();
        let mut boxes: Vec<_> = outbox.boxes.into_iter().map(Vec::into_iter).collect();
        let mut by_sender: Vec<Vec<B>> = boxes.iter().map(|_| Vec::new()).collect();
        loop {
            let has_more = boxes.iter().any(|batches| batches.len() > BATCHES_IN_ROUND);
            let messages = boxes.iter_mut().map(|batches| {
                (
                    batches.take(BATCHES_IN_ROUND).collect::<Vec<_>>(),
                    sent,
                    has_more,
                )
            });
            let (mut all_sent, mut goes_on) = (0, false);
            let messages = self.exchange(messages.collect()).await;
            for (arrived, (batches, sent, has_more)) in by_sender.iter_mut().zip(messages) {
                arrived.extend(batches);
                (all_sent, goes_on) = (all_sent + sent, goes_on || has_more);
            }
            if !goes_on {
                return Inbox {
                    batches: by_sender.into_iter().flatten().collect(),
                    sent: all_sent,
                };
            }
        }
    }
}
