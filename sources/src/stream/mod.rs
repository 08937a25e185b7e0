//! Sources that go on, and can be resumed.

mod config;
mod positions;
mod probation;

use std::time::Duration;

pub use config::SourceConfig;
pub(crate) use config::read_options;
pub use positions::Positions;
pub(crate) use positions::{Landmark, TopicPosition};
pub(crate) use probation::Probation;
use serde::{Deserialize, Serialize};

use crate::{Error, Records};

/// A source that is read a batch at a time. It reads only a bounded distance ahead, so a caller
/// that polls less often slows it down.
///
/// Store a batch's records, dead letters and positions in one atomic step. A stream opened from
/// the merged positions then gives exactly the records that came after.
pub trait Stream: Send {
    /// The next batch, or `None` if nothing came within `timeout` or the stream has ended.
    /// An outage is logged and waited out; an error means that the stream cannot go on.
    fn poll(&mut self, timeout: Duration) -> Result<Option<Batch>, Error>;

    /// Whether everything that the source is known to hold has been handed over.
    fn caught_up(&self) -> bool;

    /// Whether nothing more will come, as from a file that is not followed.
    fn ended(&self) -> bool {
        false
    }

    /// About how much is still to be read: messages of a topic, or bytes of files.
    fn lag(&self) -> Option<u64>;

    /// Tells the source what is now durable, for the sake of tools that watch its lag.
    fn committed(&mut self, _positions: &Positions) {}

    /// Whether the first file says that its edges are undirected, if it says either.
    fn declared_undirected(&self) -> Option<bool> {
        None
    }
}

/// What a stream hands over. It may hold nothing but positions, which must still be stored.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Batch {
    /// The good records, in the order of their file or partition.
    pub records: Records,
    /// The bad ones.
    pub rejected: Vec<DeadLetter>,
    /// How many records did not match `where`.
    pub filtered: u64,
    /// Where to resume, for each file or partition that moved.
    pub positions: Positions,
}

impl Batch {
    /// Judges a source by its first records.
    pub(crate) fn verdict(&self) -> Result<String, Error> {
        let (good, bad) = (
            self.records.len() as u64 + self.filtered,
            self.rejected.len(),
        );
        match self.rejected.first() {
            None if good == 0 => Ok("no records to try yet".into()),
            None => Ok(format!("records tried: {good}, all good")),
            Some(first) if good == 0 => Err(Error::usage(&first.cause).at(&first.position)),
            Some(first) => Ok(format!(
                "records tried: {good} good, {bad} bad, such as {}: {}",
                first.position, first.cause
            )),
        }
    }
}

/// A bad record, kept for someone to look at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeadLetter {
    /// The record as it came. Empty for a row of Parquet.
    pub bytes: Vec<u8>,
    /// The key of a Kafka message.
    pub key: Option<Vec<u8>>,
    /// Its file and line, or its topic, partition and offset.
    pub position: String,
    /// What is wrong with it, and a hint.
    pub cause: String,
}

impl DeadLetter {
    pub(crate) fn new(bytes: &[u8], error: &Error) -> Self {
        Self {
            bytes: bytes.to_vec(),
            key: None,
            position: error.place().into(),
            cause: error.reason(),
        }
    }
}

/// Which of a cluster's processes is reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Share {
    /// This process, from 0.
    pub process: usize,
    /// How many there are.
    pub processes: usize,
}

impl Share {
    /// The only process, which reads everything.
    pub const ALL: Self = Self {
        process: 0,
        processes: 1,
    };

    pub(crate) fn owns(self, partition: i32) -> bool {
        partition as usize % self.processes == self.process
    }
}
