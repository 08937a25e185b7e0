//! Weakly connected components.

use crate::operators::contract::{Connectivity, Published};
use crate::operators::{Directions, Operator};
use crate::{Collection, Graph, Node};

/// Each node with its weakly connected component, exactly. Weights play no part.
///
/// A component is identified by an arbitrary member; [`cluster_ids`](crate::cluster_ids()) gives
/// it an id that is fit to publish. Work follows the change and the number of nodes that change
/// component, not the graph's size or diameter.
pub fn components<'scope>(graph: &Graph<'scope>) -> Collection<'scope, (Node, Node)> {
    let mut operator = Operator::new(graph.edges.scope(), "Components");
    let links = operator.counted_links(&graph.edges, Directions::BothWithoutLoops);
    let nodes = operator.nodes(&graph.nodes);
    let (output, components) = operator.output();
    let pause = operator.pause();
    let mut published = Published::new(operator.peers().partition());
    let mut connectivity = Connectivity::new(operator.peers());
    operator.run(async move |_| {
        let moved = connectivity.update(links.take()).await;
        let give = |node, component, diff| output.give((node, component), diff);
        let component = |node| connectivity.component(node);
        for () in published.update(&nodes.net(), moved, component, give) {
            if output.is_crowded() {
                pause.take().await;
            }
        }
    });
    components
}
