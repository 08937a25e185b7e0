//! Row changes delivered to files, databases and streams.
//!
//! A view is a table with a [`Schema`], and each epoch changes it by a batch of [`Rows`]. This crate
//! puts those batches in one order and writes them out; it knows nothing of what computed them.
//!
//! A finite run writes a [`TableFile`] and a [`ChangesFile`]. A pipeline opens a [`SinkConfig`] and
//! feeds the [`Delivery`] from its log, which delivers every change exactly once.

mod durable;
mod error;
mod files;
mod formats;
mod rows;

pub use durable::{
    Batch, DeadLetter, DeadLetters, Delivery, FileConfig, KafkaConfig, Limit, Log, Position,
    PostgresConfig, Progress, Secret, Sink, SinkConfig, SqliteConfig,
};
pub use error::{Error, Result};
pub use files::{ChangesFile, TableFile};
pub use formats::{OutputFormat, WriteOptions};
pub use rows::{
    Column, Kind, Pieces, Row, Rows, Schema, Table, Value, compare_ids, compare_keys, order_of_ids,
};
