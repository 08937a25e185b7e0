//! Edges that one view makes for the tables of others.
//!
//! They are keyed records of a source of their own, fed within the epoch that made them. They are
//! never stored: after a restart their view makes them again.

use std::cell::RefCell;
use std::rc::Rc;

use differential_dataflow::operators::ThresholdTotal;
use graphtide_algorithms::{Collection, Edge, Graph};
use graphtide_sinks::{Row, Value};
use graphtide_sources::{Op, Record, Records};
use timely::dataflow::ProbeHandle;

use super::publisher::Produced;
use super::{Engine, Publisher};
use crate::blueprint::SourceId;
use crate::views::{Edges, View};

const RECORDS_IN_BATCH: usize = 1 << 14;
/// Sources from this number on stand for views.
pub const FIRST_DERIVED: SourceId = SourceId::MAX / 2;

/// Brings a view's edges to worker 0. Those between the same two nodes are one.
pub fn publish<'scope>(
    graph: &Graph<'scope>,
    edges: Collection<'scope, Edge>,
    probe: &ProbeHandle<u64>,
) -> Rc<RefCell<Produced>> {
    let pairs = edges.map(|Edge { src, dst, weight }| (src.min(dst), src.max(dst), weight));
    let edges = pairs.distinct_total();
    let edges = edges.map(|(src, dst, weight)| Edge { src, dst, weight });
    let produced = Rc::<RefCell<Produced>>::default();
    let mut publisher = Publisher::new(Edges {}.schema(), produced.clone(), probe.clone());
    Edges::publish(&graph.clone().undirected(), edges, &mut publisher);
    produced
}

impl Engine<'_> {
    /// Whether a view reads its anchors in place of edges.
    pub fn makes_graph(&self, view: usize) -> bool {
        self.blueprint.views[view].algorithm.view().makes_graph()
    }

    /// Waits for the open epoch's derived edges, and feeds them to their tables.
    pub(super) fn feed_derived(&mut self) {
        self.worker
            .step_or_park_while(None, || self.derived_probe.less_equal(&self.epoch));
        for (view, produced) in self.derived.clone() {
            let Some(rows) = produced.borrow_mut().rows.take() else {
                continue;
            };
            for (table, settings) in self.blueprint.tables.iter().enumerate() {
                for feeder in settings.feeders.iter().filter(|feeder| feeder.view == view) {
                    let mut rows = rows.iter();
                    while rows.len() > 0 {
                        let batch = rows.by_ref().take(RECORDS_IN_BATCH);
                        self.feed_table(
                            table,
                            FIRST_DERIVED + view,
                            records(batch, feeder.is_signed),
                        );
                    }
                }
            }
        }
    }
}

/// Unless weights may be negative, such an edge has weight zero.
fn records<'a>(rows: impl Iterator<Item = Row<'a>>, is_signed: bool) -> Records {
    let mut records = Records::default();
    for row in rows {
        let (Value::Text(src), Value::Text(dst), Value::Float(weight)) =
            (row.get(0), row.get(1), row.get(2))
        else {
            unreachable!("an edge is two ids and a weight")
        };
        records.push(Record {
            key: Some(&format!("{}:{src}{dst}", src.len())),
            weight: if is_signed { weight } else { weight.max(0.0) },
            ..Record::new(if row.diff() > 0 { Op::Set } else { Op::Delete }, src, dst)
        });
    }
    records
}
