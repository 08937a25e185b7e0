//! Against Apache Kafka: run `scripts/services start` and `eval "$(scripts/services env)"` first.

use std::time::{Duration, Instant};

use graphtide_sources::{Positions, Share};
use pollster::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::{TIMEOUT, Topic};
use crate::support::*;

fn setting(name: &str) -> String {
    std::env::var(format!("GRAPHTIDE_TEST_{name}"))
        .expect("the variables of `scripts/services env` are set")
}

fn settings() -> ClientConfig {
    ClientConfig::new()
        .set("bootstrap.servers", setting("KAFKA"))
        .clone()
}

fn admin() -> AdminClient<DefaultClientContext> {
    settings().create().unwrap()
}

impl Topic {
    fn real(partitions: i32) -> Self {
        Self::real_named(format!("sources-{:x}", fastrand::u64(..)), partitions)
    }

    fn real_named(name: String, partitions: i32) -> Self {
        let topic = Self::at(setting("KAFKA"), name);
        let new = NewTopic::new(&topic.name, partitions, TopicReplication::Fixed(1));
        block_on(admin().create_topics([&new], &AdminOptions::new()))
            .unwrap()
            .remove(0)
            .unwrap();
        let deadline = Instant::now() + TIMEOUT;
        while (0..partitions).any(|partition| {
            topic
                .producer
                .client()
                .fetch_watermarks(&topic.name, partition, TIMEOUT)
                .is_err()
        }) {
            assert!(Instant::now() < deadline, "the topic has no leader");
            std::thread::sleep(Duration::from_millis(50));
        }
        topic
    }

    fn send_edge(&self, partition: i32, src: u32) {
        self.queue(
            partition,
            None,
            Some(format!("{{\"src\":{src},\"dst\":0}}").as_bytes()),
        );
        self.flush();
    }

    fn offset(&self, offset: Offset) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.name, 0, offset).unwrap();
        list
    }

    fn expire_all(&self) {
        block_on(admin().delete_records(&self.offset(Offset::End), &AdminOptions::new())).unwrap();
    }

    fn resume(&self, keys: &str, saved: &Positions) -> Run {
        Run::open(&self.table(keys), saved).unwrap()
    }
}

fn sorted(records: String) -> String {
    let mut records: Vec<_> = records.split(' ').collect();
    records.sort_unstable();
    records.join(" ")
}

#[test]
#[ignore = "needs Kafka"]
fn processes_share_partitions_and_resume_as_one() {
    let topic = Topic::real(3);
    (0..3).for_each(|partition| topic.send_edge(partition, partition as u32));
    let mut saved = Positions::default();
    for (process, processes, expected) in [(0, 2, "0>0 2>0"), (1, 2, "1>0"), (3, 4, "")] {
        let mut run = Run::open_with(
            &topic.table(""),
            EDGES,
            Share { process, processes },
            &Positions::default(),
        )
        .unwrap();
        assert_eq!(sorted(run.take(0).unwrap()), expected);
        saved.merge(&run.positions);
    }
    topic.send_edge(1, 7);
    let mut run = topic.resume("", &saved);
    assert_eq!(run.stream.lag(), Some(1));
    assert_eq!(run.take(0).unwrap(), "7>0");
}

#[test]
#[ignore = "needs Kafka"]
fn a_chosen_start_holds_and_new_partitions_are_read_whole() {
    let topic = Topic::real(1);
    topic.send_edge(0, 1);
    let between = jiff::Timestamp::now();
    std::thread::sleep(Duration::from_millis(5));
    topic.send_edge(0, 2);
    assert_eq!(
        topic.open(&format!("start = '{between}'")).take(0).unwrap(),
        "2>0"
    );

    let mut run = topic.open("start = 'latest'");
    assert_eq!(run.take(0).unwrap(), "");
    let saved = run.positions.clone();
    topic.send_edge(0, 3);
    block_on(
        admin().create_partitions([&NewPartitions::new(&topic.name, 2)], &AdminOptions::new()),
    )
    .unwrap()
    .remove(0)
    .unwrap();
    assert_eq!(run.take(1).unwrap(), "3>0");
    while topic
        .producer
        .client()
        .fetch_metadata(Some(&topic.name), TIMEOUT)
        .unwrap()
        .topics()[0]
        .partitions()
        .len()
        < 2
    {}
    topic.send_edge(1, 4);
    assert_eq!(run.take(1).unwrap(), "4>0");
    assert_eq!(
        sorted(topic.resume("start = 'latest'", &saved).take(0).unwrap()),
        "3>0 4>0"
    );
    assert_mentions(
        Run::open(
            &Topic::real(1).table("").replace("sources-", "absent-"),
            &saved,
        )
        .err()
        .unwrap(),
        &["does not exist"],
    );
}

