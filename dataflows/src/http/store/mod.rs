//! What the API answers from: a snapshot of every view, replaced after each committed epoch.
//!
//! Readers share a snapshot and take no lock while they work, so none can hold up an epoch.

mod activity;
mod clusters;
mod history;
mod index;

use std::sync::Arc;

use graphtide_sinks::{Kind, Row, Rows, Schema, Value};

pub use activity::Activity;
pub use clusters::Clusters;
pub use history::{Entry, History};

use crate::engine::ViewReport;
use clusters::Event;
use index::Index;

/// Every view as of one epoch.
#[derive(Clone)]
pub struct Snapshot {
    pub epoch: u64,
    pub views: Vec<View>,
}

#[derive(Clone)]
pub struct View {
    pub rows: Index,
    pub clusters: Option<Clusters>,
    /// Label, negated score, key. Every row is there under the empty label too.
    ranking: Option<Index>,
    pub report: ViewReport,
}

impl View {
    pub fn new(schema: Schema) -> Self {
        let key = schema.columns[..schema.key]
            .iter()
            .map(|column| column.kind);
        Self {
            clusters: Clusters::new(&schema),
            ranking: schema
                .score
                .map(|_| Index::of([Kind::Text, Kind::Float].into_iter().chain(key))),
            rows: Index::new(schema),
            report: ViewReport::default(),
        }
    }

    pub fn schema(&self) -> &Schema {
        self.rows.schema()
    }

    /// Takes in an epoch's changes, and returns its largest merges and splits.
    pub fn apply(&mut self, changes: &Arc<Rows>) -> Vec<Event> {
        if changes.is_empty() {
            return Vec::new();
        }
        self.rows.apply(changes.clone());
        let schema = self.rows.schema();
        if let Some((ranking, score)) = self.ranking.as_mut().zip(schema.score) {
            let label = column(schema, "label");
            ranking.change(|ranked| {
                let mut cells = Vec::new();
                for row in changes.iter() {
                    cells.clear();
                    cells.extend([Value::Text(""), Value::Float(-float(row, score))]);
                    cells.extend(row.values().take(schema.key));
                    ranked.push(&cells, row.diff());
                    if let Some(label) = label {
                        cells[0] = row.get(label);
                        ranked.push(&cells, row.diff());
                    }
                }
            });
        }
        let events = self
            .clusters
            .as_mut()
            .map(|clusters| clusters.apply(changes, schema.key));
        // Labels are listed like clusters, but do not merge.
        events
            .filter(|_| schema.cluster.is_some())
            .unwrap_or_default()
    }

    /// The rows of one label or of all, highest score first, if the view has scores.
    pub fn top(&self, label: Option<&str>) -> Option<impl Iterator<Item = Row<'_>> + use<'_>> {
        let ranked = self
            .ranking
            .as_ref()?
            .with_prefix(&[Value::Text(label.unwrap_or_default())]);
        Some(ranked.flat_map(|entry| {
            self.rows
                .with_prefix(&entry.values().skip(2).collect::<Vec<_>>())
        }))
    }
}

/// The position of the key column with this name.
pub fn column(schema: &Schema, name: &str) -> Option<usize> {
    schema.columns[..schema.key]
        .iter()
        .position(|column| column.name == name)
}

pub fn text(row: Row<'_>, column: usize) -> &str {
    match row.get(column) {
        Value::Text(text) => text,
        _ => unreachable!("ids are text"),
    }
}

pub fn float(row: Row<'_>, column: usize) -> f64 {
    match row.get(column) {
        Value::Float(number) => number,
        _ => unreachable!("scores are floats"),
    }
}

fn integer(row: Row<'_>, column: usize) -> i64 {
    match row.get(column) {
        Value::Integer(number) => number,
        _ => unreachable!("levels and sizes are integers"),
    }
}
