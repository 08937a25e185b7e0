//! The state reader against cut and damaged files.

use std::time::SystemTime;

use graphtide_algorithms::ClusterIds;
use graphtide_sinks::{Rows, Table, Value};
use graphtide_sources::{Op, Record};

use super::*;
use crate::blueprint::{Blueprint, GraphOptions};

const EPOCHS: u64 = 6;

fn head() -> Head {
    let mut blueprint = Blueprint::new();
    let algorithm = serde_json::from_str(r#"{"algorithm":"components"}"#).unwrap();
    blueprint
        .add_view(
            "rings",
            algorithm,
            &GraphOptions::default(),
            vec![0],
            ClusterIds::Sticky,
        )
        .unwrap();
    let source = SourceEntry {
        name: "edges".into(),
        meaning: BTreeMap::new(),
        reloads: false,
        reads_weights: true,
        takes_negative_weights: true,
    };
    Head {
        state_id: "test".into(),
        first_epoch: 0,
        written_at: SystemTime::UNIX_EPOCH,
        manifest: Manifest::new(&blueprint, vec![source]),
        latest_times: vec![None],
        last_changed: BTreeMap::new(),
    }
}

/// Logs an epoch of one record and one row.
fn log(writer: &mut Writer, head: &Head, epoch: u64, is_resumable: bool) {
    let (view, node) = (&head.manifest.views[0], epoch.to_string());
    let mut rows = Rows::new(&view.schema);
    rows.push(&[Value::Text(&node), Value::Text("c")], 1);
    writer
        .records(
            0,
            &[Record::new(Op::Insert, &node, &node)]
                .into_iter()
                .collect(),
        )
        .unwrap();
    writer.rows(view.id, &rows).unwrap();
    writer
        .progress(
            0,
            &Progress {
                records: 1,
                ..Progress::default()
            },
        )
        .unwrap();
    writer.end_epoch(is_resumable).unwrap();
}

fn start(store: &Arc<Store>, head: &Head) -> Writer {
    let mut writer = Writer::begin_checkpoint(store.clone(), head).unwrap();
    writer.end_checkpoint().unwrap();
    writer.sync().unwrap();
    writer
}

/// The segment after its checkpoint, and after each commit. A commit holds two epochs.
fn history(folder: &Path) -> Vec<Vec<u8>> {
    let (store, head) = (Store::lock(folder).unwrap(), head());
    let mut writer = start(&store, &head);
    let mut history = vec![fs::read(segment_path(folder, 0)).unwrap()];
    for epoch in (0..EPOCHS).step_by(2) {
        log(&mut writer, &head, epoch, false);
        log(&mut writer, &head, epoch + 1, true);
        writer.sync().unwrap();
        history.push(fs::read(segment_path(folder, 0)).unwrap());
    }
    history
}

/// The number of epochs in a segment with these bytes, all parts of which must agree on it.
fn epochs(folder: &Path, bytes: &[u8]) -> Result<u64> {
    fs::write(segment_path(folder, 0), bytes).unwrap();
    let mut state = Recovered::read(folder)?.unwrap();
    let mut replayed = Vec::new();
    state.replay(|part| {
        let Replayed::Records(0, records) = part else {
            panic!("it was never written")
        };
        replayed.push(records.get(0).src.parse::<u64>().unwrap());
    })?;
    assert_eq!(replayed, Vec::from_iter(0..state.next_epoch));
    assert_eq!(state.progress[0].records, state.next_epoch);
    assert_eq!(
        state.rows.values_mut().next().unwrap().rows().len() as u64,
        state.next_epoch
    );
    Ok(state.next_epoch)
}

#[test]
fn a_write_cut_short_leaves_the_commits_before_it() {
    let folder = tempfile::tempdir().unwrap();
    let history = history(folder.path());
    let (before, after) = (&history[1], &history[2]);
    for length in before.len()..=after.len() {
        let torn = [before.as_slice(), &after[before.len()..length]].concat();
        assert_eq!(
            epochs(folder.path(), &torn).unwrap(),
            if length == after.len() { 4 } else { 2 }
        );
    }
}

/// `GRAPHTIDE_MUTATE_SECONDS` makes it run longer.
#[test]
fn any_change_to_committed_bytes_is_reported() {
    let seconds = std::env::var("GRAPHTIDE_MUTATE_SECONDS").map_or(0, |text| text.parse().unwrap());
    let (folder, started) = (tempfile::tempdir().unwrap(), Instant::now());
    let good = history(folder.path()).pop().unwrap();
    for seed in (0..).take_while(|&seed| seed < 2000 || started.elapsed().as_secs() < seconds) {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), good.clone());
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..=bytes.len());
            let span = start..bytes.len().min(start + random.usize(1..200));
            match random.u8(..6) {
                0 => bytes[span]
                    .iter_mut()
                    .take(1)
                    .for_each(|byte| *byte ^= 1 << random.u8(..8)),
                1 => bytes[span].fill(random.choice([0, 0xff]).unwrap()),
                2 => bytes.truncate(start),
                3 => drop(bytes.drain(span)),
                4 => drop(bytes.splice(start..start, bytes[span].to_vec())),
                _ => bytes.extend_from_within(span),
            }
        }
        match epochs(folder.path(), &bytes) {
            Ok(epochs) => assert!(epochs == EPOCHS && bytes.starts_with(&good), "seed {seed}"),
            Err(failure) => assert!(
                failure.to_string().contains("damaged") && !bytes.starts_with(&good),
                "seed {seed}: {failure}"
            ),
        }
    }
}

#[test]
fn a_segment_stays_until_the_slowest_reader_has_passed_it() {
    let folder = tempfile::tempdir().unwrap();
    let (store, mut head) = (Store::lock(folder.path()).unwrap(), head());
    let (slow, fast, view) = (store.pin(), store.pin(), head.manifest.views[0].clone());
    for first in [0, 2, 4] {
        head.first_epoch = first;
        let mut writer = start(&store, &head);
        (first..first + 2).for_each(|epoch| log(&mut writer, &head, epoch, true));
        writer.sync().unwrap();
        head.last_changed.insert(view.id, first + 1);
    }
    let tail = |output, next| Tail::open(store.clone(), output, next, None).unwrap();
    store.release(&fast, 6).unwrap();
    let mut from_one = tail(view.id, 1).unwrap();
    let read: Vec<_> = std::iter::from_fn(|| from_one.next().unwrap())
        .map(|(epoch, rows)| (epoch, rows.unwrap().len()))
        .collect();
    assert_eq!(read, [(1, 1), (2, 1), (3, 1), (4, 1), (5, 1)]);

    // A snapshot that was begun before a restart is of that same epoch after it.
    let mut table = Table::new(view.schema);
    Tail::open(store.clone(), view.id, 1, Some(&mut table))
        .unwrap()
        .unwrap();
    assert_eq!(table.rows().len(), 1);

    store.release(&slow, 3).unwrap();
    assert_eq!(
        Vec::from_iter(list_segments(folder.path()).unwrap().into_keys()),
        [2, 4]
    );
    assert!(tail(view.id, 1).is_none());
    assert!(tail(DEAD_LETTERS, 1).is_some(), "it has missed nothing");
}
