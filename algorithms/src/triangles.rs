//! Triangle counts and local clustering coefficients.

use serde::{Deserialize, Serialize};

use crate::operators::{Accumulator, Directions, Local, Lookup, Neighborhoods, NodeSet, Operator};
use crate::{Collection, Figure, Graph, Node, Real};

/// The triangles at one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Triangles {
    /// How many the node is a corner of.
    pub count: u64,
    /// The share of its pairs of neighbours that are joined; 0 if it has no pair.
    pub coefficient: Real,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    exists: bool,
    sixths: i64,
    published: Option<Triangles>,
}

/// Each node's triangles, exactly, and the figure `triangles`, which counts each once.
///
/// Direction, weights, parallel edges and self-loops play no part. No wedge is stored, and a changed
/// edge costs the degrees of its ends.
pub fn triangles<'scope>(
    graph: &Graph<'scope>,
) -> (
    Collection<'scope, (Node, Triangles)>,
    Collection<'scope, Figure>,
) {
    let mut operator = Operator::new(graph.edges.scope(), "Triangles");
    let mut neighbors =
        Neighborhoods::new(&mut operator, &graph.edges, Directions::BothWithoutLoops);
    let nodes = operator.nodes(&graph.nodes);
    let (output, rows) = operator.output();
    let (mut report, figures) = operator.report();
    let peers = operator.peers();
    let mut lookup = Lookup::new(peers.clone());
    let mut shares = Accumulator::default();
    let mut tallies = Local::new(peers.partition(), Tally::default());
    let mut touched = NodeSet::new(peers.partition());
    let mut own_sixths = 0;

    operator.run(async move |_| {
        neighbors.advance().await;
        for (gained, sign) in [(false, -1), (true, 1)] {
            let add = |corner, share| shares.add(corner, sign * share);
            neighbors.changed_triangles(gained, &mut lookup, add).await;
        }
        let mut outbox = peers.outbox();
        shares.drain(|node, sixths| outbox.send(node, (node, sixths)));
        for (node, sixths) in peers.route(outbox).await {
            tallies[node].sixths += sixths;
            own_sixths += sixths;
            touched.insert(node);
        }
        for (node, diff) in nodes.net() {
            tallies[node].exists = diff > 0;
            touched.insert(node);
        }
        touched.extend(neighbors.changed().iter().copied());
        for node in touched.take() {
            let (tally, degree) = (&mut tallies[node], neighbors.degree(node));
            let count = (tally.sixths / 6) as u64;
            let pairs = degree * degree.saturating_sub(1) / 2;
            let coefficient = (count as f64 / pairs.max(1) as f64).into();
            let new = tally.exists.then_some(Triangles { count, coefficient });
            let old = std::mem::replace(&mut tally.published, new);
            output.replace(old.map(|row| (node, row)), new.map(|row| (node, row)));
        }
        let sixths: i64 = peers.share(own_sixths).await.into_iter().sum();
        report.set("triangles", (sixths / 18) as f64);
    });
    (rows, figures)
}
