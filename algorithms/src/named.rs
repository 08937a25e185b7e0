//! Restores the names of nodes in results.

use timely::ExchangeData;

use crate::operators::Operator;
use crate::{Collection, Graph, Name, Node};

/// Replaces the node in each row by its name: a join with `graph.names`, as an array look-up.
///
/// A row must be retracted no later than its node's name.
pub fn named<'scope, D: ExchangeData + Clone>(
    graph: &Graph<'scope>,
    rows: Collection<'scope, (Node, D)>,
) -> Collection<'scope, (Name, D)> {
    let mut operator = Operator::new(rows.scope(), "Named");
    let rows = operator.batches_by_node(rows, |row| row.0);
    let mut names = operator.names(graph);
    let (output, named) = operator.output();
    let pause = operator.pause();
    operator.run(async move |_| {
        names.advance();
        for ((node, data), diff) in rows.take().into_batches().into_iter().flatten() {
            output.give((names[node].clone(), data), diff as isize);
            if output.is_crowded() {
                pause.take().await;
            }
        }
    });
    named
}
