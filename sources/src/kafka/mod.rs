//! The Kafka transport.

mod client;
mod config;
mod message;
mod partitions;
mod registry;
mod stream;

pub use config::{KafkaConfig, Secret, Start};
pub use stream::KafkaStream;
