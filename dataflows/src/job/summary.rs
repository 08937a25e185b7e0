//! The closing summary of a job.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;
use graphtide_sinks::{Rows, Schema, Value};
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
    /// The ascending sizes of the clusters, by level if the view has levels.
    clusters: BTreeMap<Option<i64>, Vec<u64>>,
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
        let mut sizes: HashMap<(Option<i64>, &str), u64> = HashMap::default();
        for row in rows.iter() {
            let level = row.values().find_map(|value| {
                if let Value::Integer(level) = value {
                    Some(level)
                } else {
                    None
                }
            });
            if let Value::Text(cluster) = row.get(column) {
                *sizes.entry((level, cluster)).or_default() += 1;
            }
        }
        sizes
            .into_iter()
            .for_each(|((level, _), size)| self.clusters.entry(level).or_default().push(size));
        self.clusters
            .values_mut()
            .for_each(|sizes| sizes.sort_unstable());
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
            let title = level.map_or("result".to_owned(), |level| format!("level {level}"));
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
