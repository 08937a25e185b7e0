//! Takes the engine's contents out for a checkpoint, and puts an earlier run's back.

use graphtide_sinks::{Row, Rows, Value};

use super::Engine;
use super::derived::FIRST_DERIVED;
use crate::failure::Result;
use crate::table::{Batch, Dumped};
use crate::views::Restored;

const ROWS_IN_BATCH: usize = 1 << 14;

impl Engine<'_> {
    /// Numbers the open epoch, which must still be empty.
    pub fn skip_to(&mut self, epoch: u64) {
        self.epoch = epoch;
        self.inlets
            .iter_mut()
            .for_each(|inlet| inlet.input.advance_to(epoch));
    }

    /// Tells a view with a cluster column which rows it published before.
    pub fn restore_clusters(&mut self, view: usize, rows: &Rows) {
        let plan = &self.blueprint.views[view];
        let schema = plan.algorithm.view().schema();
        let Some(cluster) = schema.cluster else {
            return;
        };
        let level = schema
            .columns
            .iter()
            .position(|column| column.name == "level");
        let restored = |row: Row<'_>| {
            let (Value::Text(node), Value::Text(id)) = (row.get(0), row.get(cluster)) else {
                unreachable!("nodes and clusters are text")
            };
            let level = match level.map(|column| row.get(column)) {
                Some(Value::Integer(level)) => level as u32,
                _ => 0,
            };
            (
                node.into(),
                Restored {
                    level,
                    id: id.into(),
                },
            )
        };
        let mut rows = rows.iter().map(restored);
        while rows.len() > 0 {
            let batch = rows.by_ref().take(ROWS_IN_BATCH).collect();
            self.queue(plan.table, Batch::Restored(view, batch));
        }
    }

    /// The greatest time that each table has seen.
    pub fn latest_times(&self) -> Vec<Option<i64>> {
        self.inlets.iter().map(|inlet| inlet.latest).collect()
    }

    /// Visits the contents of a table, between epochs. After a failure the engine is of no use.
    pub fn dump(
        &mut self,
        table: usize,
        mut visit: impl FnMut(Dumped) -> Result<()>,
    ) -> Result<()> {
        let inlet = &mut self.inlets[table];
        assert!(inlet.waiting.is_empty(), "a dump comes between epochs");
        inlet.waiting = vec![Batch::Dump; self.worker.peers()];
        inlet.send(self.epoch);
        while inlet.gauge.rounds_done.get() < inlet.rounds_sent {
            self.worker.step_or_park(None);
            inlet
                .gauge
                .dumped
                .take()
                .into_iter()
                .filter(|(source, _)| *source < Some(FIRST_DERIVED))
                .try_for_each(&mut visit)?;
        }
        Ok(())
    }
}
