//! Neighbours and paths, which the workers answer.

use std::time::Duration;

use axum::Json;
use serde_json::json;

use super::request::Asked;
use super::{Answer, Refusal};
use crate::http::explorer::{Ending, Found, MOST_HOPS, MOST_LINKS, Question};

const DEFAULT_NEIGHBORS: usize = 100;
const MOST_NEIGHBORS: usize = 1000;
const MOST_DEPTH: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(30);

/// The first view that has edges and hides none, or else the nearest to that.
fn widest_view(asked: &Asked) -> usize {
    let narrowness = |&view: &usize| {
        let filters = &asked.shared.blueprint.views[view].filters;
        let hides = filters.min_weight.is_some() || filters.max_degree.is_some();
        (asked.snapshot.views[view].report.edges == 0, hides)
    };
    let views = 0..asked.snapshot.views.len();
    views.min_by_key(narrowness).expect("a run has a view")
}

/// The answer from a view's graph, once the epoch that it shows is committed.
async fn ask(asked: &Asked, view: usize, question: Question) -> Result<(u64, Found), Refusal> {
    let answer = async {
        let (epoch, found) = asked.shared.asker.ask(view, question).await?;
        let mut commits = asked.shared.snapshot.subscribe();
        commits
            .wait_for(|latest| latest.as_ref().is_some_and(|latest| latest.epoch >= epoch))
            .await
            .ok()?;
        Some((epoch, found))
    };
    let answer = tokio::time::timeout(PATIENCE, answer).await.ok().flatten();
    let (epoch, found) = answer.ok_or_else(|| {
        Refusal::not_now("the workers are too busy to search the graph; try again")
    })?;
    let missing = |id| Refusal::missing(format!("there is no node {id:?} in epoch {epoch}"));
    Ok((epoch, found.map_err(missing)?))
}

pub async fn neighbors(asked: Asked) -> Answer {
    asked.allow(&["depth", "id", "limit", "view"])?;
    let view = asked.named_view()?.unwrap_or_else(|| widest_view(&asked));
    let question = Question::Around {
        node: asked.ids()[0].into(),
        depth: asked.number("depth", 1..=MOST_DEPTH)?.unwrap_or(1),
        limit: asked
            .number("limit", 1..=MOST_NEIGHBORS)?
            .unwrap_or(DEFAULT_NEIGHBORS),
    };
    let (epoch, found) = ask(&asked, view, question).await?;
    Ok(Json(json!({
        "epoch": epoch,
        "view": asked.shared.blueprint.views[view].name,
        "directed": is_directed(&asked, view),
        "node": found.nodes[0].node,
        "degree": found.nodes[0].degree,
        "neighbors": found.nodes[1..],
        "edges": found.edges,
        "truncated": found.ending == Ending::Limit,
    })))
}

pub async fn path(asked: Asked) -> Answer {
    asked.allow(&["from", "to", "view"])?;
    let components = asked.snapshot.views.iter().position(|view| {
        view.schema()
            .columns
            .iter()
            .any(|column| column.name == "component")
    });
    let view = asked
        .named_view()?
        .or(components)
        .unwrap_or_else(|| widest_view(&asked));
    let question =
        Question::Between([asked.required("from")?.into(), asked.required("to")?.into()]);
    let (epoch, found) = ask(&asked, view, question).await?;
    Ok(Json(json!({
        "epoch": epoch,
        "view": asked.shared.blueprint.views[view].name,
        "directed": is_directed(&asked, view),
        "connected": (found.ending != Ending::Limit).then_some(found.ending == Ending::Done),
        "nodes": found.nodes.iter().map(|visited| &visited.node).collect::<Vec<_>>(),
        "edges": found.edges,
        "limit": { "edges": MOST_LINKS, "hops": MOST_HOPS },
    })))
}

fn is_directed(asked: &Asked, view: usize) -> bool {
    let blueprint = &asked.shared.blueprint;
    let plan = &blueprint.views[view];
    plan.algorithm.view().makes_graph() || !blueprint.tables[plan.table].undirected
}
