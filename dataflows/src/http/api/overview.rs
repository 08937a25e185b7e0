//! What is running, and how it is doing.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde_json::json;

use super::Answer;
use super::request::Asked;
use crate::http::store::Activity;
use crate::http::{Shared, metrics};

pub async fn health(asked: Asked) -> Answer {
    Ok(Json(
        json!({ "status": "ok", "epoch": asked.snapshot.epoch }),
    ))
}

pub async fn metrics(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    (
        [(CONTENT_TYPE, prometheus::TEXT_FORMAT)],
        metrics::render(&shared),
    )
}

pub async fn views(asked: Asked) -> Answer {
    let plans = asked.shared.blueprint.views.iter();
    let views = plans.zip(&asked.snapshot.views).map(|(plan, view)| {
        let names: Vec<_> = view.schema().columns.iter().map(|column| &column.name).collect();
        let clusters = view.clusters.as_ref();
        json!({
            "name": plan.name,
            "algorithm": json!(plan.algorithm)["algorithm"],
            "columns": names,
            "key": names[..view.schema().key],
            "cluster": clusters.map(|clusters| names[clusters.column]),
            "score": view.schema().score.map(|score| names[score]),
            "levels": clusters.filter(|clusters| clusters.has_levels()).map(|clusters| clusters.levels().collect::<Vec<_>>()),
            "rows": view.rows.len(),
            "nodes": view.report.nodes,
            "edges": view.report.edges,
            "millis": view.report.elapsed.as_secs_f64() * 1e3,
            "figures": view.report.figures,
        })
    });
    Ok(Json(
        json!({ "epoch": asked.snapshot.epoch, "views": views.collect::<Vec<_>>() }),
    ))
}

pub async fn events(asked: Asked) -> Answer {
    let view = asked.view()?;
    asked.snapshot.views[view]
        .schema()
        .cluster
        .ok_or_else(|| asked.lacks("clusters"))?;
    let (epoch, events) = {
        let recent = asked.shared.recent();
        let epoch = asked
            .shared
            .snapshot
            .borrow()
            .as_ref()
            .map(|snapshot| snapshot.epoch);
        (
            epoch,
            recent.activity.events[view]
                .iter()
                .rev()
                .cloned()
                .collect::<Vec<_>>(),
        )
    };
    Ok(Json(json!({ "epoch": epoch, "events": events })))
}

pub async fn status(asked: Asked) -> Answer {
    let (figures, epoch) = (asked.shared.status.figures().clone(), asked.snapshot.epoch);
    let (started, seconds) = {
        let activity = &asked.shared.recent().activity;
        (activity.started, activity.seconds.clone())
    };
    let sources = figures.sources.iter().map(|(name, source)| {
        json!({ "name": name, "records": source.records, "rejected": source.rejected, "lag": source.lag })
    });
    let sinks = metrics::sinks(&figures, Some(epoch))
        .map(|(name, lag, up)| json!({ "name": name, "lag": lag, "up": up }));
    Ok(Json(json!({
        "epoch": epoch,
        "started": started,
        "now": Activity::now(),
        "memory": metrics::resident_bytes(),
        "sources": sources.collect::<Vec<_>>(),
        "sinks": sinks.collect::<Vec<_>>(),
        "seconds": seconds,
    })))
}
