//! Reads this process's share of each source, on a thread for each.

pub mod remote;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use graphtide_sources::{Batch, Positions, Share, Stream};
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::{Plan, Source, Throttle, Until};
use crate::blueprint::SourceId;
use crate::failure::{Failure, Result};

const POLL: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(1);
/// Closing tells a consumer group how far we came, which is not worth a long wait.
const CLOSING_TIME: Duration = Duration::from_secs(1);

/// A reader's news.
#[derive(Serialize, Deserialize)]
pub struct Reading {
    pub source: SourceId,
    pub process: usize,
    pub batch: Option<Box<Batch>>,
    pub standing: Standing,
    pub lag: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    Behind,
    CaughtUp,
    /// It will give no more.
    Done,
}

/// Takes news to the sequencer, waiting until there is room.
pub type Courier = Arc<dyn Fn(Result<Reading>) + Send + Sync>;

/// The readers of one process, by source.
pub struct Readers(Vec<(Sender<Positions>, JoinHandle<()>)>);

impl Readers {
    pub fn start(plan: &Plan, share: Share, saved: Vec<Positions>, courier: &Courier) -> Self {
        let start = |(id, (source, saved)): (_, (&Source, Positions))| {
            let (sender, committed) = channel();
            let reader = Reader {
                id,
                source: source.clone(),
                share,
                until: plan.until,
                is_patient: plan.is_durable,
                committed,
                courier: courier.clone(),
            };
            let read = move || {
                if let Err(failure) = reader.read(&saved) {
                    (reader.courier)(Err(reader.source.blame(failure)));
                }
            };
            (sender, std::thread::spawn(read))
        };
        Self(
            plan.sources
                .iter()
                .zip(saved)
                .enumerate()
                .map(start)
                .collect(),
        )
    }

    /// Tells a source what has been made durable.
    pub fn acknowledge(&self, source: SourceId, positions: Positions) {
        _ = self.0[source].0.send(positions);
    }

    pub fn close(&mut self) {
        let threads: Vec<_> = self.0.drain(..).map(|(_, thread)| thread).collect();
        let deadline = Instant::now() + CLOSING_TIME;
        while !threads.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

struct Reader {
    id: SourceId,
    source: Source,
    share: Share,
    until: Until,
    is_patient: bool,
    /// Closed when the reader is to stop.
    committed: Receiver<Positions>,
    courier: Courier,
}

impl Reader {
    fn open(&self, saved: &Positions) -> Result<Option<Box<dyn Stream>>> {
        let mut warnings = Throttle::new(Throttle::WARNINGS);
        loop {
            match (self.source.open)(self.share, saved) {
                Err(error) if error.is_transient() && self.is_patient => {
                    warnings.run(|| warn!("source {}: trying again: {error}", self.source.name));
                    std::thread::sleep(RETRY);
                }
                opened => return opened.map_err(Failure::from),
            }
        }
    }

    fn send(&self, batch: Option<Batch>, (standing, lag): (Standing, u64)) {
        (self.courier)(Ok(Reading {
            source: self.id,
            process: self.share.process,
            batch: batch.map(Box::new),
            standing,
            lag,
        }));
    }

    fn read(&self, saved: &Positions) -> Result<()> {
        let Some(mut stream) = self.open(saved)? else {
            self.send(None, (Standing::Done, 0));
            return Ok(());
        };
        let (mut reported, mut patience) = (None, Duration::ZERO);
        while !matches!(reported, Some((Standing::Done, _))) {
            match self.committed.try_recv() {
                Ok(positions) => {
                    stream.committed(&positions);
                    continue;
                }
                Err(TryRecvError::Disconnected) => return Ok(()),
                Err(TryRecvError::Empty) => {}
            }
            let batch = stream.poll(patience)?;
            let standing = match stream.caught_up() {
                _ if stream.ended() => Standing::Done,
                true if self.until == Until::CaughtUp => Standing::Done,
                true => Standing::CaughtUp,
                false => Standing::Behind,
            };
            // A stream may learn that it has caught up only by finding nothing more.
            let may_have_more = standing == Standing::Behind && batch.is_some();
            patience = if may_have_more { Duration::ZERO } else { POLL };
            let now = (standing, stream.lag().unwrap_or(0));
            if reported.replace(now) != Some(now) || batch.is_some() {
                self.send(batch, now);
            }
        }
        self.committed
            .iter()
            .for_each(|positions| stream.committed(&positions));
        Ok(())
    }
}
