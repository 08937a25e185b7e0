//! The crate as its callers see it.

mod contract;
mod dead_letters;
mod durable;
mod files;
mod rows;
mod services;

use graphtide_sinks::{Column, Kind, Rows, Schema, Value};

/// `node,component`, keyed by node.
fn components() -> Schema {
    Schema {
        columns: vec![
            Column::new("node", Kind::Text),
            Column::new("component", Kind::Text),
        ],
        key: 1,
        cluster: Some(1),
        score: None,
    }
}

/// `node,level,score`, keyed by node and level.
fn levels() -> Schema {
    Schema {
        columns: vec![
            Column::new("node", Kind::Text),
            Column::new("level", Kind::Integer),
            Column::new("score", Kind::Float),
        ],
        key: 2,
        cluster: None,
        score: Some(2),
    }
}

/// Changes to [`components`], in the given order.
fn changes(changes: &[(&str, &str, i8)]) -> Rows {
    let mut rows = Rows::new(&components());
    for &(node, component, diff) in changes {
        rows.push(&[Value::Text(node), Value::Text(component)], diff);
    }
    rows
}

/// Rows of [`levels`], in the given order.
fn scores(changes: &[(&str, i64, f64, i8)]) -> Rows {
    let mut rows = Rows::new(&levels());
    for &(node, level, score, diff) in changes {
        rows.push(
            &[
                Value::Text(node),
                Value::Integer(level),
                Value::Float(score),
            ],
            diff,
        );
    }
    rows
}
