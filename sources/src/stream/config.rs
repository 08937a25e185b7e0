//! A source as a pipeline file describes it.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{Positions, Share, Stream};
use crate::{Error, FileConfig, FileStream, KafkaConfig, KafkaStream, Needs, ReadOptions};

/// One `[sources.NAME]` table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum SourceConfig {
    /// A file or folder.
    File(FileConfig),
    /// A Kafka topic.
    Kafka(KafkaConfig),
}

impl SourceConfig {
    /// Opens this process's share of the source, from `saved` on. Files are read by process 0, so
    /// other processes get `None`.
    pub fn open(
        &self,
        needs: Needs,
        share: Share,
        saved: &Positions,
    ) -> Result<Option<Box<dyn Stream>>, Error> {
        Ok(match self {
            Self::File(_) if share.process > 0 => None,
            Self::File(config) => Some(Box::new(FileStream::open(config, needs, saved)?)),
            Self::Kafka(config) => Some(Box::new(KafkaStream::open(config, needs, share, saved)?)),
        })
    }

    /// Tries the connection and the first records, consuming nothing, and says what it found.
    pub fn check(&self, needs: Needs) -> Result<String, Error> {
        match self {
            Self::File(config) => FileStream::check(config, needs),
            Self::Kafka(config) => KafkaStream::check(config, needs),
        }
    }

    /// How the source's records are read.
    pub fn read_options(&self) -> &ReadOptions {
        match self {
            Self::File(config) => &config.read,
            Self::Kafka(config) => &config.read,
        }
    }
}

/// Reads the keys of a source that are not its transport's `own`. Serde's flattening alone would
/// let an unknown key pass, and would not say which key has a bad value.
pub fn read_options<'de, D: Deserializer<'de>>(
    from: D,
    own: &[&str],
) -> Result<ReadOptions, D::Error> {
    let table = Map::deserialize(from)?;
    let known = serde_json::to_value(ReadOptions::default()).map_err(D::Error::custom)?;
    let known = known.as_object().expect("options are a table");
    for (key, value) in &table {
        if !known.contains_key(key) {
            let all: Vec<_> = own
                .iter()
                .copied()
                .chain(known.keys().map(String::as_str))
                .collect();
            return Err(D::Error::custom(format!(
                "unknown field `{key}`, expected one of `{}`",
                all.join("`, `")
            )));
        }
        let alone = Value::from_iter([(key.clone(), value.clone())]);
        ReadOptions::deserialize(alone)
            .map_err(|cause| D::Error::custom(format!("`{key}`: {cause}")))?;
    }
    ReadOptions::deserialize(Value::Object(table)).map_err(D::Error::custom)
}
