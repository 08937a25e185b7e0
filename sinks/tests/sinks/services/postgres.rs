use std::collections::BTreeSet;

use graphtide_sinks::SinkConfig;
use postgres::{Client, NoTls};

use super::{unique_name, variable};
use crate::contract::*;
use crate::{changes, components, levels, scores};

/// A schema of its own, dropped with it.
struct Scratch {
    schema: String,
    /// Quoted.
    table: String,
    config: SinkConfig,
}

fn client() -> Client {
    Client::connect(&variable("POSTGRES"), NoTls).unwrap()
}

fn sink(url: &str, schema: &str) -> SinkConfig {
    config(&format!(
        "type = 'postgres'\nurl = '{url}'\ntable = '{schema}.A \"ring\";'"
    ))
}

impl Scratch {
    fn new() -> Self {
        let schema = unique_name();
        client()
            .batch_execute(&format!("CREATE SCHEMA {schema}"))
            .unwrap();
        Self {
            table: format!(r#"{schema}."A ""ring"";""#),
            config: sink(
                &format!("{}?application_name={schema}", variable("POSTGRES")),
                &schema,
            ),
            schema,
        }
    }

    fn read(&self) -> Contents {
        let rows = client()
            .query(&format!("SELECT node, component FROM {}", self.table), &[])
            .unwrap();
        rows.iter().map(|row| (row.get(0), row.get(1))).collect()
    }

    /// Selects `what` of each of the sink's connections.
    fn sessions(&self, what: &str) -> Vec<bool> {
        let query = format!(
            "SELECT {what} FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE application_name = $1"
        );
        client()
            .query(&query, &[&self.schema])
            .unwrap()
            .iter()
            .map(|row| row.get(0))
            .collect()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = client().batch_execute(&format!("DROP SCHEMA {} CASCADE", self.schema));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn resumes() {
    let scratch = Scratch::new();
    resumes_exactly(&scratch.config, || scratch.read());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn refuses_another_state() {
    let scratch = Scratch::new();
    refuses_other_logs(&scratch.config, || scratch.read());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn fences() {
    let scratch = Scratch::new();
    fences_its_predecessor(&scratch.config, || scratch.read());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn refills_a_dropped_table_but_spares_its_namesake() {
    let scratch = Scratch::new();
    let Scratch {
        table,
        config,
        schema,
    } = &scratch;
    drop(open_with_a_row(config));
    let indexes =
        "SELECT FROM pg_indexes WHERE schemaname = $1 AND indexdef ~ '\\((node|component)\\)'";
    assert_eq!(client().query(indexes, &[schema]).unwrap().len(), 2);
    client()
        .batch_execute(&format!(
            "DROP TABLE {table}; CREATE TABLE {table} (node text)"
        ))
        .unwrap();
    refuses_what_is_not_ours(config);
    client()
        .batch_execute(&format!("DROP TABLE {table}"))
        .unwrap();
    assert_eq!(open(config).progress(), None);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn keeps_types_and_two_column_keys() {
    let scratch = Scratch::new();
    let mut sink = scratch.config.open(&levels(), LOG).unwrap();
    sink.append(0, &scores(&[("007", 1, 0.5, 1), ("007", 2, 0.5, 1)]))
        .unwrap();
    sink.append(
        1,
        &scores(&[("007", 1, 0.5, -1), ("007", 2, 0.5, -1), ("007", 2, 0.1, 1)]),
    )
    .unwrap();
    sink.commit().unwrap();
    let row = client()
        .query_one(&format!("SELECT * FROM {}", scratch.table), &[])
        .unwrap();
    assert_eq!((row.get(0), row.get(1), row.get(2)), ("007", 2i64, 0.1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn ids_that_it_cannot_hold_stay_apart() {
    let scratch = Scratch::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let long: String = (0..4000).map(|_| rng.alphanumeric()).collect();
    let mut sink = open(&scratch.config);
    let ids = [
        format!("{long}a"),
        format!("{long}b"),
        "a\0".into(),
        "a\u{fffd}".into(),
    ];
    let mut send = |epoch, ids: &[String], diff| {
        let rows: Vec<_> = ids
            .iter()
            .map(|id| (id.as_str(), id.as_str(), diff))
            .collect();
        let mut rows = changes(&rows);
        rows.sort(&components());
        sink.append(epoch, &rows)
            .and_then(|()| sink.commit())
            .unwrap();
        scratch.read().into_keys().collect::<BTreeSet<_>>()
    };
    let stored = send(0, &ids, 1);
    assert_eq!(stored.len(), 4);
    let lookalikes: Vec<_> = stored
        .into_iter()
        .filter(|id| id.contains("sha256"))
        .collect();
    assert_eq!(send(1, &lookalikes, 1).len(), 7);
    assert_eq!(send(2, &ids, -1).len(), 3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lost_connection_is_transient() {
    let scratch = Scratch::new();
    let mut sink = open_with_a_row(&scratch.config);
    sink.append(6, &changes(&[("b", "x", 1)])).unwrap();
    assert_eq!(scratch.sessions("pg_terminate_backend(pid, 5000)"), [true]);
    assert!(sink.commit().unwrap_err().is_transient());
    assert_eq!(open(&scratch.config).progress().unwrap().epoch, 5);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_verified() {
    let scratch = Scratch::new();
    let url = format!(
        "{}?application_name={}&sslmode=verify-full",
        variable("POSTGRES"),
        scratch.schema
    );
    assert_fatal(
        sink(&url, &scratch.schema).check(&components()),
        "certificate verify failed",
    );
    let _open = open(&sink(
        &format!("{url}&sslrootcert={}", variable("CA")),
        &scratch.schema,
    ));
    assert_eq!(scratch.sessions("ssl"), [true]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_wrong_password_is_fatal_and_not_shown() {
    let url = variable("POSTGRES").replace('@', "hunter2@");
    let message = assert_fatal(
        sink(&url, "public").check(&components()),
        "password authentication failed",
    );
    assert!(!message.contains("hunter2"));
}
