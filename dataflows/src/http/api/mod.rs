//! The routes, and what their handlers share.

mod changes;
mod graph;
mod overview;
mod request;
mod views;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use graphtide_sinks::{Row, Schema, Value};
use serde_json::{Map, json};

use super::Shared;

type Answer = Result<Json<serde_json::Value>, Refusal>;

pub(super) fn routes() -> Router<Arc<Shared>> {
    let unknown =
        async || Refusal::missing("there is no such route; /views lists the views".into());
    Router::new()
        .route("/views", get(overview::views))
        .route("/views/{view}/nodes", get(views::page))
        .route("/views/{view}/nodes/{id}", get(views::node))
        .route("/views/{view}/clusters", get(views::clusters))
        .route("/views/{view}/clusters/{id}", get(views::members))
        .route("/views/{view}/top", get(views::top))
        .route("/views/{view}/changes", get(changes::follow))
        .route("/views/{view}/events", get(overview::events))
        .route("/nodes/{id}/neighbors", get(graph::neighbors))
        .route("/path", get(graph::path))
        .route("/status", get(overview::status))
        .route("/metrics", get(overview::metrics))
        .fallback(unknown)
}

pub(super) fn health() -> Router<Arc<Shared>> {
    Router::new().route("/healthz", get(overview::health))
}

/// Why a request gets no answer.
pub struct Refusal(pub StatusCode, pub String);

impl Refusal {
    fn wrong(message: String) -> Self {
        Self(StatusCode::BAD_REQUEST, message)
    }

    fn missing(message: String) -> Self {
        Self(StatusCode::NOT_FOUND, message)
    }

    fn not_now(message: &str) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, message.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

/// A row with its columns' names.
fn object(schema: &Schema, row: Row<'_>) -> Map<String, serde_json::Value> {
    let values = row.values().map(|value| match value {
        Value::Text(text) => text.into(),
        Value::Integer(number) => number.into(),
        Value::Float(number) => number.into(),
    });
    schema
        .columns
        .iter()
        .map(|column| column.name.clone())
        .zip(values)
        .collect()
}
