//! The formats of messages.

use graphtide_sources::SourceConfig;

use super::Topic;
use crate::support::*;

#[test]
fn json_and_dead_letters() {
    let topic = Topic::mock();
    topic.send(&[
        ("", r#"{"src":1,"dst":2}"#),
        ("k", "\0\0\0\0\u{1}x"),
        ("k", ""),
        ("", r#"{"op":"-","from":1,"to":2}"#),
    ]);
    let mut run = topic.open("");
    assert_eq!(run.take(2).unwrap(), "1>2 -1>2");
    let [avro, tombstone] = &run.rejected[..] else {
        panic!("{:?}", run.rejected)
    };
    assert_eq!(
        (
            avro.position.as_str(),
            avro.key.as_deref(),
            avro.bytes.len()
        ),
        ("topic edges, partition 0, offset 1", Some(&b"k"[..]), 6)
    );
    assert_mentions(&avro.cause, &["Avro"]);
    assert_mentions(&tombstone.cause, &["source with a key"]);
}

#[test]
fn tombstones_delete_keys() {
    let topic = Topic::mock();
    topic.send(&[
        ("m", r#"{"id":7,"src":1,"dst":2}"#),
        ("7", ""),
        ("\"7\"", ""),
        (r#"{"id":7}"#, ""),
    ]);
    assert_eq!(
        topic.open("key = 'id'").take(4).unwrap(),
        "7:1>2 -7:> -7:> -7:>"
    );
    assert!(
        topic
            .open("key = '$key'")
            .take(4)
            .unwrap()
            .starts_with("m:1>2 -7:>")
    );
}

#[test]
fn csv() {
    let topic = Topic::mock();
    topic.send(&[
        ("", "src,dst,weight"),
        ("", "#a,\"b,c\",2\n"),
        ("", "1,2\nbad\n3,4"),
    ]);
    let mut run = topic.open("format = 'csv'\ncolumns = 'src,dst,weight'");
    assert_eq!(run.take(3).unwrap(), "#a>b,c*2 1>2 3>4");
    assert_eq!(run.rejected[0].bytes, b"bad");
}

const WRAPPED: &str = r#"{"schema":{"fields":[{"field":"after","fields":[{"field":"weight","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},{"field":"dst","name":"io.debezium.data.VariableScaleDecimal"}]}]},
    "payload":{"op":"c","before":null,"after":{"src":1,"dst":{"scale":0,"value":"/w=="},"weight":"AJY=","op":"x"}}}"#;
const EVENTS: [(&str, &str); 6] = [
    (r#"{"schema":{},"payload":{"id":1}}"#, WRAPPED),
    (r#"{"id": 1}"#, r#"{"op":"u","after":{"src":1,"dst":null}}"#),
    (
        r#"{"id":2,"at":"x"}"#,
        r#"{"op":"d","before":{"src":0,"dst":0},"after":null}"#,
    ),
    (r#"{"id":1}"#, ""),
    (r#"{"id":1}"#, r#"{"schema":null,"payload":null}"#),
    ("", r#"{"op":"t"}"#),
];

#[test]
fn debezium() {
    let topic = Topic::mock();
    topic.send(&EVENTS);
    topic.send(&[
        ("", WRAPPED),
        ("1", r#"{"src":1,"dst":2}"#),
        (
            "1",
            r#"{"op":"c","after":{"src":1,"dst":2,"weight":"AJY="}}"#,
        ),
    ]);
    let mut run = topic.open("format = 'debezium'");
    assert_eq!(
        run.take(6).unwrap(),
        "=1:1>-1*1.5 -1:> -\"x\",2:> -1:> -1:> truncate>"
    );
    assert_eq!(run.rejected.len(), 3);
    for (letter, cause) in
        run.rejected
            .iter()
            .zip(["primary key", "not a Debezium", "decimal.handling.mode"])
    {
        assert_mentions(&letter.cause, &[cause]);
    }
}

#[test]
fn damaged_events_are_dead_letters() {
    let topic = Topic::mock();
    topic.send(&EVENTS);
    let mut random = fastrand::Rng::with_seed(1);
    for (key, value) in EVENTS.iter().cycle().take(3000) {
        let mut parts = [key, value].map(|text| text.as_bytes().to_vec());
        crate::mutation::mutate(&mut parts[random.usize(..4).min(1)], &mut random);
        topic.queue(0, Some(&parts[0]), Some(&parts[1]));
    }
    topic.flush();
    let mut run = topic.open("format = 'debezium'");
    let mut records = 0;
    while !run.stream.caught_up() {
        records += run.poll().unwrap().len();
    }
    assert_eq!(records + run.rejected.len(), 3000 + EVENTS.len());
}

#[test]
fn a_wrong_format_or_name_loses_nothing() {
    let topic = Topic::mock();
    topic.send(&[("1", "")]);
    topic.send(&[("1", r#"{"id":1,"src":1,"dst":2}"#); 1000]);
    for (keys, cause) in [
        ("format = 'csv'", "set format to json"),
        ("format = 'debezium'", "not a Debezium"),
        ("key = 'id'\ndst = 'dts'", "\"dts\""),
    ] {
        let mut run = topic.open(keys);
        assert_mentions(run.take(2000).unwrap_err(), &["first 1000 records", cause]);
        assert_eq!(
            Run::open(&topic.table("key = 'id'"), &run.positions)
                .unwrap()
                .take(0)
                .unwrap()
                .matches("1:1>2")
                .count(),
            1000
        );
    }
}

#[test]
fn check_tries_the_first_messages() {
    let topic = Topic::mock();
    let check = |keys| {
        toml::from_str::<SourceConfig>(&topic.table(keys))
            .unwrap()
            .check(EDGES)
    };
    assert_mentions(check("").unwrap(), &["partitions: 1", "no records"]);
    topic.send(&[("", r#"{"src":1,"dst":2}"#)]);
    assert_mentions(
        check("weight = 'amount'").unwrap(),
        &["all good", "\"amount\""],
    );
    assert_mentions(check("format = 'csv'").unwrap_err(), &["JSON, not CSV"]);
}

#[test]
fn an_outage_is_waited_out() {
    let topic = Topic::mock();
    let mock = topic.mock.as_ref().unwrap();
    topic.send(&[("", "1,2")]);
    let mut run = topic.open("format = 'csv'");
    assert_eq!(run.take(1).unwrap(), "1>2");
    mock.broker_down(1).unwrap();
    (0..10).for_each(|_| assert!(run.poll().unwrap().is_empty()));
    mock.broker_up(1).unwrap();
    topic.send(&[("", "3,4")]);
    assert_eq!(run.take(1).unwrap(), "3>4");
}

#[test]
fn points_need_an_id_or_a_key() {
    let open = |topic: &Topic, keys| {
        let (needs, share) = (crate::vectors::VECTORS, graphtide_sources::Share::ALL);
        Run::open_with(&topic.table(keys), needs, share, &Default::default()).unwrap()
    };
    let topic = Topic::mock();
    topic.send(&[
        ("a", r#"{"id":"a","vector":[1,2]}"#),
        ("b", r#"{"vector":[3,4]}"#),
        ("c", r#"{"id":"c","vector":[5]}"#),
        ("a", ""),
    ]);
    let mut run = open(&topic, "dimensions = 2");
    assert_eq!(run.take(1).unwrap(), "a>[1.0, 2.0]");
    assert_mentions(&run.rejected[0].cause, &["id is missing"]);
    assert_mentions(&run.rejected[1].cause, &["where 2"]);
    let keyed = open(&topic, "dimensions = 2\nkey = '$key'").take(3);
    assert_eq!(keyed.unwrap(), "a:a>[1.0, 2.0] b:b>[3.0, 4.0] -a:>");

    let topic = Topic::mock();
    topic.send(&[("", "7,1,2")]);
    let rows = open(&topic, "dimensions = 2\nformat = 'csv'").take(1);
    assert_eq!(rows.unwrap(), "7>[1.0, 2.0]");
}
