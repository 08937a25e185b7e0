//! The exactly-once sinks that need no server.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use graphtide_sinks::SinkConfig;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::contract::*;
use crate::{changes, components, levels, scores};

const TABLE: &str = r#""a ""ring"";""#;

fn sink(kind: &str, name: &str) -> (SinkConfig, PathBuf, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let table = if kind == "sqlite" {
        r#"table = 'a "ring";'"#
    } else {
        ""
    };
    let mut config = config(&format!("type = '{kind}'\npath = '{name}'\n{table}"));
    config.resolve_paths(folder.path());
    (config, folder.path().join(name), folder)
}

fn read_sqlite(path: &Path) -> Contents {
    let connection = Connection::open(path).unwrap();
    let mut query = connection
        .prepare(&format!("SELECT node, component FROM {TABLE}"))
        .unwrap();
    query
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

/// Replays a changelog, which must have no repeat and no retraction of an absent row.
fn replay(path: &Path) -> Contents {
    let (file, mut text) = (File::open(path).unwrap(), String::new());
    let mut reader: Box<dyn Read> = match path.extension().unwrap().to_str() {
        Some("gz") => Box::new(flate2::read::MultiGzDecoder::new(file)),
        Some("zst") => Box::new(zstd::Decoder::new(file).unwrap()),
        _ => Box::new(file),
    };
    reader.read_to_string(&mut text).unwrap();
    let mut table = Contents::new();
    for line in text
        .strip_prefix("epoch,diff,node,component\n")
        .unwrap()
        .lines()
    {
        match line.split(',').collect::<Vec<_>>()[..] {
            [_, "1", node, value] => assert_eq!(table.insert(node.into(), value.into()), None),
            [_, "-1", node, value] => assert_eq!(table.remove(node).as_deref(), Some(value)),
            _ => panic!("unexpected line {line:?}"),
        }
    }
    table
}

#[test]
fn sqlite_resumes_exactly() {
    let (config, path, _folder) = sink("sqlite", "rings.db");
    resumes_exactly(&config, || read_sqlite(&path));
}

#[test]
fn sqlite_refuses_other_logs() {
    let (config, path, _folder) = sink("sqlite", "rings.db");
    refuses_other_logs(&config, || read_sqlite(&path));
}

#[test]
fn sqlite_fences_its_predecessor() {
    let (config, path, _folder) = sink("sqlite", "rings.db");
    fences_its_predecessor(&config, || read_sqlite(&path));
}

#[test]
fn sqlite_refills_a_dropped_table_but_spares_its_namesake() {
    let (config, path, _folder) = sink("sqlite", "rings.db");
    drop(open_with_a_row(&config));
    let connection = Connection::open(&path).unwrap();
    let indexes =
        "SELECT count(*) FROM sqlite_schema WHERE type = 'index' AND sql LIKE '%(\"component\")'";
    assert_eq!(connection.query_row(indexes, [], |row| row.get(0)), Ok(1));
    connection
        .execute_batch(&format!(
            "DROP TABLE {TABLE}; CREATE TABLE {TABLE} (node, component)"
        ))
        .unwrap();
    refuses_what_is_not_ours(&config);
    connection
        .execute_batch(&format!("DROP TABLE {TABLE}"))
        .unwrap();
    assert_eq!(open(&config).progress(), None);
}

#[test]
fn sqlite_keeps_types_and_two_column_keys() {
    let (config, path, _folder) = sink("sqlite", "levels.db");
    let mut sink = config.open(&levels(), LOG).unwrap();
    sink.append(0, &scores(&[("007", 1, 0.5, 1), ("007", 2, 0.25, 1)]))
        .unwrap();
    sink.append(1, &scores(&[("007", 1, 0.5, -1)])).unwrap();
    sink.commit().unwrap();
    let row =
        Connection::open(&path)
            .unwrap()
            .query_one(&format!("SELECT * FROM {TABLE}"), [], |row| {
                Ok((row.get(0)?, row.get(1)?, row.get(2)?))
            });
    assert_eq!(row, Ok((String::from("007"), 2, 0.25)));
}

#[test]
fn changelogs_resume_exactly() {
    for name in ["log.csv", "log.csv.gz", "log.csv.zst"] {
        let (config, path, _folder) = sink("changes", name);
        resumes_exactly(&config, || replay(&path));
    }
}

#[test]
fn a_changelog_without_bytes_keeps_its_progress() {
    let (config, _, _folder) = sink("changes", "log.jsonl");
    assert_fatal(
        open(&config).append(1, &changes(&[("a", "x", -1)])),
        "cannot take epoch 1",
    );
    remembers_empty_epochs(&config);
}

#[test]
fn a_changelog_is_cut_back_only_if_it_is_ours() {
    let (config, path, _folder) = sink("changes", "log.csv");
    refuses_other_logs(&config, || replay(&path));
    let committed = fs::read_to_string(&path).unwrap();
    File::options()
        .append(true)
        .open(&path)
        .unwrap()
        .write_all(b"6,1,half a li")
        .unwrap();
    drop(open(&config));
    assert_eq!(fs::read_to_string(&path).unwrap(), committed);

    for (text, cause) in [
        ("short".into(), "cut to 5"),
        ("theirs\n".repeat(20), "has been changed"),
    ] {
        fs::write(&path, &text).unwrap();
        assert_fatal(config.open(&components(), LOG), cause);
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn a_changelog_has_one_writer_and_notices_rotation() {
    let (config, path, _folder) = sink("changes", "log.csv");
    let mut sink = open_with_a_row(&config);
    assert!(
        config
            .open(&components(), LOG)
            .err()
            .unwrap()
            .to_string()
            .contains("has it open")
    );
    fs::rename(&path, path.with_extension("old")).unwrap();
    assert!(
        sink.append(6, &changes(&[("b", "x", 1)]))
            .unwrap_err()
            .is_transient()
    );
    assert!(sink.commit().is_err());
    assert_eq!(open(&config).progress(), None);
}

#[test]
fn a_current_table_is_replaced_by_each_snapshot() {
    let (config, path, _folder) = sink("file", "rings.csv");
    let mut sink = open_with_a_row(&config);
    assert!(sink.takes_only_snapshots());
    send_snapshot(&mut sink, 9, &changes(&[("b", "y", 1)]));
    assert_eq!(fs::read_to_string(&path).unwrap(), "node,component\nb,y\n");
    assert_eq!(open(&config).progress().unwrap().epoch, 9);
    fs::remove_file(&path).unwrap();
    assert_eq!(open(&config).progress(), None);
}

#[test]
fn files_that_are_not_ours_are_left_alone() {
    for kind in ["file", "changes"] {
        let (config, path, _folder) = sink(kind, "theirs.csv");
        fs::write(&path, "theirs").unwrap();
        refuses_what_is_not_ours(&config);
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
    }
}

#[test]
fn checking_creates_nothing() {
    for (kind, name) in [("file", "t.csv"), ("changes", "t.csv"), ("sqlite", "t.db")] {
        let (config, _, folder) = sink(kind, name);
        config.check(&components()).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}

#[test]
fn unknown_keys_are_refused() {
    for known in [
        "type = 'file'\npath = 't.dat'\nverbatim = true\noutput_format = 'tsv'",
        "type = 'sqlite'\npath = 't'\ntable = 't'",
        "type = 'postgres'\nurl = 'u'\ntable = 't'",
        "type = 'kafka'\nbrokers = 'b'\ntopic = 't'\noptions = { 'linger.ms' = 5 }",
    ] {
        config(known);
        let error = toml::from_str::<SinkConfig>(&format!("{known}\ntypo = 1")).unwrap_err();
        assert!(error.message().contains("unknown field `typo`"), "{error}");
    }
}

#[test]
fn wrong_settings_are_refused_without_showing_a_password() {
    let kafka = "type = 'kafka'\nbrokers = ''\ntopic = 't'\noptions =";
    let postgres = "type = 'postgres'\ntable = 't'\nurl =";
    for (text, cause) in [
        (
            format!("{kafka} {{ 'sasl.pasword' = 'hunter2' }}"),
            "sasl.pasword",
        ),
        (
            format!("{kafka} {{ acks = 0, 'sasl.password' = 'hunter2' }}"),
            "'acks'",
        ),
        (
            format!("{postgres} 'postgres://u:x@hunter2@localhost/d'"),
            "%40",
        ),
        (
            format!("{postgres} 'postgres://u:hunter2@localhost/d?sslmode=on'"),
            "sslmode",
        ),
        (format!("{postgres} 'password=hunter2'"), "postgres://"),
    ] {
        let config = config(&text);
        let message = assert_fatal(config.check(&components()), cause);
        assert!(!format!("{message} {config} {config:?}").contains("hunter2"));
    }
}
