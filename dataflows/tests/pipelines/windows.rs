//! Windows over event time.

use std::collections::BTreeMap;

use crate::model::{components, partition, spelt};
use crate::restarts::checkpoint;
use crate::site::*;

/// Runs `(src, dst, time)` records in time order through a window, in several runs with checkpoints
/// between them, and compares every epoch with the components of the records then in the window.
pub fn assert_every_epoch(records: &[(u32, u32, i64)], window: i64, epoch_size: usize) -> usize {
    let site = Site::new(
        &format!("[epochs]\nmax_records = {epoch_size}\n{RINGS}window = {window}"),
        "src,dst,time\n",
    );
    let (mut read, mut ends) = (0, BTreeMap::new());
    for (run, part) in records.chunks(records.len().div_ceil(3)).enumerate() {
        site.append(
            "edges.csv",
            &part
                .iter()
                .map(|(src, dst, time)| format!("{src},{dst},{time}\n"))
                .collect::<String>(),
        );
        site.once(&format!("--stats stats.jsonl --processes {}", run + 1));
        for line in site.read("stats.jsonl").lines() {
            let stats: serde_json::Value = serde_json::from_str(line).unwrap();
            let count = stats["records"].as_u64().unwrap() as usize;
            assert!(count <= epoch_size);
            read += count;
            ends.insert(stats["epoch"].as_u64().unwrap(), read);
        }
        if run == 0 {
            checkpoint(&site);
        }
    }
    assert_eq!(read, records.len());
    let mut published = BTreeMap::new();
    site.epochs("rings", |epoch, table| {
        _ = published.insert(epoch, partition(table))
    });
    for (&epoch, &end) in &ends {
        let start = records.partition_point(|record| record.2 <= records[end - 1].2 - window);
        let expected = components(
            records[start..end]
                .iter()
                .map(|&(src, dst, _)| (src, dst, true)),
        );
        assert!(
            published.range(..=epoch).next_back().unwrap().1 == &expected,
            "epoch {epoch}"
        );
    }
    ends.len()
}

#[test]
fn every_epoch_matches_a_fresh_run_on_the_window() {
    let mut random = fastrand::Rng::with_seed(5);
    let records: Vec<_> = (0..1500)
        .map(|at| (random.u32(..200), random.u32(..200), 1_000_000_000 + at / 2))
        .collect();
    assert!(assert_every_epoch(&records, 60, 25) >= 60);
}

#[test]
fn the_greatest_time_outlives_its_record() {
    let site = Site::new(
        &format!("{RINGS}window = '100s'"),
        "src,dst,time,op\na,b,950,insert\nx,y,1000,insert\nx,y,,delete\n",
    );
    site.once("");
    checkpoint(&site);
    site.append("edges.csv", "b,late,880,insert\nb,c,920,insert\n");
    site.once("");
    assert_eq!(spelt(&site.table("rings")), "a b c");
}

#[test]
fn the_state_stays_bounded_as_ever_new_ids_pass_through() {
    const WINDOW: usize = 5000;
    let site = Site::new(&format!("{RINGS}window = {WINDOW}"), "src,dst,time\n");
    let process = site.start("--stats stats.jsonl");
    let mut sizes = Vec::new();
    for turn in 0..10 {
        let line = |at: usize| format!("a{at},b{at},{}\n", 1_000_000_000 + at);
        site.append(
            "edges.csv",
            &(turn * WINDOW..(turn + 1) * WINDOW)
                .map(line)
                .collect::<String>(),
        );
        eventually("the turnover", || {
            site.read("rings.csv")
                .contains(&format!(",b{},", (turn + 1) * WINDOW - 1))
        });
        sizes.push(
            site.segments()
                .iter()
                .filter_map(|segment| segment.metadata().ok())
                .map(|file| file.len())
                .max()
                .unwrap(),
        );
    }
    process.stop();
    assert_eq!(site.table("rings").len(), 2 * WINDOW);
    assert!(
        2 * sizes[5..].iter().max().unwrap() < 3 * sizes[..5].iter().max().unwrap(),
        "{sizes:?}"
    );
    assert!(site.segments().len() <= 2);
}
