//! The rows and clusters of one view.

use axum::Json;
use graphtide_sinks::{Kind, Row, Value};
use serde_json::json;

use super::request::Asked;
use super::{Answer, Refusal, object};
use crate::http::store::{Clusters, View, column, float, text};

const DEFAULT_ROWS: usize = 100;
const MOST_ROWS: usize = 10_000;

fn limit(asked: &Asked) -> Result<usize, Refusal> {
    Ok(asked
        .number("limit", 1..=MOST_ROWS)?
        .unwrap_or(DEFAULT_ROWS))
}

/// The first `limit` items, and the last of them if more follow.
fn first<T: Copy>(mut items: impl Iterator<Item = T>, limit: usize) -> (Vec<T>, Option<T>) {
    let taken: Vec<_> = items.by_ref().take(limit).collect();
    let last = items.next().and(taken.last().copied());
    (taken, last)
}

fn objects(view: &View, rows: Vec<Row<'_>>) -> serde_json::Value {
    rows.into_iter()
        .map(|row| object(view.schema(), row))
        .collect()
}

pub async fn node(asked: Asked) -> Answer {
    asked.allow(&["id"])?;
    let (view, ids) = (&asked.snapshot.views[asked.view()?], asked.ids());
    let rows = ids
        .iter()
        .flat_map(|id| view.rows.with_prefix(&[Value::Text(id)]));
    let (mut rows, last) = first(rows, MOST_ROWS);
    let schema = view.schema();
    // Rows that differ by a level or a hop stay in that order; nodes and labels are ranked.
    let is_ranked = schema.columns[..schema.key]
        .iter()
        .all(|column| column.kind == Kind::Text);
    if let Some(score) = schema.score.filter(|_| is_ranked) {
        for of_node in rows.chunk_by_mut(|a, b| text(*a, 0) == text(*b, 0)) {
            of_node.sort_by(|a, b| float(*b, score).total_cmp(&float(*a, score)));
        }
    }
    Ok(Json(json!({
        "epoch": asked.snapshot.epoch,
        "rows": objects(view, rows),
        "truncated": last.is_some(),
    })))
}

/// The rows in order, for whole nodes.
pub async fn page(asked: Asked) -> Answer {
    asked.allow(&["from", "limit"])?;
    let view = &asked.snapshot.views[asked.view()?];
    let mut rest = view
        .rows
        .scan(asked.text("from").map(Value::Text).as_slice(), 0)
        .peekable();
    let mut rows: Vec<_> = rest.by_ref().take(limit(&asked)?).collect();
    let last = rows.last().map(|row| text(*row, 0));
    rows.extend(std::iter::from_fn(|| {
        rest.next_if(|row| Some(text(*row, 0)) == last)
    }));
    Ok(Json(json!({
        "epoch": asked.snapshot.epoch,
        "rows": objects(view, rows),
        "next": rest.next().map(|row| text(row, 0)),
    })))
}

pub async fn top(asked: Asked) -> Answer {
    asked.allow(&["label", "limit"])?;
    let (view, label) = (&asked.snapshot.views[asked.view()?], asked.text("label"));
    if label.is_some() && column(view.schema(), "label").is_none() {
        return Err(asked.lacks("labels"));
    }
    let rows = view.top(label).ok_or_else(|| asked.lacks("scores"))?;
    let rows = rows.take(limit(&asked)?).collect();
    Ok(Json(
        json!({ "epoch": asked.snapshot.epoch, "rows": objects(view, rows) }),
    ))
}

/// The view's clusters, and the level that was asked for or else the highest.
fn clusters_and_level(asked: &Asked) -> Result<(&Clusters, i64), Refusal> {
    let clusters = asked.snapshot.views[asked.view()?].clusters.as_ref();
    let clusters = clusters.ok_or_else(|| asked.lacks("clusters"))?;
    if !clusters.has_levels() {
        return asked
            .text("level")
            .map_or(Ok((clusters, 0)), |_| Err(asked.lacks("levels")));
    }
    let highest = clusters.levels().next_back();
    let level = asked.number("level", 1..=highest.unwrap_or(i64::MAX))?;
    Ok((clusters, level.or(highest).unwrap_or(1)))
}

pub async fn clusters(asked: Asked) -> Answer {
    asked.allow(&["after", "level", "limit"])?;
    let (clusters, level) = clusters_and_level(&asked)?;
    let after = asked.text("after").map(|after| {
        let parsed = after
            .split_once(':')
            .and_then(|(size, id)| Some((size.parse().ok()?, id)));
        parsed.ok_or_else(|| {
            Refusal::wrong(format!(
                "after is {after:?}, but must be the \"next\" of an earlier answer"
            ))
        })
    });
    let (listed, last) = first(clusters.largest(level, after.transpose()?), limit(&asked)?);
    let listed = listed
        .iter()
        .map(|(id, size)| json!({ "id": id, "size": size }));
    let sizes = clusters
        .histogram(level)
        .map(|(size, count)| json!({ "size": size, "count": count }));
    Ok(Json(json!({
        "epoch": asked.snapshot.epoch,
        "level": clusters.has_levels().then_some(level),
        "count": clusters.histogram(level).map(|(_, count)| count).sum::<i64>(),
        "clusters": listed.collect::<Vec<_>>(),
        "next": last.map(|(id, size)| format!("{size}:{id}")),
        "sizes": sizes.collect::<Vec<_>>(),
    })))
}

pub async fn members(asked: Asked) -> Answer {
    asked.allow(&["after", "id", "level", "limit"])?;
    let ((clusters, level), id) = (clusters_and_level(&asked)?, asked.ids()[0]);
    let size = clusters.size((level, id));
    if size == 0 {
        let place = if clusters.has_levels() {
            format!(" at level {level}")
        } else {
            String::new()
        };
        return Err(asked.lacks(&format!(
            "cluster {id:?}{place} in epoch {}",
            asked.snapshot.epoch
        )));
    }
    let (members, last) = first(
        clusters.members((level, id), asked.text("after")),
        limit(&asked)?,
    );
    Ok(Json(json!({
        "epoch": asked.snapshot.epoch,
        "id": id,
        "level": clusters.has_levels().then_some(level),
        "size": size,
        "members": members,
        "next": last,
    })))
}
