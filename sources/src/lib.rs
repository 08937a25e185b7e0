//! Turns bytes into graph change records.
//!
//! A transport ([`FileReader`]) cuts its bytes into chunks of whole records. A format splits each
//! record into fields. One mapper then turns fields into a [`Record`], so every rule about ids,
//! weights, times and operations holds for every format alike.

mod error;
mod fields;
mod file;
mod format;
mod options;
mod records;

pub use error::Error;
pub use file::{FileReader, ReadSummary};
pub use options::{Column, DecimalMark, Filter, Format, Needs, ReadOptions, Shape};
pub use records::{Op, Record, Records};

/// The longest id, key or label, in bytes.
pub const MAX_ID_BYTES: usize = 4 << 10;
/// The longest record, in bytes.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
