//! Sources as pipeline files describe them, and batches as they are stored.

use graphtide_sources::{KafkaConfig, Op, Record, Records, SourceConfig};

use crate::support::*;

const KAFKA: &str = r#"
    type = "kafka"
    brokers = "localhost:9092"
    topic = "payments"
    format = "json"
    start = "2026-01-31"
    where = { status = ["settled", 7], ok = true }
    src = "payer"
    weight_scale = 2
    options = { "sasl.password" = "hunter2", "fetch.max.bytes" = 1000000 }
"#;

#[test]
fn keys_mean_what_flags_mean() {
    let config: SourceConfig = toml::from_str(KAFKA).unwrap();
    let flags = "--format json --where ok=true --where status=settled --where status=7 --src payer --weight-scale 2";
    assert_eq!(*config.read_options(), options(flags));
    assert_eq!(
        config,
        serde_json::from_str(&serde_json::to_string(&config).unwrap()).unwrap()
    );
    for columns in [r#""src,_,dst""#, r#"["src", "_", "dst"]"#] {
        let config: SourceConfig =
            toml::from_str(&format!("type = 'file'\npath = 'x'\ncolumns = {columns}")).unwrap();
        assert_eq!(*config.read_options(), options("--columns src,_,dst"));
    }
}

#[test]
fn mistakes_name_the_key() {
    let error = |line: &str| {
        toml::from_str::<SourceConfig>(&format!("{KAFKA}{line}"))
            .unwrap_err()
            .message()
            .to_owned()
    };
    assert_mentions(
        error("wieght = 'x'"),
        &["unknown field `wieght`", "`weight`", "`brokers`"],
    );
    assert_mentions(error("skip_bad = 'yes'"), &["`skip_bad`", "boolean"]);
}

#[test]
fn secrets_stay_out_of_messages() {
    let config: SourceConfig = toml::from_str(KAFKA).unwrap();
    let misspelled = Run::open(
        &KAFKA.replace("sasl.password", "sasl.pasword"),
        &Default::default(),
    )
    .err()
    .unwrap();
    assert_mentions(&misspelled, &["sasl.pasword"]);
    let in_address = KafkaConfig::from_address("kafka://me:hunter2@localhost:9092/t", &options(""))
        .unwrap()
        .unwrap_err();
    assert!(!format!("{config:?} {misspelled:?} {in_address:?}").contains("hunter2"));
}

#[test]
fn options_that_could_skip_messages_are_refused() {
    let error = Run::open(
        &KAFKA.replace("fetch.max.bytes", "auto.offset.reset"),
        &Default::default(),
    )
    .err()
    .unwrap();
    assert_mentions(error, &["auto.offset.reset", "cannot be set"]);
}

#[test]
fn batches_keep_every_column() {
    let plain = Record::new(Op::Insert, "é", "b");
    let full = Record {
        vector: &[0.5, -2.0],
        op: Op::Set,
        weight: 0.5,
        key: Some("k"),
        time: Some(-3),
        ..plain
    };
    let all = [plain, full, Record::new(Op::Truncate, "", ""), plain];
    let batch: Records =
        bincode::deserialize(&bincode::serialize(&Records::from_iter(all)).unwrap()).unwrap();
    assert!(batch.iter().eq(all) && batch.has_keys() && batch.has_times());
    let rest = batch.slice(2..4);
    assert!(rest.iter().eq(all[2..].iter().copied()) && !rest.has_keys() && !rest.has_times());
}
