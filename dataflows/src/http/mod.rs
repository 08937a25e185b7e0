//! The query API and the dashboard, served by process 0.
//!
//! Committed epochs come in through the [`feed`] and become snapshots in the [`store`]. Questions
//! about edges go the other way, to the [`explorer`] in the dataflow.

mod access;
mod api;
mod dashboard;
pub mod explorer;
mod feed;
mod metrics;
mod store;

use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::sync::{Semaphore, watch};
use tracing::info;

pub use access::{Access, HttpOptions};
pub use feed::Feed;

use crate::blueprint::Blueprint;
use crate::engine::Errand;
use crate::failure::{Attempting, Failure, Result};
use crate::pipeline::Status;
use explorer::Asker;
use metrics::Timings;
use store::{Activity, History, Snapshot};

const THREADS: usize = 2;
/// Further clients wait, so that the run never lacks file descriptors.
const MOST_CONNECTIONS: usize = 512;
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_millis(100);

/// What requests are answered from.
struct Shared {
    blueprint: Blueprint,
    status: Status,
    /// `None` until the first epoch is committed.
    snapshot: watch::Sender<Option<Arc<Snapshot>>>,
    recent: Mutex<Recent>,
    timings: Timings,
    asker: Asker,
}

/// Locked only to copy a bounded part in or out.
struct Recent {
    histories: Vec<History>,
    activity: Activity,
}

impl Shared {
    fn recent(&self) -> MutexGuard<'_, Recent> {
        self.recent.lock().expect("a panic ends the process")
    }
}

/// Starts serving, and has `blueprint` index its edges. `send` takes an errand to worker 0, and
/// may wait until there is room for it.
pub fn serve(
    access: Access,
    blueprint: &mut Blueprint,
    status: Status,
    send: impl Fn(Errand) + Send + 'static,
) -> Result<Feed> {
    let listener = TcpListener::bind(access.address).map_err(|cause| {
        Failure::Run(format!(
            "cannot listen on {}: {cause}\nhint: give --listen another address, or port 0 for any that is free",
            access.address
        ))
    })?;
    let address: SocketAddr = listener.local_addr().attempting("listen")?;
    blueprint.is_explored = true;
    let views = blueprint.views.len();
    let shared = Arc::new(Shared {
        blueprint: blueprint.clone(),
        status,
        snapshot: watch::Sender::new(None),
        recent: Mutex::new(Recent {
            histories: (0..views).map(|_| History::default()).collect(),
            activity: Activity::new(views),
        }),
        timings: Timings::new(),
        asker: Asker::start(send),
    });
    let router = access.guard(api::routes(), dashboard::routes().merge(api::health()));
    let router = router.with_state(shared.clone());

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(THREADS)
        .thread_name("http")
        .enable_all()
        .build()
        .attempting("start the HTTP server")?;
    let listener = listener
        .set_nonblocking(true)
        .and_then(|()| runtime.block_on(async { tokio::net::TcpListener::from_std(listener) }))
        .attempting("listen")?;
    runtime.spawn(accept(listener, router));
    // It serves until the process ends.
    std::mem::forget(runtime);
    info!("the dashboard and the API are at http://{address}/");
    Ok(Feed::start(shared))
}

async fn accept(listener: tokio::net::TcpListener, router: Router) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((socket, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_REFUSAL).await;
            continue;
        };
        _ = socket.set_nodelay(true);
        // With a timer, hyper closes a connection that sends no request for 30 seconds.
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .serve_connection(
                TokioIo::new(socket),
                TowerToHyperService::new(router.clone()),
            );
        tokio::spawn(async move {
            _ = connection.await;
            drop(place);
        });
    }
}
