//! The closing summary of a job.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;
use graphtide_algorithms::Name;
use graphtide_sinks::{Kind, Rows, Schema, Value};
use indicatif::HumanCount;

use super::validation::Accuracy;
use crate::engine::Epoch;
use crate::table::Census;

#[derive(Default)]
pub struct Summary {
    /// How each input was read.
    pub reading: Vec<String>,
    pub census: Census,
    pub figures: BTreeMap<String, f64>,
    pub accuracy: Option<Accuracy>,
    epochs: u64,
    records: u64,
    rows: u64,
    /// The ascending sizes of the clusters, by level: 0 in a view without levels.
    clusters: BTreeMap<usize, Vec<u64>>,
}

/// Counts the members of clusters, by the fingerprints of their ids. Those keep the table small, and
/// are alike too seldom to spoil a summary.
#[derive(Default)]
struct Tally {
    sizes: HashMap<u64, u64>,
    /// The latest cluster and how often it has come in a row, which is not in `sizes` yet.
    run: (u64, u64),
}

impl Tally {
    #[inline]
    fn add(&mut self, cluster: u64) {
        if cluster != self.run.0 {
            self.start_run(cluster);
        }
        self.run.1 += 1;
    }

    fn start_run(&mut self, cluster: u64) {
        let (ended, count) = std::mem::replace(&mut self.run, (cluster, 0));
        *self.sizes.entry(ended).or_default() += count;
    }

    fn into_sizes(mut self) -> Vec<u64> {
        self.start_run(0);
        let mut sizes: Vec<_> = self.sizes.into_values().filter(|&size| size > 0).collect();
        sizes.sort_unstable();
        sizes
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        HumanCount(count),
        if count == 1 { "" } else { "s" }
    )
}

impl Summary {
    pub fn count(&mut self, epoch: &Epoch) {
        self.epochs += 1;
        self.records += epoch.records as u64;
    }

    pub fn describe(&mut self, schema: &Schema, rows: &Rows) {
        self.rows = rows.len() as u64;
        let Some(column) = schema.cluster else { return };
        let level = schema
            .columns
            .iter()
            .position(|column| column.kind == Kind::Integer);
        let mut by_level: Vec<Tally> = Vec::new();
        for row in rows.iter() {
            let level = match level.map(|column| row.get(column)) {
                Some(Value::Integer(level)) => level as usize,
                _ => 0,
            };
            if by_level.len() <= level {
                by_level.resize_with(level + 1, Tally::default);
            }
            if let Value::Text(cluster) = row.get(column) {
                by_level[level].add(Name::fingerprint_of(cluster));
            }
        }
        self.clusters = by_level
            .into_iter()
            .map(Tally::into_sizes)
            .enumerate()
            .collect();
        self.clusters.retain(|_, sizes| !sizes.is_empty());
    }

    pub fn print(&self, elapsed: Duration) {
        let Census {
            nodes,
            edges,
            repeats,
            ignored_deletes,
            ..
        } = self.census;
        let mut lines = self.reading.clone();
        let graph = [
            (nodes as u64, "node"),
            (edges as u64, "edge"),
            (repeats, "repeat"),
            (ignored_deletes, "ignored delete"),
        ];
        lines.push(format!(
            "graph: {}",
            graph.map(|(count, noun)| counted(count, noun)).join(", ")
        ));
        for (level, sizes) in &self.clusters {
            let title = match level {
                0 => "result".to_owned(),
                _ => format!("level {level}"),
            };
            let (largest, median) = (
                HumanCount(sizes[sizes.len() - 1]),
                HumanCount(sizes[sizes.len() / 2]),
            );
            let alone = HumanCount(sizes.partition_point(|&size| size == 1) as u64);
            lines.push(format!(
                "{title}: {} (largest {largest}, median {median}, {alone} of one node)",
                counted(sizes.len() as u64, "cluster")
            ));
        }
        for (name, value) in &self.figures {
            lines.push(if *value != 0.0 && value.abs() < 1e-3 {
                format!("{name}: {value:.1e}")
            } else {
                format!("{name}: {value:.6}")
            });
        }
        if let Some(Accuracy {
            right,
            unreached,
            judged,
            unknown,
        }) = self.accuracy
        {
            let percent = 100.0 * right as f64 / judged.max(1) as f64;
            lines.push(format!("accuracy: {percent:.1}% ({right} of {judged} withheld nodes; {unreached} got no label; {unknown} more have no known label)"));
        }
        let (rows, records, epochs) = (
            counted(self.rows, "row"),
            counted(self.records, "record"),
            counted(self.epochs, "epoch"),
        );
        lines.push(format!(
            "done: {rows} from {records} in {epochs}, {:.3} s",
            elapsed.as_secs_f64()
        ));
        eprintln!("{}", lines.join("\n"));
    }
}
