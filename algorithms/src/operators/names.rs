//! The names of nodes, stored once on each worker and shared by every operator that reads them.

use std::ops::Deref;

use differential_dataflow::consolidation::consolidate;

use super::{Input, NameTable, Operator};
use crate::{Collection, Graph, Name, Node};

/// A graph's names, as updates and as an index. A node keeps its name for as long as it exists.
#[derive(Clone)]
pub struct NameIndex<'scope> {
    /// Each node with its name.
    pub updates: Collection<'scope, (Node, Name)>,
    /// Each worker's table, in each epoch that adds a name to it. Names that leave in that epoch
    /// are still there, for the sake of their retractions.
    pub snapshots: Collection<'scope, NameTable>,
}

impl<'scope> NameIndex<'scope> {
    /// Indexes a collection of names.
    pub fn new(updates: Collection<'scope, (Node, Name)>) -> Self {
        let mut operator = Operator::new(updates.scope(), "NameIndex");
        let input = operator.by_node(updates.clone(), |named| named.0);
        let (output, snapshots) = operator.output();
        let mut table = NameTable::new(operator.peers().partition());
        operator.run(async move |_| {
            let mut updates = input.take();
            if updates.iter().any(|(_, diff)| *diff < 0) {
                consolidate(&mut updates);
            }
            let departed: Vec<Node> = updates
                .iter()
                .filter(|(_, diff)| *diff < 0)
                .map(|((node, _), _)| *node)
                .collect();
            updates
                .into_iter()
                .filter(|(_, diff)| *diff > 0)
                .for_each(|((node, name), _)| _ = table.replace(node, name));
            output.give(table.clone(), 1);
            departed
                .into_iter()
                .for_each(|node| _ = table.replace(node, Name::default()));
        });
        Self { updates, snapshots }
    }
}

/// One operator's view of the names of its worker's nodes.
pub struct Names {
    input: Input<Option<NameTable>>,
    table: NameTable,
}

impl<'scope> Operator<'scope> {
    /// The names of this worker's nodes, as an input.
    pub fn names(&mut self, graph: &Graph<'scope>) -> Names {
        let input = self.fold(
            graph.names.snapshots.clone(),
            || None,
            |latest, table, _| *latest = Some(table),
        );
        Names {
            input,
            table: NameTable::new(self.peers().partition()),
        }
    }
}

impl Names {
    /// Moves on to the current epoch's names.
    pub fn advance(&mut self) {
        if let Some(table) = self.input.take() {
            self.table = table;
        }
    }
}

impl Deref for Names {
    type Target = NameTable;

    #[inline]
    fn deref(&self) -> &NameTable {
        &self.table
    }
}