#[test]
#[ignore = "needs Kafka"]
fn aborted_messages_are_passed_over_and_may_expire() {
    let topic = Topic::real(1);
    let producer: BaseProducer = settings()
        .set("transactional.id", &topic.name)
        .create()
        .unwrap();
    producer.init_transactions(TIMEOUT).unwrap();
    for (row, commit) in [("1,2", true), ("3,4", false), ("5,6", true), ("7,8", false)] {
        producer.begin_transaction().unwrap();
        producer
            .send(BaseRecord::<str, _>::to(&topic.name).payload(row))
            .unwrap();
        producer.flush(TIMEOUT).unwrap();
        if commit {
            producer.commit_transaction(TIMEOUT)
        } else {
            producer.abort_transaction(TIMEOUT)
        }
        .unwrap();
    }
    while producer
        .client()
        .fetch_watermarks(&topic.name, 0, TIMEOUT)
        .unwrap()
        .1
        < 8
    {}
    let mut run = topic.open("format = 'csv'");
    assert_eq!(run.take(0).unwrap(), "1>2 5>6");
    topic.expire_all();
    assert_eq!(
        topic
            .resume("format = 'csv'", &run.positions)
            .take(0)
            .unwrap(),
        ""
    );
}

#[test]
#[ignore = "needs Kafka"]
fn offsets_lost_to_retention_stop_the_stream() {
    let topic = Topic::real(1);
    topic.send_edge(0, 1);
    let mut run = topic.open("");
    run.take(1).unwrap();
    topic.send_edge(0, 2);
    let mut slow = topic.resume("options = { 'queued.min.messages' = 1 }", &run.positions);
    std::thread::sleep(Duration::from_secs(1));
    (3..6).for_each(|src| topic.send_edge(0, src));
    topic.expire_all();
    assert_mentions(slow.take(4).unwrap_err(), &["retention"]);
    assert_mentions(
        Run::open(&topic.table(""), &run.positions).err().unwrap(),
        &["retention", "resume at offset 1", "from 5 to 5"],
    );
}

#[test]
#[ignore = "needs Kafka"]
fn a_recreated_topic_stops_the_stream_though_it_has_grown_past_the_saved_offset() {
    let topic = Topic::real(1);
    topic.send_edge(0, 1);
    let mut run = topic.open("");
    run.take(1).unwrap();
    let saved = run.positions.clone();
    drop(run);
    block_on(admin().delete_topics(&[&topic.name], &AdminOptions::new()))
        .unwrap()
        .remove(0)
        .unwrap();
    let topic = Topic::real_named(topic.name.clone(), 1);
    (2..5).for_each(|src| topic.send_edge(0, src));
    assert_mentions(
        topic.resume("", &saved).take(1).unwrap_err(),
        &["recreated", "another message at offset 0"],
    );
}

#[test]
#[ignore = "needs Kafka"]
fn progress_reaches_the_consumer_group() {
    let topic = Topic::real(1);
    topic.send_edge(0, 1);
    let mut run = topic.open("");
    run.take(1).unwrap();
    run.stream.committed(&run.positions);
    let watcher: BaseConsumer = settings()
        .set("group.id", format!("graphtide-{}", topic.name))
        .create()
        .unwrap();
    let deadline = Instant::now() + TIMEOUT;
    while watcher
        .committed_offsets(topic.offset(Offset::Invalid), TIMEOUT)
        .ok()
        != Some(topic.offset(Offset::Offset(1)))
    {
        assert!(Instant::now() < deadline, "the offset was not committed");
        run.poll().unwrap();
    }
}

#[test]
#[ignore = "needs Kafka"]
fn tls_and_scram() {
    let topic = Topic::real(1);
    topic.send_edge(0, 1);
    let open = |password: &str, trust: &str| {
        let user = setting("KAFKA_USER");
        let keys = format!(
            "[options]\n'security.protocol' = 'SASL_SSL'\n'sasl.mechanism' = 'SCRAM-SHA-512'\n'sasl.username' = '{user}'\n'sasl.password' = '{password}'\n{trust}"
        );
        Run::open(
            &topic
                .table(&keys)
                .replace(&topic.brokers, &setting("KAFKA_TLS")),
            &Positions::default(),
        )
    };
    let (password, trust) = (
        setting("KAFKA_PASSWORD"),
        format!("'ssl.ca.location' = '{}'", setting("CA")),
    );
    assert_eq!(open(&password, &trust).unwrap().take(1).unwrap(), "1>0");
    let wrong = open("not-the-password", &trust).err().unwrap().to_string();
    assert_mentions(&wrong, &["authentication failed", "sasl.password"]);
    assert!(!wrong.contains("not-the-password"));
    assert_mentions(
        open(&password, "").err().unwrap(),
        &["TLS failed", "ssl.ca.location"],
    );
}
