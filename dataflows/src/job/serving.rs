//! `--listen` for a job that ends: it answers between epochs, and afterwards until it is stopped.

use std::sync::mpsc::{Receiver, Sender, channel};

use tracing::info;

use crate::blueprint::Blueprint;
use crate::cluster::supervisor;
use crate::engine::{Engine, Epoch, Errand};
use crate::failure::Result;
use crate::http::{self, Access, Feed};
use crate::pipeline::Status;

pub struct Serving {
    feed: Feed,
    /// `None` asks it to stop.
    errands: Receiver<Option<Errand>>,
    stopper: Sender<Option<Errand>>,
}

impl Serving {
    pub fn start(access: Access, blueprint: &mut Blueprint) -> Result<Self> {
        let (sender, errands) = channel();
        let stopper = sender.clone();
        let send = move |errand| _ = sender.send(Some(errand));
        let feed = http::serve(access, blueprint, Status::default(), send)?;
        Ok(Self {
            feed,
            errands,
            stopper,
        })
    }

    pub fn publish(&self, engine: &mut Engine, epoch: &Epoch) {
        self.feed.publish(epoch);
        if let Ok(Some(errand)) = self.errands.try_recv() {
            errand(engine);
        }
    }

    pub fn until_stopped(self, engine: &mut Engine) -> Result<()> {
        // Ctrl-C ends the other local processes too, and the results are in place.
        supervisor::settle(Ok(()));
        supervisor::on_stop(move || _ = self.stopper.send(None));
        supervisor::supervise(false)?;
        info!("the results are complete; serving them until stopped");
        while let Ok(Some(errand)) = self.errands.recv() {
            errand(engine);
        }
        Ok(())
    }
}
