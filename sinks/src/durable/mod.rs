//! Exactly-once sinks.
//!
//! The caller keeps a durable log of epochs. Each sink stores how far it has come in the same
//! atomic step as the rows, so after any failure it says where to resume, and nothing is lost or
//! repeated. [`Delivery`] does that bookkeeping once; a [`Sink`] only has to commit.

mod config;
mod dead_letters;
mod delivery;
mod files;
mod kafka;
mod progress;
mod secret;
mod sink;
mod sql;

pub use config::SinkConfig;
pub use dead_letters::{DeadLetter, DeadLetters};
pub use delivery::Delivery;
pub use files::FileConfig;
pub use kafka::KafkaConfig;
pub use progress::{Log, Position, Progress};
pub use secret::Secret;
pub use sink::{Batch, Limit, Sink};
pub use sql::{PostgresConfig, SqliteConfig};
