//! A view's changes as server-sent events.
//!
//! Each client reads the shared history at its own pace. Nothing is queued for it, so one that is
//! too slow finds its place gone, and is told so.

use std::convert::Infallible;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use graphtide_sinks::Schema;
use serde_json::json;

use super::request::Asked;
use super::{Refusal, object};
use crate::http::Shared;
use crate::http::store::Entry;

const ROWS_IN_EVENT: usize = 1000;

struct Follower {
    shared: Arc<Shared>,
    view: usize,
    schema: Schema,
    next_epoch: u64,
    /// The epoch that is being sent, and how many of its rows have been.
    sending: Option<(Entry, usize)>,
}

pub async fn follow(headers: HeaderMap, asked: Asked) -> Result<impl IntoResponse, Refusal> {
    asked.allow(&["after"])?;
    let (view, latest) = (asked.view()?, asked.snapshot.epoch);
    let resumed = headers.get("last-event-id").map(|id| {
        let epoch = id.to_str().ok().and_then(|id| id.parse().ok());
        epoch
            .ok_or_else(|| Refusal::wrong(format!("Last-Event-ID is {id:?}, but must be an epoch")))
    });
    let after = resumed
        .transpose()?
        .or(asked.number("after", 0..=u64::MAX)?)
        .unwrap_or(latest);
    if after > latest {
        let message = format!(
            "epoch {after} is not of this run, whose latest is {latest}; read the view afresh"
        );
        return Err(Refusal(StatusCode::GONE, message));
    }
    let follower = Follower {
        schema: asked.snapshot.views[view].schema().clone(),
        shared: asked.shared,
        view,
        next_epoch: after + 1,
        sending: None,
    };
    follower
        .waiting()
        .map_err(|message| Refusal(StatusCode::GONE, message))?;
    let start = Event::default().event("start").id(after.to_string());
    let start = start.data(json!({ "epoch": after }).to_string());
    let events =
        futures_util::stream::unfold((Some(start), Some(follower)), async |(start, follower)| {
            let mut follower = follower?;
            let (event, follower) = match start {
                Some(start) => (start, Some(follower)),
                None => match follower.next().await {
                    Ok(event) => (event, Some(follower)),
                    Err(message) => (
                        Event::default()
                            .event("gap")
                            .data(json!({ "error": message }).to_string()),
                        None,
                    ),
                },
            };
            Some((Ok::<_, Infallible>(event), (None, follower)))
        });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

impl Follower {
    /// The next epoch with changes, if there has been one.
    fn waiting(&self) -> Result<Option<Entry>, String> {
        let history = &self.shared.recent().histories[self.view];
        if self.next_epoch < history.first_epoch {
            return Err(format!(
                "the changes of epoch {} are no longer kept, only those from {} on; read the view afresh",
                self.next_epoch, history.first_epoch
            ));
        }
        Ok(history.first_from(self.next_epoch))
    }

    async fn next(&mut self) -> Result<Event, String> {
        // A long backlog must not keep other requests waiting.
        tokio::task::yield_now().await;
        let mut commits = self.shared.snapshot.subscribe();
        let ((epoch, rows), sent) = loop {
            if let Some(sending) = self.sending.take() {
                break sending;
            }
            match self.waiting()? {
                Some(entry) => break (entry, 0),
                None => commits.changed().await.expect("the sender is shared"),
            }
        };
        let end = rows.len().min(sent + ROWS_IN_EVENT);
        let changes = (sent..end).map(|at| {
            let mut change = object(&self.schema, rows.row(at));
            change.insert("diff".into(), rows.row(at).diff().into());
            change
        });
        let is_complete = end == rows.len();
        let data =
            json!({ "epoch": epoch, "rows": changes.collect::<Vec<_>>(), "complete": is_complete });
        let event = Event::default().data(data.to_string());
        if is_complete {
            self.next_epoch = epoch + 1;
            Ok(event.id(epoch.to_string()))
        } else {
            self.sending = Some(((epoch, rows), end));
            Ok(event)
        }
    }
}
