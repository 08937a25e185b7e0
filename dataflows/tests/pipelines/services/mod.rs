//! Against Apache Kafka and PostgreSQL: run `scripts/services start` and
//! `eval "$(scripts/services env)"` first.

mod crashes;
mod kafka;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::site::{Table, eventually};

const WAIT: Duration = Duration::from_secs(90);

fn variable(name: &str) -> String {
    std::env::var(format!("GRAPHTIDE_{name}"))
        .expect("the variables of `scripts/services env` are set")
}

fn unique_name() -> String {
    format!("pipeline_{:x}", fastrand::u64(..))
}

fn script(arguments: &str) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/services"));
    command.args(arguments.split(' '));
    command
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn postgres_rows(url: &str, table: &str) -> Table {
    let mut client = postgres::Client::connect(url, postgres::NoTls).unwrap();
    client
        .query(&format!("SELECT * FROM {table}"), &[])
        .unwrap()
        .iter()
        .map(|row| vec![row.get(0), row.get(1)])
        .collect()
}

pub struct Topic {
    client: ClientConfig,
    name: String,
    producer: BaseProducer,
}

impl Topic {
    pub fn at(brokers: &str, name: &str) -> Self {
        let mut client = ClientConfig::new();
        client.set("bootstrap.servers", brokers);
        let producer = client
            .clone()
            .set("enable.idempotence", "true")
            .set("queue.buffering.max.messages", "0")
            .create()
            .unwrap();
        Self {
            client,
            name: name.into(),
            producer,
        }
    }

    fn create(brokers: &str, partitions: i32) -> Self {
        let topic = Self::at(brokers, &unique_name());
        let new = NewTopic::new(&topic.name, partitions, TopicReplication::Fixed(1));
        pollster::block_on(topic.admin().create_topics([&new], &AdminOptions::new()))
            .unwrap()
            .remove(0)
            .unwrap();
        eventually("leaders", || {
            (0..partitions).all(|partition| {
                topic
                    .producer
                    .client()
                    .fetch_watermarks(&topic.name, partition, WAIT)
                    .is_ok()
            })
        });
        topic
    }

    fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.client.create().unwrap()
    }

    /// The keys of a source or sink.
    pub fn keys(&self) -> String {
        format!(
            "type = 'kafka'\nbrokers = '{}'\ntopic = '{}'\n",
            self.client.get("bootstrap.servers").unwrap(),
            self.name
        )
    }

    pub fn send(&self, partition: i32, key: Option<&str>, payload: Option<&str>) {
        self.producer
            .send(BaseRecord {
                key,
                payload,
                ..BaseRecord::to(&self.name).partition(partition)
            })
            .unwrap();
        self.producer.poll(Duration::ZERO);
    }

    pub fn flush(&self) {
        self.producer.flush(WAIT).unwrap();
    }

    /// The rows that the committed records of a `components` sink add up to. For each key the
    /// epochs must rise, and a tombstone must remove a row.
    fn rows(&self, partitions: i32) -> Table {
        let settings = [
            ("group.id", "test"),
            ("enable.partition.eof", "true"),
            ("enable.auto.commit", "false"),
            ("fetch.queue.backoff.ms", "1"),
        ];
        let mut client = self.client.clone();
        settings
            .iter()
            .for_each(|&(key, value)| _ = client.set(key, value));
        let consumer: BaseConsumer = client.create().unwrap();
        let uncommitted: BaseConsumer = client
            .set("isolation.level", "read_uncommitted")
            .create()
            .unwrap();
        let mut assignment = TopicPartitionList::new();
        for partition in 0..partitions {
            let end = |client: &BaseConsumer| {
                client
                    .fetch_watermarks(&self.name, partition, WAIT)
                    .unwrap()
                    .1
            };
            eventually("the last transaction's marker", || {
                end(&consumer) == end(&uncommitted)
            });
            assignment
                .add_partition_offset(&self.name, partition, Offset::Beginning)
                .unwrap();
        }
        consumer.assign(&assignment).unwrap();
        let (mut rows, mut ended) = (BTreeMap::new(), BTreeSet::new());
        while ended.len() < partitions as usize {
            let record = match consumer.poll(WAIT).unwrap() {
                Err(KafkaError::PartitionEOF(partition)) => {
                    ended.insert(partition);
                    continue;
                }
                record => record.unwrap(),
            };
            let node = String::from_utf8(record.key().unwrap().into()).unwrap();
            let Some(value) = record.payload() else {
                assert!(
                    rows.remove(&node).is_some(),
                    "a tombstone for {node}, which has no row"
                );
                continue;
            };
            let value: serde_json::Value = serde_json::from_slice(value).unwrap();
            let row = (
                value["epoch"].as_u64().unwrap(),
                value["component"].as_str().unwrap().to_owned(),
            );
            assert!(
                rows.insert(node, row.clone())
                    .is_none_or(|old| old.0 < row.0 && old.1 != row.1),
                "{value} is a repeat"
            );
        }
        rows.into_iter()
            .map(|(node, row)| vec![node, row.1])
            .collect()
    }
}
