//! How other threads reach the sequencer.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};

use super::reading::Reading;
use crate::engine::Errand;
use crate::failure::{Failure, Result};

/// Readers wait when this many batches do, which is what slows a fast source.
const WAITING_BATCHES: usize = 8;

pub enum Event {
    Reading(Reading),
    Errand(Errand),
    /// Something in the `Control` has changed.
    Wake,
}

pub struct Control {
    pub events: SyncSender<Event>,
    stopping: AtomicBool,
    failure: OnceLock<Failure>,
}

impl Control {
    pub fn new() -> (Arc<Self>, Receiver<Event>) {
        let (events, receiver) = sync_channel(WAITING_BATCHES);
        (
            Arc::new(Self {
                events,
                stopping: AtomicBool::new(false),
                failure: OnceLock::new(),
            }),
            receiver,
        )
    }

    /// Ends the run after the open epoch.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.wake();
    }

    /// Ends the run without the open epoch. The first failure is the one reported.
    pub fn fail(&self, failure: Failure) {
        _ = self.failure.set(failure);
        self.wake();
    }

    fn wake(&self) {
        // A full queue wakes the sequencer too.
        _ = self.events.try_send(Event::Wake);
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}
