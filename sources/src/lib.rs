//! Turns bytes into graph change records.
//!
//! A transport cuts its bytes into whole records: [`FileReader`] for files that are read once, and
//! a [`Stream`] for files and Kafka topics that can be resumed. A format splits each record into
//! fields. One mapper then turns fields into a [`Record`], so every rule about ids, weights, times
//! and operations holds for every format alike.

mod error;
mod fields;
mod file;
mod format;
mod kafka;
mod options;
mod records;
mod stream;

pub use error::Error;
pub use file::{FileConfig, FileReader, FileStream, OnReplace, ReadSummary};
pub use kafka::{KafkaConfig, KafkaStream, Secret, Start};
pub use options::{Column, DecimalMark, Filter, Format, Needs, ReadOptions, Shape};
pub use records::{Op, Record, Records};
pub use stream::{Batch, DeadLetter, Positions, Share, SourceConfig, Stream};

/// The longest id, key or label, in bytes.
pub const MAX_ID_BYTES: usize = 4 << 10;
/// The most numbers in a point or a node's features.
pub const MAX_DIMENSIONS: usize = 16_000;
/// The longest record, in bytes.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
