//! What the sequencer hands on, and to whom.

use graphtide_sinks::{DeadLetters, Rows};
use graphtide_sources::{DeadLetter, Records};

use super::Seeding;
use crate::blueprint::SourceId;
use crate::engine::{Engine, Epoch};
use crate::failure::Result;
use crate::state::Progress;

/// An epoch that the views have finished.
pub struct Closed {
    pub epoch: Epoch,
    /// How much further each source has come.
    pub progress: Vec<Progress>,
    pub rejected: Vec<(SourceId, DeadLetter)>,
    /// The views whose anchors changed.
    pub reseeded: Vec<usize>,
    /// False if it ends inside a batch, where no source can be resumed.
    pub is_resumable: bool,
}

impl Closed {
    /// The rejected records as rows for `destination`.
    pub fn letters<'a>(
        &self,
        destination: &DeadLetters,
        name: impl Fn(SourceId) -> &'a str,
    ) -> Rows {
        let mut rows = Rows::new(&DeadLetters::schema());
        for (
            source,
            DeadLetter {
                bytes,
                key,
                position,
                cause,
            },
        ) in &self.rejected
        {
            let keyed = key
                .as_ref()
                .map(|key| format!("{cause} (message key: {})", key.escape_ascii()));
            let letter = graphtide_sinks::DeadLetter {
                source: name(*source),
                position,
                cause: keyed.as_ref().unwrap_or(cause),
                record: bytes,
            };
            destination.push(&mut rows, letter);
        }
        rows
    }
}

/// Where a run's epochs go.
pub trait Outlet {
    /// Sees the records of the open epoch, in the order in which they are applied.
    fn record(&mut self, _source: SourceId, _records: &Records) -> Result<()> {
        Ok(())
    }

    fn close(&mut self, engine: &Engine, closed: Closed) -> Result<()>;

    /// Is called between epochs, several times a second when idle. Says whether to read on.
    fn tend(&mut self, engine: &mut Engine) -> Result<bool>;

    /// Completes the run, which fails if `verdict` does.
    fn finish(self, engine: &Engine, seedings: &[Seeding], verdict: Result<()>) -> Result<()>;
}
