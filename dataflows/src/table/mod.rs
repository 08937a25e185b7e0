//! The edge table: records with text ids in, a collection of edges between numbers out.
//!
//! Worker 0 deals batches to the workers in source order. Each asks the ids' owners for their
//! numbers and sends each record to the owner of its pair or key. A round's messages are read in
//! the order of their senders, so records about one edge apply in source order on any number of
//! workers. Only the net change leaves the table, when the epoch ends.

mod backlog;
mod dictionary;
mod dump;
mod expiry;
mod filters;
mod keys;
mod nodes;
mod pairs;
mod plain;
mod shard;
pub mod weight_code;
mod words;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use graphtide_algorithms::operators::Operator;
use graphtide_algorithms::{Collection, Graph, Name, NameIndex, Node};
use graphtide_sources::Records;
use serde::{Deserialize, Serialize};

pub use dump::Dumped;
pub use filters::filtered;
pub use nodes::Census;

use crate::blueprint::{SourceId, TableSettings};
use crate::views::{Payload, Restored};
use shard::{Outputs, Shard};

/// One worker's work for a round.
#[derive(Clone, Serialize, Deserialize)]
pub enum Batch {
    Edges(SourceId, Records),
    /// Net changes to the anchors of one view.
    Anchors(usize, Vec<(Name, Payload, isize)>),
    /// Stored rows of one view.
    Restored(usize, Vec<(Name, Restored)>),
    /// A request for the table's contents. Every worker must get it in the same round.
    Dump,
}

/// At most one batch for each worker, in source order.
#[derive(Clone)]
pub struct Round {
    pub batches: Vec<Batch>,
    /// The greatest event time so far, these batches included.
    pub latest: Option<i64>,
}

/// What worker 0 knows of the table's progress.
#[derive(Default)]
pub struct Gauge {
    pub rounds_done: Cell<usize>,
    /// As of the last complete epoch.
    pub census: RefCell<Census>,
    /// The next part of a dump, which waits until this is taken.
    pub dumped: RefCell<Vec<Dumped>>,
}

pub struct Table<'scope> {
    pub graph: Graph<'scope>,
    /// For each view of the run, the nodes that it is anchored to. They have names even without edges.
    pub anchors: Vec<Collection<'scope, (Node, Payload)>>,
    /// For each view of the run, its stored rows.
    pub restored: Vec<Collection<'scope, (Node, Restored)>>,
    pub gauge: Rc<Gauge>,
}

/// The table of the `rounds` that worker 0 feeds.
pub fn table<'scope>(
    rounds: Collection<'scope, Round>,
    settings: &TableSettings,
    views: usize,
) -> Table<'scope> {
    let mut operator = Operator::new(rounds.scope(), "EdgeTable");
    let rounds = operator.feed(rounds);
    let ((edges_out, edges), (nodes_out, nodes), (names_out, names)) =
        (operator.output(), operator.output(), operator.output());
    let (anchors_out, anchors) = (0..views).map(|_| operator.output()).unzip();
    let (restored_out, restored) = (0..views).map(|_| operator.output()).unzip();
    let (name_tables, snapshots) = operator.output();
    let outputs = Outputs {
        name_tables,
        edges: edges_out,
        nodes: nodes_out,
        names: names_out,
        anchors: anchors_out,
        restored: restored_out,
        pause: operator.pause(),
    };
    let peers = operator.peers();
    let mut shard = Shard::new(peers.clone(), settings, outputs);
    let gauge = Rc::new(Gauge::default());
    let graph = Graph {
        edges,
        nodes,
        names: NameIndex {
            updates: names,
            snapshots,
        },
        undirected: settings.undirected,
    };
    let table = Table {
        graph,
        anchors,
        restored,
        gauge: gauge.clone(),
    };

    operator.run(async move |_| {
        let (index, workers) = (peers.partition().index(), peers.partition().workers());
        loop {
            let mut hands: Vec<_> = (0..workers).map(|_| None).collect();
            if index == 0
                && let Some(Round { batches, latest }) = rounds.next().await
            {
                let defers = shard.can_defer(&batches);
                let mut batches = batches.into_iter();
                hands.fill_with(|| Some((batches.next(), latest, defers)));
            }
            let Some((batch, latest, defers)) = peers.exchange(hands).await.swap_remove(0) else {
                break;
            };
            if !defers {
                shard.end_backlog().await;
            }
            match batch {
                batch if defers => shard.defer(batch).await,
                Some(Batch::Dump) => shard.dump(&gauge).await,
                batch => shard.apply(batch, latest).await,
            }
            gauge.rounds_done.update(|done| done + 1);
        }
        let census = shard.close_epoch().await;
        gauge.census.replace(census);
        while rounds.next().await.is_some() {}
    });
    table
}
