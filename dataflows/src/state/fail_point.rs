//! Named places around each commit where a test can have the process killed.
//!
//! `GRAPHTIDE_FAIL_AT=log-after-sync:3` raises SIGKILL the third time that point is reached.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Point {
    LogBeforeWrite,
    LogBeforeSync,
    LogAfterSync,
    CheckpointBeforeRename,
    CheckpointAfterRename,
    SinkBeforeCommit,
    SinkAfterCommit,
}

/// The chosen point, and how many more times it is to be reached.
static ARMED: LazyLock<Option<(Point, AtomicU64)>> = LazyLock::new(|| {
    let setting = std::env::var("GRAPHTIDE_FAIL_AT").ok()?;
    let (name, times) = setting.split_once(':').unwrap_or((&setting, "1"));
    let armed = Point::from_str(name, false)
        .ok()
        .zip(times.parse().ok().map(AtomicU64::new));
    if armed.is_none() {
        tracing::warn!("GRAPHTIDE_FAIL_AT is {setting:?}, which names no fail point");
    }
    armed
});

pub fn reach(point: Point) {
    if let Some((armed, left)) = &*ARMED
        && *armed == point
        && left.fetch_sub(1, Ordering::Relaxed) == 1
    {
        _ = signal_hook::low_level::raise(signal_hook::consts::SIGKILL);
    }
}
