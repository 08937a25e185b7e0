//! Rounds of messages between the workers of one operator, over a timely channel.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use timely::ExchangeData;
use timely::bytes::arc::Bytes;
use timely::communication::{Bytesable, Pull, Push};
use timely::worker::Worker;

use super::{Batch, Inbox, Outbox, Partition, Pooled};

/// A large outbox goes in several rounds, because timely keeps buffers as large as the largest message.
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
    channel: Rc<RefCell<Channel>>,
}

struct Channel {
    senders: Vec<Box<dyn Push<Parcel>>>,
    receiver: Box<dyn Pull<Parcel>>,
    /// By sender. Timely keeps each sender's order, and a fast one may be a round ahead.
    arrived: Vec<VecDeque<Content>>,
}

impl Peers {
    pub(super) fn new(worker: &Worker, operator: Rc<[usize]>) -> Self {
        let (senders, receiver) = worker.allocate(worker.new_identifier(), operator);
        let arrived = senders.iter().map(|_| VecDeque::new()).collect();
        let channel = Rc::new(RefCell::new(Channel {
            senders,
            receiver,
            arrived,
        }));
        Self {
            partition: Partition::new(worker.index(), worker.peers()),
            channel,
        }
    }

    /// How nodes are dealt to the workers.
    pub fn partition(&self) -> Partition {
        self.partition
    }

    /// Sends `messages[w]` to worker `w`, and returns what each worker sent to this one.
    pub async fn exchange<M: ExchangeData>(&self, messages: Vec<M>) -> Vec<M> {
        assert_eq!(messages.len(), self.partition.workers());
        let contents = messages
            .into_iter()
            .map(|message| Content::Typed(Box::new(message), OnceCell::new()));
        self.round(contents.collect())
            .await
            .into_iter()
            .map(Content::open)
            .collect()
    }

    async fn round(&self, contents: Vec<Content>) -> Vec<Content> {
        let from = self.partition.index();
        ROUNDS.set(ROUNDS.get() + 1);
        for (to, content) in contents.into_iter().enumerate() {
            let mut channel = self.channel.borrow_mut();
            if to == from {
                channel.arrived[from].push_back(content);
            } else {
                channel.senders[to].send(Parcel { from, content });
                channel.senders[to].done();
            }
        }
        poll_fn(|_| {
            let Channel {
                receiver, arrived, ..
            } = &mut *self.channel.borrow_mut();
            while let Some(parcel) = receiver.recv() {
                arrived[parcel.from].push_back(parcel.content);
            }
            if arrived.iter().any(VecDeque::is_empty) {
                return Poll::Pending;
            }
            Poll::Ready(arrived.iter_mut().filter_map(VecDeque::pop_front).collect())
        })
        .await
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

trait Message: Any + Send {
    fn encode(&self) -> Vec<u8>;
}

impl<M: ExchangeData> Message for M {
    fn encode(&self) -> Vec<u8> {
        bincode::serialize(self).expect("messages serialize")
    }
}

/// A message of any type. It is serialized only if it leaves the process.
enum Content {
    Typed(Box<dyn Message>, OnceCell<Vec<u8>>),
    Encoded(Bytes),
}

impl Content {
    fn open<M: ExchangeData>(self) -> M {
        let opened = match self {
            Self::Typed(message, _) => (message as Box<dyn Any>)
                .downcast()
                .ok()
                .map(|message| *message),
            Self::Encoded(bytes) => bincode::deserialize(&bytes).ok(),
        };
        opened.expect("all workers take the same rounds")
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::Typed(message, encoded) => encoded.get_or_init(|| message.as_ref().encode()),
            Self::Encoded(bytes) => bytes,
        }
    }
}

struct Parcel {
    from: usize,
    content: Content,
}

impl Bytesable for Parcel {
    fn from_bytes(mut bytes: Bytes) -> Self {
        let header = bytes.extract_to(8)[..].try_into().expect("eight bytes");
        Self {
            from: u64::from_le_bytes(header) as usize,
            content: Content::Encoded(bytes),
        }
    }

    /// Timely expects messages to keep eight-byte alignment.
    fn length_in_bytes(&self) -> usize {
        8 + self.content.bytes().len().next_multiple_of(8)
    }

    fn into_bytes<W: Write>(&self, writer: &mut W) {
        let content = self.content.bytes();
        let padding = &[0; 8][..self.length_in_bytes() - 8 - content.len()];
        for part in [&(self.from as u64).to_le_bytes(), content, padding] {
            writer.write_all(part).expect("timely reserved the length");
        }
    }
}
