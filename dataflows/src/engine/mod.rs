//! The dataflow of a blueprint, driven one epoch at a time from worker 0.

mod anchors;
mod derived;
mod launch;
mod publisher;
mod restore;
mod vectors;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use differential_dataflow::AsCollection;
use graphtide_algorithms::{Graph, Name};
use graphtide_sinks::Rows;
use graphtide_sources::Records;
use timely::dataflow::operators::vec::Input;
use timely::dataflow::{InputHandleVec, ProbeHandle};
use timely::worker::Worker;

pub use anchors::Anchors;
pub use launch::{follow, lead};
pub use publisher::Publisher;

use crate::blueprint::{Blueprint, Filters, SourceId};
use crate::http::explorer::{Explorers, Question, Reply};
use crate::table::{self, Batch, Census, Gauge, Round};
use crate::views::{Inputs, Payload};
use publisher::Produced;

const ANCHORS_IN_BATCH: usize = 1 << 14;

/// What one epoch did.
#[derive(Clone)]
pub struct Epoch {
    pub number: u64,
    pub records: usize,
    /// For each view, its row changes in order.
    pub rows: Vec<Rows>,
    /// The time spent in the dataflow, without waits for input.
    pub elapsed: Duration,
    /// Rounds of messages within the tuned operators.
    pub rounds: u64,
    /// Bytes between this process and the others.
    pub bytes: u64,
    pub views: Vec<ViewReport>,
}

/// Where an epoch left one view.
#[derive(Clone, Default)]
pub struct ViewReport {
    /// The part of the epoch's time until its rows were ready.
    pub elapsed: Duration,
    pub nodes: i64,
    pub edges: i64,
    pub figures: BTreeMap<String, f64>,
}

/// Work that another thread has for worker 0.
pub type Errand = Box<dyn FnOnce(&mut Engine) + Send>;

/// The way into one edge table.
struct Inlet {
    input: InputHandleVec<u64, (Round, u64, isize)>,
    /// Batches that wait for enough others to occupy every worker.
    waiting: Vec<Batch>,
    latest: Option<i64>,
    rounds_sent: usize,
    gauge: Rc<Gauge>,
}

pub struct Engine<'a> {
    worker: &'a mut Worker,
    blueprint: &'a Blueprint,
    inlets: Vec<Inlet>,
    produced: Vec<Rc<RefCell<Produced>>>,
    /// Watches everything but the views, which have one each.
    probe: ProbeHandle<u64>,
    view_probes: Vec<ProbeHandle<u64>>,
    explorers: Explorers,
    /// The views whose edges other tables read, with those edges.
    derived: Vec<(usize, Rc<RefCell<Produced>>)>,
    derived_probe: ProbeHandle<u64>,
    epoch: u64,
    records: usize,
    elapsed: Duration,
}

impl<'a> Engine<'a> {
    /// Builds the dataflow. Every worker does so; all but worker 0 then drop their engine.
    fn new(worker: &'a mut Worker, blueprint: &'a Blueprint) -> Self {
        let probe = ProbeHandle::new();
        let produced: Vec<Rc<_>> = blueprint.views.iter().map(|_| Rc::default()).collect();
        let view_probes: Vec<_> = produced.iter().map(|_| ProbeHandle::new()).collect();
        let (mut inlets, mut explorers) = (Vec::new(), Explorers::default());
        let (mut derived, derived_probe) = (Vec::new(), ProbeHandle::new());
        worker.dataflow(|scope| {
            for (index, settings) in blueprint.tables.iter().enumerate() {
                let (input, rounds) = scope.new_input();
                let table = table::table(rounds.as_collection(), settings, blueprint.views.len());
                table.graph.nodes.clone().probe_with(&probe);
                let mut graphs: Vec<(&Filters, Graph)> = Vec::new();
                let given = table.anchors.into_iter().zip(table.restored);
                for (number, ((plan, (anchors, restored)), (produced, view_probe))) in blueprint
                    .views
                    .iter()
                    .zip(given)
                    .zip(produced.iter().zip(&view_probes))
                    .enumerate()
                {
                    if plan.table != index {
                        continue;
                    }
                    let shared = graphs.iter().find(|(filters, _)| **filters == plan.filters);
                    let graph = shared.map_or_else(
                        || table::filtered(&table.graph, &plan.filters),
                        |(_, graph)| graph.clone(),
                    );
                    graphs.push((&plan.filters, graph.clone()));
                    let view = plan.algorithm.view();
                    let mut publisher =
                        Publisher::new(view.schema(), Rc::clone(produced), view_probe.clone());
                    view.build(
                        Inputs {
                            graph: graph.clone(),
                            anchors: anchors.clone(),
                            restored,
                            default_ids: plan.default_ids,
                        },
                        &mut publisher,
                    );
                    if blueprint.is_explored {
                        let made = publisher
                            .edges
                            .clone()
                            .map(|edges| (edges, anchors.map(|(node, _)| node)));
                        explorers.add(number, plan, graph, made, &probe);
                    }
                    if let Some(edges) = publisher.edges.filter(|_| blueprint.is_feeder(number)) {
                        derived.push((
                            number,
                            derived::publish(&table.graph, edges, &derived_probe),
                        ));
                    }
                }
                inlets.push(Inlet {
                    input,
                    waiting: Vec::new(),
                    latest: None,
                    rounds_sent: 0,
                    gauge: table.gauge,
                });
            }
        });
        Self {
            worker,
            blueprint,
            inlets,
            produced,
            probe,
            view_probes,
            explorers,
            derived,
            derived_probe,
            epoch: 0,
            records: 0,
            elapsed: Duration::ZERO,
        }
    }

