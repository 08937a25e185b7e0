use clap::Args;
use graphtide_algorithms::{Collection, Edge, Graph, named};
use graphtide_sinks::{Schema, Value};
use serde::{Deserialize, Serialize};

use super::{Inputs, View, schema, text};
use crate::engine::Publisher;

#[derive(Clone, Debug, PartialEq, Args, Serialize, Deserialize)]
pub struct Edges {}

impl View for Edges {
    fn schema(&self) -> Schema {
        schema(&["src", "dst", "weight"], 2)
    }

    fn takes_negative_weights(&self) -> bool {
        true
    }

    fn build<'scope>(
        &self,
        Inputs { graph, .. }: Inputs<'scope>,
        publisher: &mut Publisher<'scope>,
    ) {
        Self::publish(&graph, graph.edges.clone().consolidate(), publisher);
    }
}

impl Edges {
    /// Publishes edges between the nodes of `graph`. If that is undirected, the lesser id is first.
    pub fn publish<'scope>(
        graph: &Graph<'scope>,
        edges: Collection<'scope, Edge>,
        publisher: &mut Publisher<'scope>,
    ) {
        let rows = named(graph, edges.map(|edge| (edge.dst, (edge.src, edge.weight))));
        let rows = named(graph, rows.map(|(dst, (src, weight))| (src, (dst, weight))));
        let undirected = graph.undirected;
        publisher.rows(rows, move |(src, (dst, weight)), push| {
            let (src, dst) = if undirected && dst < src {
                (dst, src)
            } else {
                (src, dst)
            };
            push(&[text(src), text(dst), Value::Float(weight.0)]);
        });
    }

    pub(super) fn publish_directed<'scope>(
        graph: &Graph<'scope>,
        edges: Collection<'scope, Edge>,
        publisher: &mut Publisher<'scope>,
    ) {
        let directed = Graph {
            undirected: false,
            ..graph.clone()
        };
        Self::publish(&directed, edges, publisher);
    }
}
