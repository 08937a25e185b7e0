//! Four algorithms in one dataflow, combined with stock differential operators.
//!
//! It follows a few accounts through three epochs, and prints each fact as it starts (+) or stops
//! (-) being true. Run it with `cargo run -p graphtide-examples --bin watchlist`.

use std::sync::{Arc, Mutex};

use differential_dataflow::input::Input;
use graphtide_algorithms::{
    Collection, Edge, Graph, Labelled, Labels, Node, PageRank, Ppr, components, labels, pagerank,
    ppr,
};

/// What the algorithms say about a graph with some `flagged` accounts.
fn facts<'scope>(
    graph: &Graph<'scope>,
    flagged: Collection<'scope, Node>,
) -> Collection<'scope, String> {
    let rings = components(graph);
    let flagged_rings = rings
        .clone()
        .semijoin(flagged.clone())
        .map(|(_, ring)| ring)
        .distinct();
    let linked = rings
        .map(|(account, ring)| (ring, account))
        .semijoin(flagged_rings);
    let linked = linked.map(|(_, account)| format!("{account} is linked to a flagged account"));

    let central = pagerank(graph, &PageRank::default()).filter(|(_, score)| score.0 > 1.2);
    let central = central.map(|(account, _)| format!("{account} is central"));

    let seeds = flagged.clone().map(|node| Labelled {
        node,
        label: "fraud".into(),
        score: 1.0.into(),
    });
    let risky =
        labels(graph, seeds, &Labels::default()).filter(|row| (0.7..1.0).contains(&row.score.0));
    let risky = risky.map(|row| format!("{} is at risk", row.node));

    let (near, _) = ppr(
        graph,
        flagged,
        &Ppr {
            top: 1,
            exclude_neighbors: true,
            ..Ppr::default()
        },
    );
    let near = near.map(|row| format!("{} is the nearest stranger to {}", row.node, row.source));

    linked.concatenate([central, risky, near]).consolidate()
}

/// Each fact that changes, with its epoch and sign, in order.
fn run(workers: usize) -> Vec<String> {
    let changes = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&changes);
    timely::execute(timely::Config::process(workers), move |worker| {
        let sink = Arc::clone(&sink);
        let (mut edges, mut flagged) = worker.dataflow(|scope| {
            let ((edge_input, edges), (flag_input, flagged)) =
                (scope.new_collection(), scope.new_collection());
            facts(&Graph::new(edges).undirected(), flagged).inspect(move |(fact, epoch, diff)| {
                sink.lock().unwrap().push(format!(
                    "epoch {epoch} {} {fact}",
                    if *diff > 0 { '+' } else { '-' }
                ));
            });
            (edge_input, flag_input)
        });
        if worker.index() == 0 {
            [(1, 2), (2, 3), (4, 5)]
                .into_iter()
                .for_each(|(src, dst)| edges.insert(Edge::new(src, dst, 1.0)));
            flagged.insert(1);
            edges.update_at(Edge::new(3, 4, 1.0), 1, 1);
            flagged.update_at(1, 2, -1);
        }
    })
    .expect("the workers start");
    let mut changes = changes.lock().unwrap().clone();
    changes.sort();
    changes
}

fn main() {
    println!("{}", run(2).join("\n"));
}

#[test]
fn a_new_edge_links_more_accounts_until_the_flag_is_lifted() {
    let changes = run(2);
    for fact in [
        "epoch 0 + 2 is central",
        "epoch 0 + 2 is at risk",
        "epoch 0 + 3 is the nearest stranger to 1",
        "epoch 1 + 5 is linked to a flagged account",
        "epoch 2 - 5 is linked to a flagged account",
    ] {
        assert!(
            changes.iter().any(|change| change == fact),
            "{fact} is missing from {changes:#?}"
        );
    }
    assert_eq!(changes, run(1));
}
