//! Takes committed epochs to the store, on a thread of its own.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use graphtide_sinks::{Rows, Table};

use super::Shared;
use super::store::{Snapshot, View};
use crate::engine::Epoch;
use crate::failure::Result;
use crate::pipeline::{Closed, Observer};

/// The run waits when this many epochs do, so that answers are never further behind.
const WAITING_EPOCHS: usize = 4;

enum News {
    /// The rows that an earlier run left.
    Restored(Vec<Rows>),
    Committed(Epoch),
}

/// The run's end of the server.
pub struct Feed(SyncSender<News>);

impl Feed {
    pub(super) fn start(shared: Arc<Shared>) -> Self {
        let (sender, news) = sync_channel(WAITING_EPOCHS);
        std::thread::spawn(move || keep_current(&shared, news));
        Self(sender)
    }

    pub fn publish(&self, epoch: &Epoch) {
        _ = self.0.send(News::Committed(epoch.clone()));
    }
}

impl Observer for Feed {
    fn restored(&mut self, tables: &mut [Table]) -> Result<()> {
        let rows = tables.iter_mut().map(|table| table.rows().clone());
        _ = self.0.send(News::Restored(rows.collect()));
        Ok(())
    }

    fn committed(&mut self, closed: &Closed) -> Result<()> {
        self.publish(&closed.epoch);
        Ok(())
    }
}

fn keep_current(shared: &Shared, news: Receiver<News>) {
    let plans = shared.blueprint.views.iter();
    let mut views: Vec<_> = plans
        .map(|plan| View::new(plan.algorithm.view().schema()))
        .collect();
    for news in news {
        match news {
            News::Restored(rows) => {
                for (view, rows) in views.iter_mut().zip(rows) {
                    view.apply(&Arc::new(rows));
                }
            }
            News::Committed(epoch) => commit(shared, &mut views, epoch),
        }
    }
}

fn commit(shared: &Shared, views: &mut [View], epoch: Epoch) {
    let changes: Vec<_> = epoch.rows.into_iter().map(Arc::new).collect();
    let events: Vec<_> = views
        .iter_mut()
        .zip(&changes)
        .map(|(view, rows)| view.apply(rows))
        .collect();
    for (index, (view, report)) in views.iter_mut().zip(epoch.views).enumerate() {
        shared
            .timings
            .observe(&shared.blueprint.views[index].name, report.elapsed);
        view.report = report;
    }
    let is_first = shared.snapshot.borrow().is_none();
    let mut recent = shared.recent();
    let rows_changed = changes.iter().map(|rows| rows.len()).sum();
    recent
        .activity
        .count_epoch(epoch.records, rows_changed, epoch.elapsed);
    for (view, (changes, events)) in changes.into_iter().zip(events).enumerate() {
        if is_first {
            recent.histories[view].first_epoch = epoch.number;
        }
        recent.histories[view].push(epoch.number, changes);
        recent.activity.note(view, epoch.number, events);
    }
    // Under the lock, so that no client hears of an epoch before it can ask about it.
    let replaced = shared.snapshot.send_replace(Some(Arc::new(Snapshot {
        epoch: epoch.number,
        views: views.to_vec(),
    })));
    drop((recent, replaced));
}
