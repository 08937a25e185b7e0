//! Messages of any type between the workers of one operator, over a timely channel.

use std::any::Any;
use std::cell::OnceCell;
use std::collections::VecDeque;
use std::io::Write;
use std::rc::Rc;
use std::task::Poll;

use timely::ExchangeData;
use timely::bytes::arc::{Bytes, BytesMut};
use timely::communication::{Bytesable, Pull, Push};
use timely::worker::Worker;

/// A longer message leaves its process in pieces, because timely's buffers would stay as large as
/// it for ever.
const PIECE_BYTES: usize = 128 << 10;

pub struct Post {
    index: usize,
    correspondents: Vec<Correspondent>,
    receiver: Box<dyn Pull<Parcel>>,
}

/// What passes between this worker and one other.
struct Correspondent {
    sender: Box<dyn Push<Parcel>>,
    /// Whether its messages have been seen to arrive as bytes.
    is_remote: bool,
    /// The pieces so far of its next message.
    partial: Vec<u8>,
    /// Timely keeps each sender's order, and a fast one may be a round ahead.
    arrived: VecDeque<Content>,
}

impl Post {
    pub fn new(worker: &Worker, operator: Rc<[usize]>) -> Self {
        let (senders, receiver) = worker.allocate(worker.new_identifier(), operator);
        let correspondent = |sender| Correspondent {
            sender,
            is_remote: false,
            partial: Vec::new(),
            arrived: VecDeque::new(),
        };
        Self {
            index: worker.index(),
            correspondents: senders.into_iter().map(correspondent).collect(),
            receiver,
        }
    }

    /// Sends each worker its message.
    pub fn send(&mut self, contents: Vec<Content>) {
        for (to, (other, content)) in self.correspondents.iter_mut().zip(contents).enumerate() {
            if to == self.index {
                other.arrived.push_back(content);
            } else {
                other.send(self.index as u32, content);
            }
        }
    }

    /// The next message of each worker, once all have come.
    pub fn receive(&mut self) -> Poll<Vec<Content>> {
        while let Some(parcel) = self.receiver.recv() {
            self.correspondents[parcel.from as usize].receive(parcel);
        }
        if self
            .correspondents
            .iter()
            .any(|other| other.arrived.is_empty())
        {
            return Poll::Pending;
        }
        let others = self.correspondents.iter_mut();
        Poll::Ready(
            others
                .filter_map(|other| other.arrived.pop_front())
                .collect(),
        )
    }
}

impl Correspondent {
    fn send(&mut self, from: u32, mut content: Content) {
        let mut send = |content, pieces_left| {
            self.sender.send(Parcel {
                from,
                pieces_left,
                content,
            })
        };
        if self.is_remote
            && let Content::Typed(message, _) = &content
        {
            let mut bytes = BytesMut::from(message.as_ref().encode()).freeze();
            for left in (1..bytes.len().div_ceil(PIECE_BYTES) as u32).rev() {
                send(Content::Encoded(bytes.extract_to(PIECE_BYTES)), left);
            }
            content = Content::Encoded(bytes);
        }
        send(content, 0);
        self.sender.done();
    }

    fn receive(
        &mut self,
        Parcel {
            pieces_left,
            mut content,
            ..
        }: Parcel,
    ) {
        if let Content::Encoded(bytes) = &mut content {
            self.is_remote = true;
            if pieces_left > 0 {
                self.partial
                    .reserve((pieces_left as usize + 1) * PIECE_BYTES);
                return self.partial.extend_from_slice(bytes);
            }
            if !self.partial.is_empty() {
                self.partial.extend_from_slice(bytes);
                *bytes = BytesMut::from(std::mem::take(&mut self.partial)).freeze();
            }
        }
        self.arrived.push_back(content);
    }
}

pub trait Message: Any + Send {
    fn encode(&self) -> Vec<u8>;
}

impl<M: ExchangeData> Message for M {
    fn encode(&self) -> Vec<u8> {
        bincode::serialize(self).expect("messages serialize")
    }
}

/// A message of any type. It is serialized only if it leaves the process.
pub enum Content {
    Typed(Box<dyn Message>, OnceCell<Vec<u8>>),
    Encoded(Bytes),
}

impl Content {
    pub fn new<M: ExchangeData>(message: M) -> Self {
        Self::Typed(Box::new(message), OnceCell::new())
    }

    pub fn open<M: ExchangeData>(self) -> M {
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
    from: u32,
    /// How many more pieces of the message follow.
    pieces_left: u32,
    content: Content,
}

impl Bytesable for Parcel {
    fn from_bytes(mut bytes: Bytes) -> Self {
        let header = bytes.extract_to(8)[..].try_into().expect("eight bytes");
        let header = u64::from_le_bytes(header);
        Self {
            from: header as u32,
            pieces_left: (header >> 32) as u32,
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
        let header = u64::from(self.pieces_left) << 32 | u64::from(self.from);
        for part in [&header.to_le_bytes(), content, padding] {
            writer.write_all(part).expect("timely reserved the length");
        }
    }
}

#[cfg(test)]
mod tests {
    use timely::{CommunicationConfig, Config};

    use super::*;

    #[test]
    fn messages_of_any_length_arrive_whole_and_in_order() {
        let config = Config {
            communication: CommunicationConfig::ProcessBinary(3),
            worker: timely::WorkerConfig::default(),
        };
        let workers = timely::execute(config, |worker| {
            let mut post = Post::new(worker, [0].into());
            let message = |length, from: usize| -> Vec<u8> {
                (from..from + length).map(|at| (at % 251) as u8).collect()
            };
            for length in [
                0,
                PIECE_BYTES - 8,
                PIECE_BYTES - 7,
                3,
                3 * PIECE_BYTES + 5,
                1,
            ] {
                post.send(
                    (0..3)
                        .map(|_| Content::new(message(length, worker.index())))
                        .collect(),
                );
                let arrived = loop {
                    worker.step();
                    if let Poll::Ready(arrived) = post.receive() {
                        break arrived;
                    }
                    std::thread::yield_now();
                };
                let expected = (0..3).map(|from| message(length, from));
                assert!(
                    arrived
                        .into_iter()
                        .map(Content::open::<Vec<u8>>)
                        .eq(expected)
                );
            }
        });
        assert!(workers.unwrap().join().iter().all(Result::is_ok));
    }
}
