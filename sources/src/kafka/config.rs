//! A Kafka source's settings.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

use crate::error::quote;
use crate::stream::read_options;
use crate::{Error, ReadOptions};

/// A source of `type = "kafka"`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KafkaConfig {
    /// `host:port`, or several with commas between.
    pub brokers: String,
    /// The topic to read.
    pub topic: String,
    /// Where to begin when there is no saved position.
    #[serde(default)]
    pub start: Start,
    /// The consumer group that progress is reported to; by default `graphtide-` and the topic.
    pub group: Option<String>,
    /// The address of the schema registry, for Avro.
    pub schema_registry: Option<Secret>,
    /// `user:password` for the schema registry.
    pub schema_registry_auth: Option<Secret>,
    /// librdkafka's own settings, such as those of TLS and SASL.
    #[serde(default)]
    pub options: BTreeMap<String, Secret>,
    /// How to read the messages.
    #[serde(flatten, deserialize_with = "other_keys")]
    pub read: ReadOptions,
}

fn other_keys<'de, D: Deserializer<'de>>(from: D) -> Result<ReadOptions, D::Error> {
    read_options(
        from,
        &[
            "brokers",
            "topic",
            "start",
            "group",
            "schema_registry",
            "schema_registry_auth",
            "options",
        ],
    )
}

impl KafkaConfig {
    /// The source that `kafka://HOST:PORT/TOPIC` stands for, or `None` if `address` is not of that kind.
    pub fn from_address(address: &str, read: &ReadOptions) -> Option<Result<Self, Error>> {
        Some(match address.strip_prefix("kafka://")?.split_once('/') {
            Some((brokers, topic))
                if !brokers.is_empty() && !topic.is_empty() && !address.contains('@') =>
            {
                Ok(Self {
                    brokers: brokers.into(),
                    topic: topic.into(),
                    read: read.clone(),
                    ..Self::default()
                })
            }
            _ => Err(Error::usage("a Kafka address is kafka://HOST:PORT/TOPIC")
                .hint("credentials go in a pipeline file, under the source's options")),
        })
    }
}

/// Where a new pipeline begins to read a topic.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Start {
    /// At the oldest message that the topic still has.
    #[default]
    Earliest,
    /// After the newest.
    Latest,
    /// At the first message stamped with this time or later.
    At(jiff::Timestamp),
}

impl TryFrom<String> for Start {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_str() {
            "earliest" => Ok(Self::Earliest),
            "latest" => Ok(Self::Latest),
            time => crate::fields::calendar(time)
                .and_then(|micros| jiff::Timestamp::from_microsecond(micros).ok())
                .map(Self::At)
                .ok_or_else(|| format!("start is {}, not \"earliest\", \"latest\" or a time such as \"2026-01-31T12:00:00Z\"", quote(time))),
        }
    }
}

impl From<Start> for String {
    fn from(start: Start) -> Self {
        match start {
            Start::Earliest => "earliest".into(),
            Start::Latest => "latest".into(),
            Start::At(time) => time.to_string(),
        }
    }
}

/// A setting that may hold a credential. Debug output leaves it out; serialising does not.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Secret(pub(crate) String);

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        use serde_json::Value;
        match Value::deserialize(from)? {
            Value::String(text) => Ok(Self(text)),
            plain @ (Value::Number(_) | Value::Bool(_)) => Ok(Self(plain.to_string())),
            _ => Err(serde::de::Error::custom(
                "a setting must be text, a number, true or false; put quotes around a name with dots, as in \"sasl.username\"",
            )),
        }
    }
}
