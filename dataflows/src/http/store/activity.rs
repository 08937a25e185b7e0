//! What has happened lately: work by the second, and merges and splits.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::clusters::Event;

const SECONDS_KEPT: u64 = 300;
const EVENTS_KEPT: usize = 50;

pub struct Activity {
    /// The Unix second in which the first epoch was committed.
    pub started: u64,
    /// The seconds in which an epoch was committed.
    pub seconds: VecDeque<Second>,
    /// For each view, oldest first.
    pub events: Vec<VecDeque<DatedEvent>>,
}

#[derive(Clone, Default, Serialize)]
pub struct Second {
    time: u64,
    epochs: u64,
    records: usize,
    rows_changed: usize,
    total_millis: f64,
    longest_millis: f64,
}

#[derive(Clone, Serialize)]
pub struct DatedEvent {
    epoch: u64,
    time: u64,
    #[serde(flatten)]
    event: Event,
}

impl Activity {
    pub fn new(views: usize) -> Self {
        Self {
            started: 0,
            seconds: VecDeque::new(),
            events: vec![VecDeque::new(); views],
        }
    }

    /// In Unix seconds.
    pub fn now() -> u64 {
        SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_secs()
    }

    pub fn count_epoch(&mut self, records: usize, rows_changed: usize, elapsed: Duration) {
        let (time, millis) = (Self::now(), elapsed.as_secs_f64() * 1e3);
        if self.seconds.back().is_none_or(|last| last.time < time) {
            if self.seconds.is_empty() {
                self.started = time;
            }
            self.seconds
                .retain(|second| second.time + SECONDS_KEPT > time);
            self.seconds.push_back(Second {
                time,
                ..Second::default()
            });
        }
        let second = self.seconds.back_mut().expect("this second is there");
        second.epochs += 1;
        second.records += records;
        second.rows_changed += rows_changed;
        second.total_millis += millis;
        second.longest_millis = second.longest_millis.max(millis);
    }

    /// Notes an epoch's events, which come largest first.
    pub fn note(&mut self, view: usize, epoch: u64, events: Vec<Event>) {
        let (kept, time) = (&mut self.events[view], Self::now());
        kept.extend(
            events
                .into_iter()
                .rev()
                .map(|event| DatedEvent { epoch, time, event }),
        );
        kept.drain(..kept.len().saturating_sub(EVENTS_KEPT));
    }
}
