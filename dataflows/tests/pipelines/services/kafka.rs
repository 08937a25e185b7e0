use std::io::Write;
use std::process::Stdio;

use rdkafka::admin::{AdminOptions, NewPartitions};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::Producer;
use rdkafka::{Offset, TopicPartitionList};

use super::{Topic, WAIT, output, postgres_rows, script, unique_name, variable};
use crate::model::spelt;
use crate::site::*;

impl Topic {
    fn edges(&self, partition: i32, pairs: &[&str]) {
        for (src, dst) in pairs.iter().map(|pair| pair.split_once('>').unwrap()) {
            self.send(
                partition,
                None,
                Some(&format!(r#"{{"src":"{src}","dst":"{dst}"}}"#)),
            );
        }
        self.flush();
    }

    fn offset(&self, partition: i32, offset: Offset) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.name, partition, offset)
            .unwrap();
        list
    }
}

fn topic(partitions: i32) -> Topic {
    Topic::create(&variable("TEST_KAFKA"), partitions)
}

fn pipeline(source: &str) -> String {
    format!(
        "[sources.edges]\n{source}\n{}",
        view("rings", "algorithm = 'components'")
    )
}

#[test]
#[ignore = "needs Kafka"]
fn java_reads_our_topic_and_puts_its_keys_in_the_same_partitions() {
    let (input, rings) = (topic(1), topic(5));
    let pairs: Vec<_> = (0..19).map(|node| format!("é{node}>hub")).collect();
    input.edges(0, &pairs.iter().map(String::as_str).collect::<Vec<_>>());
    let site = Site::new(
        &format!("{}[sinks.topic]\n{}", pipeline(&input.keys()), rings.keys()),
        "",
    );
    site.once("");
    let table = site.table("rings");

    let mut producer = script(&format!(
        "produce {} --reader-property parse.key=true",
        rings.name
    ))
    .stdin(Stdio::piped())
    .spawn()
    .unwrap();
    let lines: String = table
        .iter()
        .map(|row| format!("{}\tjava\n", row[0]))
        .collect();
    producer
        .stdin
        .take()
        .unwrap()
        .write_all(lines.as_bytes())
        .unwrap();
    assert!(producer.wait().unwrap().success());
    let options = "--max-messages 40 --timeout-ms 90000 --formatter-property print.key=true --formatter-property print.partition=true";
    let consumed = output(&mut script(&format!("consume {} {options}", rings.name)));
    for row in &table {
        let java = consumed
            .lines()
            .find_map(|line| line.strip_suffix(&format!("\t{}\tjava", row[0])))
            .unwrap();
        assert_mentions(
            &consumed,
            &[&format!(
                "{java}\t{0}\t{{\"node\":\"{0}\",\"component\":\"{1}\",\"epoch\":",
                row[0], row[1]
            )],
        );
    }
    assert_eq!(table.len(), 20);
}

#[test]
#[ignore = "needs Kafka and PostgreSQL"]
fn tls_and_passwords_work_and_wrong_ones_are_named() {
    let (input, rings, letters) = (topic(1), topic(1), topic(1));
    input.edges(0, &["a>b", "b>"]);
    let (plain, tls, ca) = (
        variable("TEST_KAFKA"),
        variable("TEST_KAFKA_TLS"),
        variable("TEST_CA"),
    );
    let (user, password, url, table) = (
        variable("TEST_KAFKA_USER"),
        variable("TEST_KAFKA_PASSWORD"),
        variable("TEST_POSTGRES"),
        unique_name(),
    );
    let options = |secret: &str| {
        format!(
            "options = {{ 'security.protocol' = 'SASL_SSL', 'sasl.mechanism' = 'SCRAM-SHA-512', 'ssl.ca.location' = '{ca}', 'sasl.username' = '{user}', 'sasl.password' = '${{{secret}}}' }}\n"
        )
    };
    let secured = |topic: &Topic, secret| topic.keys().replace(&plain, &tls) + &options(secret);
    let database = format!(
        "type = 'postgres'\ntable = '{table}'\nurl = '{}?sslrootcert={ca}'",
        url.replace(&password, "${DATABASE}")
    );
    let dead_letters = format!(
        "dead_letters = 'kafka://{tls}/{}'\ndead_letter_{}",
        letters.name,
        options("SINK")
    );
    let text = format!(
        "{dead_letters}{}[sinks.topic]\n{}[sinks.db]\n{database}",
        pipeline(&secured(&input, "SOURCE")),
        secured(&rings, "SINK")
    );
    let site = Site::new(&text, "");
    let run = |command: &str, wrong: &str| {
        let secrets = ["SOURCE", "SINK", "DATABASE"].map(|name| {
            (
                name,
                if name == wrong {
                    "hunter2"
                } else {
                    password.as_str()
                },
            )
        });
        let mut process = site.spawn_with(command, &secrets);
        eventually("its end", || process.ended().is_some());
        assert_eq!(
            process.ended().unwrap().success(),
            wrong.is_empty(),
            "{}",
            process.log()
        );
        assert!(!process.log().contains("hunter2") && !process.log().contains(&password));
        process.log().to_lowercase()
    };
    for (wrong, part) in [
        ("SOURCE", "source edges"),
        ("SINK", "topic"),
        ("DATABASE", "sink db"),
    ] {
        assert_mentions(
            &run("run pipeline.toml --once", wrong),
            &[part, "authentication"],
        );
    }
    assert_mentions(
        &run("check pipeline.toml", "DATABASE"),
        &["ok: source edges", "error: sink db"],
    );
    run("run pipeline.toml --once", "");
    assert_eq!(spelt(&rings.rows(1)), "a b");
    assert_eq!(postgres_rows(&url, &table), rings.rows(1));
    assert!(
        letters
            .producer
            .client()
            .fetch_watermarks(&letters.name, 0, WAIT)
            .unwrap()
            .1
            > 0
    );
    assert!(
        !site
            .segments()
            .iter()
            .any(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(&password))
    );
}

