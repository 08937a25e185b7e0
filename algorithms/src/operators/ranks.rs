//! An order of the nodes that every worker knows, and that does not depend on their numbers.

use super::{Global, Input, Operator, Peers};
use crate::{Graph, Node};

/// The [`rank`](crate::Name::rank) of each node's name.
pub struct Ranks {
    input: Input<Vec<(Node, u64)>>,
    ranks: Global<u64>,
    peers: Peers,
}

impl Ranks {
    pub fn new<'scope>(operator: &mut Operator<'scope>, graph: &Graph<'scope>) -> Self {
        let input = operator.fold(
            graph.names.updates.clone(),
            Vec::new,
            |new, (node, name), diff| {
                if diff > 0 {
                    new.push((node, name.rank()));
                }
            },
        );
        Self {
            input,
            ranks: Global::new(0),
            peers: operator.peers(),
        }
    }

    /// Takes in this epoch's names. All workers call this together.
    pub async fn advance(&mut self) {
        for (node, rank) in self.peers.pool(self.input.take()).await {
            self.ranks[node] = rank;
        }
    }

    #[inline]
    pub fn of(&self, node: Node) -> u64 {
        self.ranks[node]
    }
}
