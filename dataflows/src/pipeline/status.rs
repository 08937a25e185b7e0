//! A running pipeline's figures, for any thread of process 0.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

#[derive(Clone, Default)]
pub struct Status(Arc<Mutex<Figures>>);

/// Counts are since this process started.
#[derive(Clone, Default)]
pub struct Figures {
    /// The last epoch computed, and its time in the dataflow.
    pub last_epoch: Option<(u64, Duration)>,
    pub rows_changed: u64,
    pub sources: BTreeMap<String, SourceFigures>,
    pub sinks: BTreeMap<String, SinkFigures>,
}

#[derive(Clone, Default)]
pub struct SourceFigures {
    pub records: u64,
    pub rejected: u64,
    /// Messages of a topic, or bytes of files, that are still to be read.
    pub lag: u64,
}

#[derive(Clone, Default)]
pub struct SinkFigures {
    /// It has every change before this epoch.
    pub next_epoch: u64,
    /// Why it cannot be written at present.
    pub outage: Option<String>,
}

impl Status {
    pub fn figures(&self) -> MutexGuard<'_, Figures> {
        self.0.lock().expect("a panic ends the process")
    }
}

impl std::fmt::Display for Figures {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some((epoch, elapsed)) = self.last_epoch else {
            return formatter.write_str("no new epoch");
        };
        write!(
            formatter,
            "epoch {epoch} took {elapsed:.1?}; {} row changes so far",
            self.rows_changed
        )?;
        for (
            name,
            SourceFigures {
                records,
                rejected,
                lag,
            },
        ) in &self.sources
        {
            write!(
                formatter,
                "; source {name}: {records} records, {rejected} rejected, lag {lag}"
            )?;
        }
        for (name, sink) in self.sinks.iter().filter(|(_, sink)| sink.outage.is_some()) {
            write!(
                formatter,
                "; {name} is down, {} epochs behind",
                (epoch + 1).saturating_sub(sink.next_epoch)
            )?;
        }
        Ok(())
    }
}
