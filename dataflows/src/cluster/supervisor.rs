//! How a process ends: on a signal, on a failure, or when it loses a peer.
//!
//! Timely cannot go on without a peer, so nothing recovers in place. A pipeline's process replaces
//! itself with a new *generation* of the same command. That keeps its id, so whatever started it
//! can still signal it, and closes every socket, which sends the others the same way.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use tracing::{info, warn};

use super::local;
use crate::failure::{Attempting, Failure, Result};

const GENERATION_VARIABLE: &str = "GRAPHTIDE_GENERATION";
/// Keeps a fault that recurs at once from taking a whole core.
const PAUSE_BETWEEN_GENERATIONS: Duration = Duration::from_millis(200);

struct Supervisor {
    /// The program, if a lost peer is to be waited for.
    restarts: Option<PathBuf>,
    /// How to exit once the peers are gone, if that has been settled.
    fate: Option<Result<()>>,
    children: Vec<Child>,
    on_stop: Option<Box<dyn FnOnce() + Send>>,
}

static SUPERVISOR: Mutex<Supervisor> = Mutex::new(Supervisor {
    restarts: None,
    fate: None,
    children: Vec::new(),
    on_stop: None,
});
static STREAMING: AtomicBool = AtomicBool::new(false);
static SIGNALLED: AtomicBool = AtomicBool::new(false);

fn supervisor() -> MutexGuard<'static, Supervisor> {
    SUPERVISOR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How often this process has started again.
pub fn generation() -> u64 {
    std::env::var(GENERATION_VARIABLE)
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or(0)
}

/// Whether the run ends by leaving, without timely's shutdown.
pub fn is_streaming() -> bool {
    STREAMING.load(Ordering::SeqCst)
}

/// Whether this process has been asked to stop.
pub fn is_signalled() -> bool {
    SIGNALLED.load(Ordering::SeqCst)
}

/// Takes over SIGTERM and SIGINT, which end the process at once until [`on_stop`] says otherwise.
/// If it `restarts`, a lost peer is waited for.
pub fn supervise(restarts: bool) -> Result<()> {
    STREAMING.store(true, Ordering::SeqCst);
    let mut signals =
        signal_hook::iterator::Signals::new([SIGTERM, SIGINT]).attempting("handle signals")?;
    // A signal to the whole group reaches the parent too, which ends its copies in order.
    if local::is_copy() {
        std::mem::forget(signals);
        return Ok(());
    }
    if restarts {
        supervisor().restarts = Some(std::env::current_exe().attempting("find this program")?);
    }
    std::thread::spawn(move || {
        for signal in &mut signals {
            if !SIGNALLED.swap(true, Ordering::SeqCst) {
                info!("stopping");
                let stop = supervisor().on_stop.take();
                stop.unwrap_or(Box::new(|| exit(Ok(()))))();
            } else if signal == SIGINT {
                exit(Err(Failure::Run(
                    "interrupted again, before the epoch was finished".into(),
                )));
            }
        }
    });
    if generation() > 0 {
        std::thread::sleep(PAUSE_BETWEEN_GENERATIONS);
    }
    Ok(())
}

/// Has the first signal call `stop`.
pub fn on_stop(stop: impl FnOnce() + Send + 'static) {
    supervisor().on_stop = Some(Box::new(stop));
}

/// Makes these copies of the program end with this generation.
pub(super) fn adopt(children: Vec<Child>) {
    supervisor().children = children;
}

/// From now on, losing a peer is the end of the run, with this outcome.
pub fn settle(outcome: Result<()>) {
    supervisor().fate.get_or_insert(outcome);
}

/// Deals with a peer that is gone. The first caller decides, and any other waits here for good.
pub fn peer_lost(cause: &str) -> ! {
    let mut supervisor = supervisor();
    let outcome = match (supervisor.fate.take(), supervisor.restarts.take()) {
        _ if local::is_copy() => Ok(()),
        (Some(outcome), _) => outcome,
        (None, Some(_)) if is_signalled() => Ok(()),
        (None, Some(program)) => {
            let next = generation() + 1;
            warn!("{cause}; starting generation {next}, which resumes when all processes are back");
            supervisor.end_children();
            let error = Command::new(program)
                .args(std::env::args_os().skip(1))
                .env(GENERATION_VARIABLE, next.to_string())
                .exec();
            Err(error).attempting("start again")
        }
        (None, None) => Err(Failure::Run(format!("{cause}; its own log may say why"))),
    };
    supervisor.exit(outcome)
}

/// Reports the outcome and ends the process.
pub fn exit(outcome: Result<()>) -> ! {
    supervisor().exit(outcome)
}

impl Supervisor {
    fn end_children(&mut self) {
        self.children.iter_mut().for_each(|child| _ = child.kill());
        self.children
            .drain(..)
            .for_each(|mut child| _ = child.wait());
    }

    fn exit(&mut self, outcome: Result<()>) -> ! {
        if is_streaming() {
            self.end_children();
        }
        _ = std::io::stdout().flush();
        let status = match outcome {
            Ok(()) | Err(Failure::OutputClosed) => 0,
            Err(failure) => {
                _ = writeln!(std::io::stderr(), "error: {failure}");
                failure.exit_status()
            }
        };
        // Exit handlers would tear OpenSSL down under client threads that still use it.
        signal_hook::low_level::exit(status.into())
    }
}

/// A worker that panics would leave the others waiting for ever, so it ends the process. That is
/// also how timely reports a lost peer.
pub fn exit_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let thread = std::thread::current();
        let peer = thread.name().and_then(|name| {
            name.strip_prefix("timely:recv-")
                .or(name.strip_prefix("timely:send-"))
        });
        if let Some(process) = peer {
            peer_lost(&format!("lost the connection to process {process}"));
        }
        report(panic);
        signal_hook::low_level::exit(1);
    }));
}
