use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use graphtide_sinks::{DeadLetter, DeadLetters, Position, Rows, SinkConfig, Value};
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use super::{unique_name, variable};
use crate::contract::*;
use crate::{changes, components, levels, scores};

const PARTITIONS: i32 = 3;
const WAIT: Duration = Duration::from_secs(60);

/// A topic of its own, deleted with it.
struct Scratch {
    topic: String,
    config: SinkConfig,
}

fn client() -> ClientConfig {
    let mut client = ClientConfig::new();
    client.set("bootstrap.servers", variable("KAFKA"));
    client
}

fn sink(brokers: &str, topic: &str, options: &str) -> SinkConfig {
    config(&format!(
        "type = 'kafka'\nbrokers = '{brokers}'\ntopic = '{topic}'\npartitions = {PARTITIONS}\n[options]\n{options}"
    ))
}

/// Runs one of Apache Kafka's Java tools.
fn java(arguments: &str, input: &str) -> String {
    let mut tool = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/services"))
        .args(arguments.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    tool.stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = tool.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

impl Scratch {
    fn new() -> Self {
        let topic = unique_name();
        Self {
            config: sink(&variable("KAFKA"), &topic, ""),
            topic,
        }
    }

    /// Each committed record's partition, key and value, once no transaction is open.
    fn records(&self) -> Vec<(i32, String, Option<serde_json::Value>)> {
        let everything: BaseConsumer = client()
            .set("isolation.level", "read_uncommitted")
            .create()
            .unwrap();
        let consumer: BaseConsumer = client()
            .set("group.id", &self.topic)
            .set("enable.partition.eof", "true")
            .set("enable.auto.commit", "false")
            .set("fetch.wait.max.ms", "10")
            .set("fetch.queue.backoff.ms", "1")
            .create()
            .unwrap();
        let partitions = everything
            .fetch_metadata(Some(&self.topic), WAIT)
            .unwrap()
            .topics()[0]
            .partitions()
            .len();
        let mut assignment = TopicPartitionList::new();
        for partition in 0..partitions as i32 {
            let end = |client: &BaseConsumer| {
                client
                    .fetch_watermarks(&self.topic, partition, WAIT)
                    .unwrap()
                    .1
            };
            while end(&consumer) < end(&everything) {
                std::thread::sleep(Duration::from_millis(10));
            }
            assignment
                .add_partition_offset(&self.topic, partition, Offset::Beginning)
                .unwrap();
        }
        consumer.assign(&assignment).unwrap();
        let (mut records, mut ended) = (Vec::new(), BTreeSet::new());
        while ended.len() < partitions {
            match consumer.poll(WAIT).unwrap() {
                Ok(record) => records.push((
                    record.partition(),
                    String::from_utf8(record.key().unwrap().to_vec()).unwrap(),
                    record
                        .payload()
                        .map(|value| serde_json::from_slice(value).unwrap()),
                )),
                Err(KafkaError::PartitionEOF(partition)) => drop(ended.insert(partition)),
                Err(error) => panic!("{error}"),
            }
        }
        records
    }

    /// Replays the topic, which must have no repeat and no tombstone for an absent row.
    fn read(&self) -> Contents {
        let mut table = Contents::new();
        for (_, key, value) in self.records() {
            match value.map(|value| value["component"].as_str().unwrap().to_owned()) {
                Some(component) => {
                    assert_ne!(table.insert(key, component.clone()), Some(component))
                }
                None => assert!(table.remove(&key).is_some()),
            }
        }
        table
    }
}

fn delete(topics: &[&str]) {
    let admin: AdminClient<DefaultClientContext> = client().create().unwrap();
    _ = pollster::block_on(admin.delete_topics(topics, &AdminOptions::new()));
}

impl Drop for Scratch {
    fn drop(&mut self) {
        delete(&[&self.topic, &format!("{}-progress", self.topic)]);
    }
}

#[test]
#[ignore = "needs Kafka"]
fn resumes() {
    let scratch = Scratch::new();
    resumes_exactly(&scratch.config, || scratch.read());
}

#[test]
#[ignore = "needs Kafka"]
fn refuses_another_state_without_fencing_the_writer() {
    let scratch = Scratch::new();
    refuses_other_logs(&scratch.config, || scratch.read());
    let mut rightful = open(&scratch.config);
    assert_fatal(scratch.config.open(&levels(), LOG), "columns");
    rightful.append(6, &changes(&[("b", "x", 1)])).unwrap();
    rightful.commit().unwrap();
}

#[test]
#[ignore = "needs Kafka"]
fn fences() {
    let scratch = Scratch::new();
    fences_its_predecessor(&scratch.config, || scratch.read());
}

#[test]
#[ignore = "needs Kafka"]
fn a_large_snapshot_and_a_large_epoch_resume_midway() {
    const NODES: usize = 260_000;
    let scratch = Scratch::new();
    let (mut table, mut epoch) = (Rows::new(&components()), Rows::new(&components()));
    for node in (0..NODES).map(|node| node.to_string()) {
        let row = |component| [Value::Text(&node), Value::Text(component)];
        table.push(&row("x"), 1);
        epoch.push(&row("x"), -1);
        // One lone retraction makes every split fall between a retraction and its insertion.
        if node != "0" {
            epoch.push(&row("y"), 1);
        }
    }
    let unreadable: Box<dyn std::error::Error> = "the log is unreadable".into();
    assert!(
        open(&scratch.config)
            .snapshot(1, [Ok(&table), Err(unreadable)])
            .is_err()
    );
    let mut sink = open(&scratch.config);
    assert!(matches!(
        sink.progress().unwrap().position,
        Position::InSnapshot(1..)
    ));
    send_snapshot(&mut sink, 1, &table);
    sink.append(2, &epoch).unwrap();
    drop(sink);

    let mut sink = open(&scratch.config);
    assert!(matches!(
        sink.progress().unwrap().position,
        Position::InEpoch(1..)
    ));
    sink.append(2, &epoch).unwrap();
    sink.commit().unwrap();
    let records = scratch.records();
    assert_eq!(records.len(), 2 * NODES);
    let distinct: BTreeSet<_> = records
        .iter()
        .map(|(_, key, value)| (key, value.as_ref().map(|value| value["epoch"].as_u64())))
        .collect();
    assert_eq!(distinct.len(), 2 * NODES);
    assert_eq!(
        records.iter().filter(|record| record.2.is_none()).count(),
        1
    );
}

#[test]
#[ignore = "needs Kafka"]
fn java_reads_only_what_is_committed() {
    let scratch = Scratch::new();
    let mut sink = scratch.config.open(&levels(), LOG).unwrap();
    sink.append(0, &scores(&[("a", 1, 0.5, 1)]))
        .and_then(|()| sink.commit())
        .unwrap();
    sink.append(1, &scores(&[("a", 1, 0.5, -1), ("a", 1, 0.75, 1)]))
        .unwrap();
    std::thread::sleep(Duration::from_millis(200));
    let mut successor = scratch.config.open(&levels(), LOG).unwrap();
    successor
        .append(1, &scores(&[("a", 1, 0.5, -1)]))
        .and_then(|()| successor.commit())
        .unwrap();

    let options = "--max-messages 2 --timeout-ms 60000 --formatter-property print.key=true";
    let output = java(&format!("consume {} {options}", scratch.topic), "");
    let key = r#"{"node":"a","level":1}"#;
    let value = r#"{"node":"a","level":1,"score":0.5,"epoch":0}"#;
    assert_eq!(output, format!("{key}\t{value}\n{key}\tnull\n"));
}

#[test]
#[ignore = "needs Kafka"]
fn keys_land_where_java_puts_them() {
    let scratch = Scratch::new();
    let nodes: Vec<_> = (10..70).map(|node| format!("é{node}")).collect();
    let rows: Vec<_> = nodes.iter().map(|node| (node.as_str(), "x", 1)).collect();
    send_snapshot(&mut open(&scratch.config), 0, &changes(&rows));
    let lines: String = nodes.iter().map(|node| format!("{node}\t0\n")).collect();
    java(
        &format!("produce {} --reader-property parse.key=true", scratch.topic),
        &lines,
    );

    let records = scratch.records();
    let places: BTreeSet<_> = records
        .iter()
        .map(|(partition, key, _)| (key, partition))
        .collect();
    assert_eq!(
        (records.len(), places.len()),
        (2 * nodes.len(), nodes.len())
    );

    delete(&[&format!("{}-progress", scratch.topic)]);
    refuses_what_is_not_ours(&scratch.config);
}

#[test]
#[ignore = "needs Kafka"]
fn a_deleted_topic_is_a_new_sink_but_an_unused_one_is_not() {
    let scratch = Scratch::new();
    remembers_empty_epochs(&scratch.config);
    let mut sink = open(&scratch.config);
    sink.append(3, &changes(&[("a", "x", 1)]))
        .and_then(|()| sink.commit())
        .unwrap();
    delete(&[&scratch.topic]);
    assert_eq!(open(&scratch.config).progress(), None);
}

#[test]
#[ignore = "needs Kafka"]
fn tls_and_scram() {
    let scratch = Scratch::new();
    let secure = |password: &str, authority: &str| {
        let options = format!(
            "'security.protocol' = 'SASL_SSL'\n'sasl.mechanism' = 'SCRAM-SHA-512'\n\
             'sasl.username' = '{}'\n'sasl.password' = '{password}'\n{authority}",
            variable("KAFKA_USER")
        );
        sink(&variable("KAFKA_TLS"), &scratch.topic, &options)
    };
    let (password, authority) = (
        variable("KAFKA_PASSWORD"),
        format!("'ssl.ca.location' = '{}'", variable("CA")),
    );
    let message = assert_fatal(
        secure("hunter2", &authority).check(&components()),
        "invalid credentials",
    );
    assert!(!message.contains("hunter2"));
    assert_fatal(
        secure(&password, "").check(&components()),
        "certificate verify failed",
    );
    drop(open_with_a_row(&secure(&password, &authority)));
    assert_eq!(scratch.read(), contents(&[("a", "x")]));
}

#[test]
#[ignore = "needs Kafka"]
fn a_huge_dead_letter_is_cut_to_fit() {
    let scratch = Scratch::new();
    let address = format!("kafka://{}/{}", variable("KAFKA"), scratch.topic);
    let letters = DeadLetters::new(&address, ".".as_ref(), Default::default()).unwrap();
    let mut rows = Rows::new(&DeadLetters::schema());
    letters.push(
        &mut rows,
        DeadLetter {
            source: "s",
            position: "1",
            cause: "c",
            record: &vec![1; 2 << 20],
        },
    );
    let mut sink = letters.sink.open(&DeadLetters::schema(), LOG).unwrap();
    sink.append(0, &rows).and_then(|()| sink.commit()).unwrap();
    assert_eq!(scratch.records()[0].2.as_ref().unwrap()["bytes"], 2 << 20);
}
