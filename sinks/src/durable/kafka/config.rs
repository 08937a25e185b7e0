//! A Kafka sink's settings, and those of the clients that it makes.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::time::Duration;

use rdkafka::ClientConfig;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Secret};

/// Options that exactly-once delivery depends on, with their aliases.
const RESERVED: [&str; 11] = [
    "acks",
    "allow.auto.create.topics",
    "auto.offset.reset",
    "bootstrap.servers",
    "delivery.report.only.error",
    "enable.auto.commit",
    "enable.idempotence",
    "enable.partition.eof",
    "isolation.level",
    "metadata.broker.list",
    "request.required.acks",
];
const PROGRESS_SUFFIX: &str = "-progress";
const MAX_TOPIC_BYTES: usize = 249 - PROGRESS_SUFFIX.len();
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(60);

/// A Kafka sink.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KafkaConfig {
    /// `HOST:PORT`, or several with commas between them.
    pub brokers: String,
    /// The topic. If it is missing it is created, compacted, and so is `TOPIC-progress`.
    pub topic: String,
    /// The partitions of a topic that has to be created; by default, the broker's choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partitions: Option<NonZeroU16>,
    /// librdkafka's options, such as `security.protocol`.
    #[serde(default)]
    pub options: BTreeMap<String, Secret>,
}

impl KafkaConfig {
    pub(in crate::durable) fn name(&self) -> String {
        format!("topic '{}' on {}", self.topic, self.brokers)
    }

    pub(super) fn progress_topic(&self) -> String {
        format!("{}{PROGRESS_SUFFIX}", self.topic)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let refuse =
            |why: String| Err(Error::usage(format!("cannot write {}: {why}", self.name())));
        let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if !(1..=MAX_TOPIC_BYTES).contains(&self.topic.len()) || !self.topic.bytes().all(is_legal) {
            return refuse(format!(
                "a topic's name is 1 to {MAX_TOPIC_BYTES} letters, digits, dots, underscores and hyphens"
            ));
        }
        match self
            .options
            .keys()
            .find(|key| RESERVED.contains(&key.trim_start_matches("topic.")))
        {
            Some(key) => refuse(format!(
                "the option '{key}' cannot be changed, because exactly-once delivery depends on it"
            )),
            None => Ok(()),
        }
    }

    pub(super) fn transaction_timeout(&self) -> Duration {
        let millis = self
            .options
            .get("transaction.timeout.ms")
            .and_then(|value| value.expose().parse().ok());
        millis.map_or(TRANSACTION_TIMEOUT, Duration::from_millis)
    }

    pub(super) fn producer(&self) -> ClientConfig {
        self.client(&[
            ("transactional.id", &format!("graphtide-{}", self.topic)),
            (
                "transaction.timeout.ms",
                &TRANSACTION_TIMEOUT.as_millis().to_string(),
            ),
            // Java's choice of partition, which is not librdkafka's default.
            ("partitioner", "murmur2_random"),
            ("compression.type", "lz4"),
            ("linger.ms", "1"),
            ("delivery.report.only.error", "true"),
        ])
    }

    /// `defaults`, overridden by the user's options.
    pub(super) fn client(&self, defaults: &[(&str, &str)]) -> ClientConfig {
        // The client applies its settings in no fixed order, so a default must give way to an alias.
        const ALIASES: [(&str, &str); 2] = [
            ("linger.ms", "queue.buffering.max.ms"),
            ("compression.type", "compression.codec"),
        ];
        let mut client = ClientConfig::new();
        client
            .set("bootstrap.servers", &self.brokers)
            .set("client.id", "graphtide")
            .set("allow.auto.create.topics", "false")
            .set("retry.backoff.ms", "10");
        for &(key, value) in defaults {
            if !ALIASES
                .iter()
                .any(|&(name, alias)| name == key && self.options.contains_key(alias))
            {
                client.set(key, value);
            }
        }
        for (key, value) in &self.options {
            client.set(key, value.expose());
        }
        client
    }
}
