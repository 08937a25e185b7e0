//! An index of a graph's edges, partitioned over the workers, that answers questions between epochs.
//!
//! One operator keeps each worker's [`Shard`] current. A second, whose time counts questions and
//! not epochs, reads it. Worker 0 asks only while no epoch is closing, so every shard then shows
//! the same whole epoch.

mod asker;
mod search;
mod shard;

use std::cell::RefCell;
use std::rc::Rc;

use differential_dataflow::AsCollection;
use foldhash::HashMap;
use graphtide_algorithms::operators::{Directions, Operator};
use graphtide_algorithms::{Collection, Edge, Graph, Name, Node};
use serde::{Deserialize, Serialize};
use timely::dataflow::operators::vec::Input;
use timely::dataflow::{InputHandleVec, ProbeHandle};
use timely::worker::Worker;

pub use asker::Asker;
pub use search::{MOST_HOPS, MOST_LINKS};

use crate::blueprint::{Filters, ViewPlan};
use search::Search;
use shard::Shard;

#[derive(Clone, Serialize, Deserialize)]
pub enum Question {
    /// Up to `limit` nodes within `depth` hops, by the heaviest edges.
    Around {
        node: Name,
        depth: u32,
        limit: usize,
    },
    /// A path with the fewest edges, whatever their directions.
    Between([Name; 2]),
}

/// Fails with an id that is not in the graph.
pub type Reply = Result<Found, Name>;

pub struct Found {
    /// In order of distance.
    pub nodes: Vec<Visited>,
    /// The edges among them.
    pub edges: Vec<NamedEdge>,
    pub ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Done,
    /// There is no path.
    Apart,
    /// The search stopped short.
    Limit,
}

#[derive(Serialize)]
pub struct Visited {
    pub node: Name,
    /// Its edges, out and in.
    pub degree: usize,
    pub distance: u32,
}

#[derive(Serialize)]
pub struct NamedEdge {
    src: Name,
    dst: Name,
    weight: f64,
}

/// An explorer for each view. Views that see the same graph share one.
#[derive(Default)]
pub struct Explorers {
    /// Each with its table and filters, unless its view makes the graph.
    all: Vec<(Option<(usize, Filters)>, Explorer)>,
    by_view: HashMap<usize, usize>,
}

impl Explorers {
    /// Indexes the edges and nodes that a view has `made`, or else the `graph` that it reads.
    pub fn add<'scope>(
        &mut self,
        view: usize,
        plan: &ViewPlan,
        mut graph: Graph<'scope>,
        made: Option<(Collection<'scope, Edge>, Collection<'scope, Node>)>,
        probe: &ProbeHandle<u64>,
    ) {
        let input = made.is_none().then(|| (plan.table, plan.filters.clone()));
        let shared = self
            .all
            .iter()
            .position(|(other, _)| input.is_some() && *other == input);
        self.by_view.insert(view, shared.unwrap_or(self.all.len()));
        if let Some((edges, nodes)) = made {
            (graph.edges, graph.nodes, graph.undirected) = (edges, nodes, false);
        }
        if shared.is_none() {
            self.all.push((input, Explorer::new(&graph, probe)));
        }
    }

    pub fn of(&mut self, view: usize) -> &mut Explorer {
        &mut self.all[self.by_view[&view]].1
    }
}

/// Worker 0's way to ask.
pub struct Explorer {
    questions: InputHandleVec<u64, (Question, u64, isize)>,
    reply: Rc<RefCell<Option<Reply>>>,
}

impl Explorer {
    /// Indexes `graph`. An epoch passes `probe` once it is in the index.
    fn new(graph: &Graph<'_>, probe: &ProbeHandle<u64>) -> Self {
        let shard = index(graph, probe);
        let (scope, undirected) = (graph.edges.scope(), graph.undirected);
        let (questions, stream) = scope.new_input();
        let mut operator = Operator::new(scope, "Explore");
        let asked = operator.fold(stream.as_collection(), Vec::new, |asked, question, _| {
            asked.push(question)
        });
        let reply = Rc::new(RefCell::new(None));
        let (peers, replied) = (operator.peers(), reply.clone());
        operator.run(async move |_| {
            for question in peers.pool::<Question>(asked.take()).await {
                let search = Search {
                    peers: &peers,
                    shard: &shard,
                    undirected,
                };
                replied.replace(search.answer(question).await);
            }
        });
        Self { questions, reply }
    }

    pub fn ask(&mut self, worker: &mut Worker, question: Question) -> Reply {
        let number = *self.questions.time();
        self.questions.send((question, number, 1));
        self.questions.advance_to(number + 1);
        worker.step_or_park_while(None, || self.reply.borrow().is_none());
        self.reply.take().expect("it has come")
    }
}

fn index(graph: &Graph<'_>, probe: &ProbeHandle<u64>) -> Rc<RefCell<Shard>> {
    let mut operator = Operator::new(graph.edges.scope(), "IndexEdges");
    let outward = operator.links(&graph.edges, Directions::Forward, shard::encode);
    let inward = operator.links(&graph.edges, Directions::Backward, shard::encode);
    let names = operator.by_node(graph.names.updates.clone(), |named| named.0);
    let nodes = operator.nodes(&graph.nodes);
    operator.output::<()>().1.probe_with(probe);
    let peers = operator.peers();
    let shard = Rc::new(RefCell::new(Shard::new(peers.partition())));
    let kept = shard.clone();
    operator.run(async move |_| {
        let outward = peers.route(outward.take()).await.batches;
        let inward = peers.route(inward.take()).await.batches;
        kept.borrow_mut()
            .apply([outward, inward], names.take(), nodes.take());
    });
    shard
}
