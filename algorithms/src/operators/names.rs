//! The names of nodes, stored once on each worker and shared by every operator that reads them.

use std::ops::Index;
use std::rc::Rc;

use differential_dataflow::consolidation::consolidate;

use super::{Input, Operator, Partition, prefetch};
use crate::{Collection, Graph, Name, Node};

const CHUNK: usize = 128;

/// The names of one worker's nodes. A clone is a cheap snapshot: it shares chunks with the
/// original until they are written to, so operators may stand at different epochs.
#[derive(Clone)]
pub struct NameTable {
    partition: Partition,
    chunks: Rc<Vec<Rc<[Name; CHUNK]>>>,
    blank: Name,
}

impl NameTable {
    /// Every name is empty.
    pub fn new(partition: Partition) -> Self {
        Self {
            partition,
            chunks: Rc::default(),
            blank: Name::default(),
        }
    }

    /// Starts loading a name.
    #[inline]
    pub fn prefetch(&self, node: Node) {
        prefetch(std::slice::from_ref(&self[node]), 0);
    }

    /// The names by slot, with some empty ones at the end.
    pub fn into_names(self) -> Vec<Name> {
        let mut names = Vec::with_capacity(self.chunks.len() * CHUNK);
        for chunk in Rc::unwrap_or_clone(self.chunks) {
            names.extend(Rc::unwrap_or_clone(chunk));
        }
        names
    }

    /// Sets a name, and returns the old one.
    #[inline]
    pub fn replace(&mut self, node: Node, name: Name) -> Name {
        let (slot, chunks) = (self.partition.slot(node), Rc::make_mut(&mut self.chunks));
        while chunks.len() <= slot / CHUNK {
            chunks.push(Rc::new(std::array::from_fn(|_| Name::default())));
        }
        std::mem::replace(
            &mut Rc::make_mut(&mut chunks[slot / CHUNK])[slot % CHUNK],
            name,
        )
    }
}

impl Index<Node> for NameTable {
    type Output = Name;

    #[inline]
    fn index(&self, node: Node) -> &Name {
        let slot = self.partition.slot(node);
        self.chunks
            .get(slot / CHUNK)
            .map_or(&self.blank, |chunk| &chunk[slot % CHUNK])
    }
}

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
    /// Starts loading a name.
    #[inline]
    pub fn prefetch(&self, node: Node) {
        self.table.prefetch(node);
    }

    /// Moves on to the current epoch's names.
    pub fn advance(&mut self) {
        if let Some(table) = self.input.take() {
            self.table = table;
        }
    }
}

impl Index<Node> for Names {
    type Output = Name;

    #[inline]
    fn index(&self, node: Node) -> &Name {
        &self.table[node]
    }
}