    /// Adds edge records to the open epoch. It returns once the tables have room for more.
    pub fn feed(&mut self, source: SourceId, records: Records) {
        self.records += records.len();
        let readers = self
            .blueprint
            .tables
            .iter()
            .enumerate()
            .filter(|(_, table)| table.sources.contains(&source));
        let readers: Vec<usize> = readers.map(|(table, _)| table).collect();
        for (records, &table) in std::iter::repeat_n(records, readers.len()).zip(&readers) {
            self.feed_table(table, source, records);
        }
    }

    /// Adds edge records to one table only.
    pub fn feed_table(&mut self, table: usize, source: SourceId, records: Records) {
        if records.has_times() {
            self.advance_time(table, records.iter().filter_map(|record| record.time).max());
        }
        self.queue(table, Batch::Edges(source, records));
    }

    /// Makes a table's greatest time at least `time`.
    pub fn advance_time(&mut self, table: usize, time: Option<i64>) {
        self.inlets[table].latest = self.inlets[table].latest.max(time);
    }

    /// Adds net changes to a view's anchors to the open epoch.
    pub fn anchor(&mut self, view: usize, updates: Vec<(Name, Payload, isize)>) {
        let mut updates = updates.into_iter();
        while updates.len() > 0 {
            let batch = updates.by_ref().take(ANCHORS_IN_BATCH).collect();
            self.queue(
                self.blueprint.views[view].table,
                Batch::Anchors(view, batch),
            );
        }
    }

    fn queue(&mut self, table: usize, batch: Batch) {
        let inlet = &mut self.inlets[table];
        // A table loads faster from rounds that hold nothing but edges.
        let is_edges = |batch: &Batch| matches!(batch, Batch::Edges(..));
        if inlet.waiting.last().is_some_and(is_edges) && !is_edges(&batch) {
            inlet.send(self.epoch);
        }
        inlet.waiting.push(batch);
        if inlet.waiting.len() == self.worker.peers() {
            let started = Instant::now();
            inlet.send(self.epoch);
            self.worker
                .step_or_park_while(None, || inlet.gauge.rounds_done.get() < inlet.rounds_sent);
            self.elapsed += started.elapsed();
        }
    }

    /// Ends the open epoch and waits for every view.
    pub fn close_epoch(&mut self) -> Epoch {
        let (started, number) = (Instant::now(), self.epoch);
        let earlier = self.elapsed;
        self.close_inlets(false);
        self.feed_derived();
        self.close_inlets(true);
        (self.epoch, self.elapsed) = (number + 1, earlier);
        let mut ready = vec![None; self.view_probes.len()];
        self.worker.step_or_park_while(None, || {
            for (ready, probe) in ready.iter_mut().zip(&self.view_probes) {
                if ready.is_none() && !probe.less_than(&self.epoch) {
                    *ready = Some(self.elapsed + started.elapsed());
                }
            }
            ready.contains(&None) || self.probe.less_than(&self.epoch)
        });
        let reports = ready
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(view, elapsed)| {
                let Census { nodes, edges, .. } = self.census(view);
                ViewReport {
                    elapsed,
                    nodes,
                    edges,
                    figures: self.figures(view),
                }
            });
        let reports = reports.collect();
        let views = self.produced.iter().zip(&self.blueprint.views);
        let rows = views.map(|(produced, plan)| {
            produced
                .borrow_mut()
                .rows
                .take()
                .unwrap_or_else(|| Rows::new(&plan.algorithm.view().schema()))
        });
        let (rows, elapsed) = (
            rows.collect(),
            std::mem::take(&mut self.elapsed) + started.elapsed(),
        );
        Epoch {
            number,
            records: std::mem::take(&mut self.records),
            rows,
            elapsed,
            rounds: graphtide_algorithms::operators::take_rounds(),
            bytes: crate::cluster::traffic::take_bytes(),
            views: reports,
        }
    }

    /// Asks about a view's graph as the last epoch left it, and returns that epoch with the reply.
    pub fn explore(&mut self, view: usize, question: Question) -> (u64, Reply) {
        let explorer = self.explorers.of(view);
        (self.epoch - 1, explorer.ask(self.worker, question))
    }

    /// Ends the open epoch for the tables that views feed, or else for the others.
    fn close_inlets(&mut self, are_fed: bool) {
        for (inlet, table) in self.inlets.iter_mut().zip(&self.blueprint.tables) {
            if table.feeders.is_empty() != are_fed {
                if !inlet.waiting.is_empty() {
                    inlet.send(self.epoch);
                }
                inlet.input.advance_to(self.epoch + 1);
            }
        }
    }

    /// The number that the open epoch will have.
    pub fn open_epoch(&self) -> u64 {
        self.epoch
    }

    /// The workers of all processes.
    pub fn workers(&self) -> usize {
        self.worker.peers()
    }

    /// The edges in all tables, as of the last epoch.
    pub fn edges(&self) -> usize {
        self.inlets
            .iter()
            .map(|inlet| inlet.gauge.census.borrow().edges as usize)
            .sum()
    }

    /// The census of a view's table, as of the last epoch.
    pub fn census(&self, view: usize) -> Census {
        self.inlets[self.blueprint.views[view].table]
            .gauge
            .census
            .borrow()
            .clone()
    }

    /// A view's figures, as of the last epoch.
    pub fn figures(&self, view: usize) -> BTreeMap<String, f64> {
        self.produced[view].borrow().figures.clone()
    }
}

impl Inlet {
    fn send(&mut self, epoch: u64) {
        let round = Round {
            batches: std::mem::take(&mut self.waiting),
            latest: self.latest,
        };
        self.input.send_batch(&mut vec![(round, epoch, 1)]);
        self.rounds_sent += 1;
    }
}
