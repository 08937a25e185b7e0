//! What every exactly-once sink must do, checked against a model of the table.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use graphtide_sinks::{Delivery, Error, Log, Position, Rows, SinkConfig};

use crate::{changes, components};

/// Node to component.
pub type Contents = BTreeMap<String, String>;

pub const LOG: Log<'static> = Log {
    state_id: "ours",
    last_epoch: Some(1000),
};

pub fn config(text: &str) -> SinkConfig {
    toml::from_str(text).unwrap()
}

pub fn open(config: &SinkConfig) -> Delivery {
    config.open(&components(), LOG).unwrap()
}

pub fn contents(rows: &[(&str, &str)]) -> Contents {
    rows.iter()
        .map(|&(node, component)| (node.into(), component.into()))
        .collect()
}

pub fn send_snapshot(sink: &mut Delivery, epoch: u64, rows: &Rows) {
    sink.snapshot(epoch, [Ok::<_, Error>(rows)]).unwrap();
}

/// Opens a sink and commits the row `a,x` as epoch 5.
pub fn open_with_a_row(config: &SinkConfig) -> Delivery {
    let mut sink = open(config);
    send_snapshot(&mut sink, 5, &changes(&[("a", "x", 1)]));
    sink
}

#[track_caller]
pub fn assert_fatal<T>(result: Result<T, Error>, cause: &str) -> String {
    let error = result.err().expect("a refusal");
    assert!(
        !error.is_transient() && error.to_string().contains(cause),
        "{error}"
    );
    error.to_string()
}

/// Each epoch's changes, and the table that it leaves.
fn history(rng: &mut Rng, epochs: usize) -> Vec<(Rows, Contents)> {
    let mut table = Contents::new();
    let mut epoch = |number: usize| {
        let mut rows = Vec::new();
        let nodes: BTreeSet<_> = (0..rng.usize(..12))
            .map(|_| format!("n'é{}", rng.usize(..30)))
            .collect();
        for node in nodes {
            rows.extend(table.remove(&node).map(|old| (node.clone(), old, -1)));
            if rng.usize(..4) > 0 {
                table.insert(node.clone(), number.to_string());
                rows.push((node, number.to_string(), 1));
            }
        }
        let rows: Vec<_> = rows
            .iter()
            .map(|(node, value, diff)| (&**node, &**value, *diff))
            .collect();
        (changes(&rows), table.clone())
    };
    (0..epochs).map(&mut epoch).collect()
}

/// Drops the sink with work uncommitted, again and again, and replays the whole log each time.
pub fn resumes_exactly(config: &SinkConfig, read: impl Fn() -> Contents) {
    const JOINS_AT: usize = 3;
    let mut rng = Rng::with_seed(7);
    let history = history(&mut rng, 40);
    config.check(&components()).unwrap();

    let first: Vec<_> = history[JOINS_AT]
        .1
        .iter()
        .map(|(node, value)| (&**node, &**value, 1))
        .collect();
    let chunks = || first.chunks(3).map(|rows| Ok(changes(rows)));
    let unreadable: Box<dyn std::error::Error> = "the log is unreadable".into();
    assert!(
        open(config)
            .snapshot(JOINS_AT as u64, chunks().take(1).chain([Err(unreadable)]))
            .is_err()
    );
    let mut sink = open(config);
    assert_eq!(sink.progress(), None);
    sink.snapshot(JOINS_AT as u64, chunks()).unwrap();

    let mut committed = JOINS_AT;
    for stop in (JOINS_AT + 6..history.len()).step_by(6) {
        for (epoch, (rows, _)) in history.iter().enumerate().take(stop) {
            sink.append(epoch as u64, rows).unwrap();
            if epoch > committed && epoch < stop - 1 && rng.bool() {
                sink.commit().unwrap();
                committed = epoch;
            }
        }
        drop(sink);
        sink = open(config);
        let progress = sink.progress().unwrap();
        assert_eq!(
            (progress.epoch, progress.position),
            (committed as u64, Position::Complete)
        );
        assert_eq!(read(), history[committed].1);
    }
    assert!(committed > 30);
    config.check(&components()).unwrap();
}

/// Another state, an older state and another view are refused, and change nothing.
pub fn refuses_other_logs(config: &SinkConfig, read: impl Fn() -> Contents) {
    drop(open_with_a_row(config));
    assert_fatal(
        config.open(
            &components(),
            Log {
                state_id: "theirs",
                ..LOG
            },
        ),
        "another state",
    );
    assert_fatal(
        config.open(
            &components(),
            Log {
                last_epoch: Some(4),
                ..LOG
            },
        ),
        "ahead of the state",
    );
    assert_fatal(config.open(&crate::levels(), LOG), "node,level,score");
    assert_eq!(read(), contents(&[("a", "x")]));
    assert_eq!(open(config).progress().unwrap().epoch, 5);
}

/// Once a successor has opened the sink, its predecessor cannot commit.
pub fn fences_its_predecessor(config: &SinkConfig, read: impl Fn() -> Contents) {
    let mut old = open_with_a_row(config);
    let mut new = open(config);
    let stale = old
        .append(6, &changes(&[("stale", "x", 1)]))
        .and_then(|()| old.commit());
    assert_fatal(stale, "taken it over");
    new.append(6, &changes(&[("b", "y", 1)])).unwrap();
    new.commit().unwrap();
    assert_eq!(read(), contents(&[("a", "x"), ("b", "y")]));
}

/// A sink that has had no row yet is not taken for a deleted one, which would skip the log.
pub fn remembers_empty_epochs(config: &SinkConfig) {
    let mut sink = open(config);
    sink.append(2, &changes(&[]))
        .and_then(|()| sink.commit())
        .unwrap();
    drop(sink);
    assert_eq!(open(config).progress().unwrap().epoch, 2);
}

/// What is already there is refused by both ways in.
pub fn refuses_what_is_not_ours(config: &SinkConfig) {
    assert_fatal(config.check(&components()), "no record of writing it");
    assert_fatal(config.open(&components(), LOG), "no record of writing it");
}
