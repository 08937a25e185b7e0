//! Feeds a sink from a log: skips what it has, and splits what it cannot take at once.

use std::borrow::Borrow;
use std::time::Instant;

use crate::{Batch, Error, Position, Progress, Result, Rows, Sink};

/// The most changes in a [`Batch`]. A sink's limit is checked between batches.
const BATCH_ROWS: usize = 10_000;

/// An open sink. [`progress`](Self::progress) says what to send next:
///
/// | Progress | Send |
/// |---|---|
/// | none | a [`snapshot`](Self::snapshot), or every epoch from the first |
/// | [`Position::InSnapshot`] | the snapshot of that same epoch |
/// | [`Position::InEpoch`] | that epoch, then the later ones |
/// | [`Position::Complete`] | the later epochs |
///
/// After an error, drop it; if the error [is transient](Error::is_transient), open the sink again.
pub struct Delivery {
    sink: Box<dyn Sink>,
    state_id: String,
    committed: Option<Progress>,
    /// How far the open transaction reaches; the committed progress if none is open.
    written: Option<(u64, Position)>,
    transaction: Option<Transaction>,
    /// Set while an operation is under way, and for good if it fails.
    unsettled: bool,
}

struct Transaction {
    began: Instant,
    rows: usize,
}

impl Delivery {
    /// Continues a sink that has `committed` so much of the log `state_id`.
    pub fn new(sink: Box<dyn Sink>, state_id: &str, committed: Option<Progress>) -> Self {
        Self {
            sink,
            state_id: state_id.to_owned(),
            written: committed
                .as_ref()
                .map(|progress| (progress.epoch, progress.position)),
            committed,
            transaction: None,
            unsettled: false,
        }
    }

    /// What the sink has committed; `None` for a new sink.
    pub fn progress(&self) -> Option<&Progress> {
        self.committed.as_ref()
    }

    /// Whether this is a current-table file, which takes a new snapshot in place of epochs.
    pub fn takes_only_snapshots(&self) -> bool {
        self.sink.takes_only_snapshots()
    }

    /// Delivers and commits the whole table as `epoch` left it, given in sorted chunks of any size.
    pub fn snapshot<R: Borrow<Rows>, E: From<Error>>(
        &mut self,
        epoch: u64,
        chunks: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<(), E> {
        self.enter()?;
        let delivered = match self.written {
            None => 0,
            Some(_) if self.takes_only_snapshots() => 0,
            Some((pinned, Position::InSnapshot(rows))) if pinned == epoch => rows,
            Some(_) => return Err(self.out_of_order("a snapshot of epoch", epoch).into()),
        };
        let mut offset = 0;
        for chunk in chunks {
            let chunk = chunk?;
            let rows = chunk.borrow();
            let skip = delivered.saturating_sub(offset) as usize;
            self.write(epoch, rows, skip, true, |end| {
                Position::InSnapshot(offset + end)
            })?;
            offset += rows.len() as u64;
        }
        self.complete(epoch)?;
        Ok(self.commit()?)
    }

    /// Adds one epoch's sorted changes to the open transaction, but for those already delivered.
    ///
    /// Epochs must ascend; one without changes may be left out. Commit before waiting for more,
    /// because an open transaction holds locks and servers time it out.
    pub fn append(&mut self, epoch: u64, rows: &Rows) -> Result<()> {
        self.enter()?;
        let skip = match self.written {
            _ if self.takes_only_snapshots() => return Err(self.out_of_order("epoch", epoch)),
            None if rows.iter().all(|row| row.diff() > 0) => 0,
            Some((last, Position::Complete)) if epoch > last => 0,
            Some((last, Position::InEpoch(rows))) if epoch == last => rows as usize,
            Some((last, position)) if epoch < last || position == Position::Complete => {
                self.unsettled = false;
                return Ok(());
            }
            _ => return Err(self.out_of_order("epoch", epoch)),
        };
        // An epoch that fits in a transaction of its own is not split.
        self.make_room(rows.len())?;
        self.write(epoch, rows, skip, self.written.is_none(), Position::InEpoch)?;
        self.complete(epoch)
    }

    /// Commits the epochs appended so far, if there are any.
    pub fn commit(&mut self) -> Result<()> {
        self.enter()?;
        self.commit_written()?;
        self.unsettled = false;
        Ok(())
    }

    fn enter(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.unsettled, true) {
            return Err(Error::transient(
                "the sink has failed and must be opened again".into(),
            ));
        }
        Ok(())
    }

    fn write(
        &mut self,
        epoch: u64,
        rows: &Rows,
        skip: usize,
        is_first_fill: bool,
        position: impl Fn(u64) -> Position,
    ) -> Result<()> {
        for start in (skip..rows.len()).step_by(BATCH_ROWS) {
            let range = start..rows.len().min(start + BATCH_ROWS);
            self.make_room(range.len())?;
            self.open_transaction()?.rows += range.len();
            self.written = Some((epoch, position(range.end as u64)));
            self.sink.write(&Batch {
                epoch,
                is_first_fill,
                rows,
                range,
            })?;
        }
        Ok(())
    }

    fn complete(&mut self, epoch: u64) -> Result<()> {
        self.open_transaction()?;
        self.written = Some((epoch, Position::Complete));
        self.unsettled = false;
        Ok(())
    }

    fn open_transaction(&mut self) -> Result<&mut Transaction> {
        if self.transaction.is_none() {
            self.sink.begin()?;
        }
        Ok(self.transaction.get_or_insert_with(|| Transaction {
            began: Instant::now(),
            rows: 0,
        }))
    }

    fn make_room(&mut self, rows: usize) -> Result<()> {
        if let (Some(open), Some(limit)) = (&self.transaction, self.sink.limit())
            && (open.rows + rows > limit.rows || open.began.elapsed() > limit.age)
        {
            self.commit_written()?;
        }
        Ok(())
    }

    fn commit_written(&mut self) -> Result<()> {
        if let (Some(_), Some((epoch, position))) = (self.transaction.take(), self.written) {
            let progress = Progress {
                state_id: self.state_id.clone(),
                epoch,
                position,
            };
            self.sink.commit(&progress)?;
            self.committed = Some(progress);
        }
        Ok(())
    }

    fn out_of_order(&self, what: &str, epoch: u64) -> Error {
        Error::fatal(format!(
            "the sink cannot take {what} {epoch}: it stands at {:?}",
            self.written
        ))
    }
}
