//! Rejected records, kept as the rows of a sink.

use std::collections::BTreeMap;
use std::path::Path;

use crate::{
    Column, Error, FileConfig, KafkaConfig, Kind, Result, Rows, Schema, Secret, SinkConfig, Value,
    WriteOptions,
};

/// JSON writes a control character as six bytes, and a broker takes 1 MB unless told otherwise.
const KAFKA_RECORD_BYTES: usize = 128 << 10;
const CAUSE_BYTES: usize = 4 << 10;

/// A record that could not be read.
#[derive(Clone, Copy, Debug)]
pub struct DeadLetter<'a> {
    /// The name of its source.
    pub source: &'a str,
    /// Its place in that source, such as a partition and an offset. No two letters share one.
    pub position: &'a str,
    /// Why it was rejected.
    pub cause: &'a str,
    /// Its bytes.
    pub record: &'a [u8],
}

/// Where rejected records go: open [`sink`](Self::sink) with [`schema`](Self::schema), and append.
#[derive(Clone, Debug)]
pub struct DeadLetters {
    /// A changelog file or a topic.
    pub sink: SinkConfig,
}

impl DeadLetters {
    /// Reads a path, relative to `folder`, or `kafka://HOST:PORT/TOPIC` with its client `options`.
    pub fn new(address: &str, folder: &Path, options: BTreeMap<String, Secret>) -> Result<Self> {
        let sink = match address
            .strip_prefix("kafka://")
            .map(|rest| rest.split_once('/'))
        {
            None => SinkConfig::Changes(FileConfig {
                path: folder.join(address),
                options: WriteOptions::default(),
            }),
            Some(Some((brokers, topic))) if !address.contains('@') => {
                SinkConfig::Kafka(KafkaConfig {
                    brokers: brokers.to_owned(),
                    topic: topic.to_owned(),
                    partitions: None,
                    options,
                })
            }
            Some(_) => {
                return Err(Error::usage(
                    "the address for dead letters is not of the form kafka://HOST:PORT/TOPIC"
                        .into(),
                ));
            }
        };
        Ok(Self { sink })
    }

    /// `source,position,cause,bytes,encoding,record`, keyed by the first two.
    pub fn schema() -> Schema {
        let text = |name| Column::new(name, Kind::Text);
        let bytes = Column::new("bytes", Kind::Integer);
        Schema {
            columns: vec![
                text("source"),
                text("position"),
                text("cause"),
                bytes,
                text("encoding"),
                text("record"),
            ],
            key: 2,
            cluster: None,
            score: None,
        }
    }

    /// Adds `letter` to `rows`: as text if it is UTF-8, and otherwise in Base64.
    ///
    /// For Kafka a long record is cut, or the broker would refuse it for ever.
    pub fn push(&self, rows: &mut Rows, letter: DeadLetter<'_>) {
        let kept = match self.sink {
            SinkConfig::Kafka(_) => letter.record.len().min(KAFKA_RECORD_BYTES),
            _ => letter.record.len(),
        };
        let base64;
        let (encoding, record) = match str::from_utf8(letter.record) {
            Ok(text) => ("utf-8", cut(text, kept)),
            Err(_) => {
                base64 = openssl::base64::encode_block(&letter.record[..kept]);
                ("base64", base64.as_str())
            }
        };
        let values = [
            Value::Text(letter.source),
            Value::Text(letter.position),
            Value::Text(cut(letter.cause, CAUSE_BYTES)),
            Value::Integer(letter.record.len() as i64),
            Value::Text(encoding),
            Value::Text(record),
        ];
        rows.push(&values, 1);
    }
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