#[test]
#[ignore = "needs Kafka"]
fn a_wrong_topic_or_format_and_lost_offsets_are_named() {
    let input = topic(2);
    input.edges(1, &["a>b"; 1200]);
    let site = Site::new(
        &pipeline(&input.keys().replace(&input.name, "no-such-topic")),
        "",
    );
    site.refuses(2, &["source edges", "no-such-topic", "does not exist"]);
    site.write(
        "pipeline.toml",
        &pipeline(&(input.keys() + "format = 'debezium'")),
    );
    // Partition 1 is another process's, whose failure must reach this one.
    let log = site.spawn("run pipeline.toml --processes 2").ends_with(2);
    assert_mentions(&log, &["all bad", "nothing has been consumed"]);
    site.write(
        "pipeline.toml",
        &(pipeline(&input.keys()) + "min_weight = 1200"),
    );
    site.once("");
    assert_eq!(spelt(&site.table("rings")), "a b");

    input.edges(1, &["b>c"]);
    pollster::block_on(
        input
            .admin()
            .delete_records(&input.offset(1, Offset::End), &AdminOptions::new()),
    )
    .unwrap();
    site.refuses(
        1,
        &["retention", "partition 1 should resume at offset 1200"],
    );
    assert_eq!(spelt(&site.table("rings")), "a b");
}

#[test]
#[ignore = "needs Kafka"]
fn processes_share_the_partitions_of_edges_and_seeds() {
    let (input, seeds) = (topic(2), topic(2));
    input.edges(0, &["a>b"]);
    let risk = format!(
        "[sources.seeds]\n{}{}",
        seeds.keys(),
        view("risk", "algorithm = 'labels'\nseeds = 'seeds'")
    );
    let site = Site::new(&(pipeline(&input.keys()) + &risk), "");
    let process = site.start("--processes 3");
    input.edges(1, &["b>c"]);
    seeds.send(1, None, Some(r#"{"node":"a","label":"bad"}"#));
    pollster::block_on(
        input
            .admin()
            .create_partitions([&NewPartitions::new(&input.name, 3)], &AdminOptions::new()),
    )
    .unwrap()
    .remove(0)
    .unwrap();
    eventually("the new partition", || {
        input
            .producer
            .client()
            .fetch_metadata(Some(&input.name), WAIT)
            .unwrap()
            .topics()[0]
            .partitions()
            .len()
            == 3
    });
    input.edges(2, &["c>d"]);
    eventually("every node's label", || site.table("risk").len() == 4);

    let group: BaseConsumer = input
        .client
        .clone()
        .set("group.id", format!("graphtide-{}", input.name))
        .create()
        .unwrap();
    eventually("the group's offset", || {
        group
            .committed_offsets(input.offset(2, Offset::Invalid), WAIT)
            .is_ok_and(|list| list.elements()[0].offset() == Offset::Offset(1))
    });
    process.stop();
    let published = site.read("risk.csv");
    site.once("");
    assert_eq!(site.read("risk.csv"), published);
}

#[test]
#[ignore = "needs Kafka"]
fn an_algorithm_command_reads_a_topic() {
    let (input, site) = (topic(2), Site::new("", "src,dst\nc,d\n"));
    input.edges(1, &["a>b"]);
    let command = format!(
        "components edges.csv kafka://{}/{}",
        variable("TEST_KAFKA"),
        input.name
    );
    let process = site.spawn(&format!("{command} --changes rings.csv --processes 2"));
    input.edges(0, &["b>c"]);
    eventually("both partitions", || {
        spelt(&site.table("rings")) == "a b c d"
    });
    process.stop();
    site.spawn(&format!("{command} --once -o now.csv"))
        .ends_with(0);
    assert_eq!(spelt(&site.current("now.csv")), "a b c d");
}
