//! Carries decoded batches from the other processes to process 0, and its orders back.
//!
//! Process 0 takes a batch off the connection only when the sequencer has room for it, so TCP's
//! own acknowledgements bound what is in flight. A broken connection is left to the heartbeats.

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use graphtide_sources::{Positions, Share};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracing::info;

use super::{Courier, Readers, Reading};
use crate::blueprint::SourceId;
use crate::cluster::supervisor;
use crate::failure::{Attempting, Failure, Result};
use crate::pipeline::Plan;
use crate::pipeline::control::Control;

const FAREWELL_TIME: Duration = Duration::from_secs(3);
/// How long a process that is asked to stop waits for process 0 to finish the epoch.
const LEAVING_TIME: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
enum Order {
    /// Read each source from here.
    Start(Vec<Positions>),
    Committed(SourceId, Positions),
    /// The run is over for good, with this outcome.
    End(Result<()>),
}

#[derive(Serialize, Deserialize)]
enum Report {
    Reading(Result<Reading>),
    /// The sender has been asked to stop.
    Leaving,
    /// The answer to `Order::End`.
    Farewell,
}

#[derive(Clone)]
struct Outbound(Arc<Mutex<TcpStream>>);

impl Outbound {
    fn send(&self, message: &impl Serialize) {
        let bytes = bincode::serialize(message).expect("messages are plain data");
        _ = self
            .0
            .lock()
            .expect("a panic ends the process")
            .write_all(&bytes);
    }
}

fn split<M: DeserializeOwned>(socket: TcpStream) -> Result<(Outbound, impl Iterator<Item = M>)> {
    let mut inbound = BufReader::with_capacity(
        1 << 16,
        socket.try_clone().attempting("share a connection")?,
    );
    let messages = std::iter::from_fn(move || bincode::deserialize_from(&mut inbound).ok());
    Ok((Outbound(Arc::new(Mutex::new(socket))), messages))
}

/// The other processes, as process 0 sees them.
pub struct Followers {
    links: Vec<Outbound>,
    farewells: Receiver<()>,
}

impl Followers {
    pub fn start(
        feeds: Vec<TcpStream>,
        saved: &[Positions],
        courier: &Courier,
        control: &Arc<Control>,
    ) -> Result<Self> {
        let (farewell, farewells) = channel();
        let mut links = Vec::new();
        for (process, socket) in (1..).zip(feeds) {
            let (link, reports) = split(socket)?;
            link.send(&Order::Start(saved.to_vec()));
            links.push(link);
            let (courier, control, farewell) = (courier.clone(), control.clone(), farewell.clone());
            std::thread::spawn(move || {
                reports.for_each(|report| match report {
                    Report::Reading(news) => courier(news),
                    Report::Leaving => {
                        info!("process {process} is stopping");
                        control.stop();
                    }
                    Report::Farewell => _ = farewell.send(()),
                });
            });
        }
        Ok(Self { links, farewells })
    }

    pub fn acknowledge(&self, source: SourceId, positions: &Positions) {
        self.links
            .iter()
            .for_each(|link| link.send(&Order::Committed(source, positions.clone())));
    }

    /// Tells everyone not to wait for this process once it is gone.
    pub fn dismiss(&self, outcome: &Result<()>) {
        let outcome = match outcome {
            Ok(()) | Err(Failure::OutputClosed) => Ok(()),
            Err(failure) => Err(failure.clone().within("process 0 failed")),
        };
        self.links
            .iter()
            .for_each(|link| link.send(&Order::End(outcome.clone())));
        self.links
            .iter()
            .for_each(|_| _ = self.farewells.recv_timeout(FAREWELL_TIME));
    }
}

/// Reads this process's share for process 0, in the background.
pub fn serve(plan: Plan, share: Share, feed: TcpStream) -> Result<()> {
    let (link, orders) = split(feed)?;
    let (leaving, reporting) = (link.clone(), link.clone());
    supervisor::on_stop(move || {
        std::thread::spawn(move || leaving.send(&Report::Leaving));
        std::thread::spawn(|| {
            std::thread::sleep(LEAVING_TIME);
            supervisor::exit(Ok(()))
        });
    });
    let courier: Courier = Arc::new(move |news| {
        if let Err(failure) = &news {
            supervisor::settle(Err(failure.clone()));
        }
        reporting.send(&Report::Reading(news));
    });
    std::thread::spawn(move || {
        let mut readers = Readers(Vec::new());
        orders.for_each(|order| match order {
            Order::Start(saved) => readers = Readers::start(&plan, share, saved, &courier),
            Order::Committed(source, positions) => readers.acknowledge(source, positions),
            Order::End(outcome) => {
                supervisor::settle(outcome);
                readers.close();
                link.send(&Report::Farewell);
            }
        });
    });
    Ok(())
}
