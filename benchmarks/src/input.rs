//! Reads the benchmark's own files, which are plain comma-separated text.

use std::path::Path;

use foldhash::HashMap;

/// Whether it is an insert, and the edge.
pub type Change = (bool, u32, u32);

#[derive(Default)]
pub struct Graph {
    pub edges: Vec<(u32, u32)>,
    /// Empty if all are 1.
    pub weights: Vec<f64>,
    pub names: Vec<&'static str>,
    pub labels: Vec<&'static str>,
    numbers: HashMap<&'static str, u32>,
}

/// The first three fields of each line after the header.
pub fn rows(text: &str) -> impl Iterator<Item = [&str; 3]> {
    let mut ends = memchr::memchr2_iter(b',', b'\n', text.as_bytes());
    let mut start = 0;
    let lines = std::iter::from_fn(move || {
        let mut fields = [""; 3];
        for at in 0.. {
            let end = ends.next()?;
            if let Some(field) = fields.get_mut(at) {
                *field = &text[start..end];
            }
            start = end + 1;
            if text.as_bytes()[end] == b'\n' {
                break;
            }
        }
        Some(fields)
    });
    lines.skip(1)
}

pub fn text(path: &Path) -> &'static str {
    std::fs::read_to_string(path)
        .unwrap_or_else(|cause| panic!("{}: {cause}", path.display()))
        .leak()
}

impl Graph {
    pub fn read(path: &Path) -> Self {
        let mut graph = Self::default();
        for [src, dst, weight] in rows(text(path)) {
            let edge = (graph.number(src), graph.number(dst));
            graph.edges.push(edge);
            graph
                .weights
                .extend((!weight.is_empty()).then(|| weight.parse::<f64>().expect("a weight")));
        }
        graph
    }

    pub fn number(&mut self, name: &'static str) -> u32 {
        *self.numbers.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len() as u32 - 1
        })
    }

    pub fn label(&mut self, label: &'static str) -> u32 {
        if !self.labels.contains(&label) {
            self.labels.push(label);
        }
        self.labels
            .iter()
            .position(|known| *known == label)
            .expect("just added") as u32
    }

    pub fn read_changes(&mut self, path: &Path) -> Vec<Change> {
        rows(text(path))
            .map(|[op, src, dst]| (op == "insert", self.number(src), self.number(dst)))
            .collect()
    }

    pub fn read_seeds(&mut self, path: &Path) -> Vec<(u32, u32)> {
        rows(text(path))
            .map(|[node, label, _]| (self.number(node), self.label(label)))
            .collect()
    }

    pub fn apply(&mut self, changes: &[Change]) {
        if changes.is_empty() {
            return;
        }
        let last: HashMap<(u32, u32), bool> = changes
            .iter()
            .map(|&(insert, src, dst)| ((src, dst), insert))
            .collect();
        self.edges.retain(|edge| !last.contains_key(edge));
        self.edges.extend(
            last.into_iter()
                .filter(|change| change.1)
                .map(|change| change.0),
        );
    }

    pub fn weight(&self, edge: usize) -> f64 {
        self.weights.get(edge).copied().unwrap_or(1.0)
    }

    /// The nodes that have an edge.
    pub fn nodes(&self) -> Vec<u32> {
        let mut has_edge = vec![false; self.names.len()];
        self.edges.iter().for_each(|&(src, dst)| {
            (has_edge[src as usize], has_edge[dst as usize]) = (true, true)
        });
        (0..)
            .zip(has_edge)
            .filter_map(|(node, has_edge)| has_edge.then_some(node))
            .collect()
    }
}
