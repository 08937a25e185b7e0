//! Starts the workers of this process.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use timely::WorkerConfig;
use timely::communication::WorkerGuards;

use super::Engine;
use crate::blueprint::Blueprint;
use crate::cluster::{Network, supervisor};
use crate::failure::{Failure, Result};

/// Runs process 0: `drive` feeds the engine on worker 0's thread.
///
/// After a failure the workers are left as they are, and the caller must exit.
pub fn lead<T: Send + 'static>(
    network: Network,
    blueprint: Blueprint,
    drive: impl FnOnce(&mut Engine) -> Result<T> + Send + 'static,
) -> Result<T> {
    let shuts_down = network.has_peers() && !supervisor::is_streaming();
    let (sender, outcome) = mpsc::channel();
    let drive = Mutex::new(Some(drive));
    let workers = start(network, blueprint, move |engine| {
        let drive = drive
            .lock()
            .expect("only worker 0 locks it")
            .take()
            .expect("one worker 0");
        let outcome = drive(engine);
        let failed = outcome.is_err();
        sender.send(outcome).expect("the main thread waits");
        // Closing the inputs would compute a half-read epoch, or free memory just before the exit.
        if failed || !shuts_down {
            loop {
                std::thread::park();
            }
        }
    })?;
    let outcome = outcome.recv().expect("a panic ends the process");
    if shuts_down && outcome.is_ok() {
        drop(workers);
    } else {
        std::mem::forget(workers);
    }
    outcome
}

/// Runs any other process, until process 0 ends the dataflow.
pub fn follow(network: Network, blueprint: Blueprint) -> Result<()> {
    start(network, blueprint, |_| {}).map(drop)
}

fn start(
    network: Network,
    blueprint: Blueprint,
    on_worker_0: impl Fn(&mut Engine) + Send + Sync + 'static,
) -> Result<WorkerGuards<()>> {
    // Waking a parked thread costs more than a short round, but spinning needs a core to spare.
    let spin = Duration::from_micros(if network.has_cores_to_spin() { 60 } else { 0 });
    let (allocators, guard) = network.allocators()?;
    let workers = timely::execute::execute_from(
        allocators,
        guard,
        WorkerConfig::default().idle_spin(spin),
        move |worker| {
            let index = worker.index();
            let mut engine = Engine::new(worker, &blueprint);
            if index == 0 {
                on_worker_0(&mut engine);
            }
        },
    );
    workers.map_err(|cause| Failure::Run(format!("cannot start the workers: {cause}")))
}
