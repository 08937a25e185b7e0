//! One worker's part of the edge table, and the rounds that change it.

use std::ops::ControlFlow;

use graphtide_algorithms::operators::{Accumulator, NameTable, Output, Pause, Peers};
use graphtide_algorithms::{Edge, Name, Node};
use graphtide_sources::{Op, Records};
use serde::{Deserialize, Serialize};

use super::backlog::Backlog;
use super::dictionary::{Dictionary, Inquiry};
use super::keys::{KeyChange, KeyedEdge, Keys};
use super::nodes::{Census, Nodes};
use super::pairs::{Pair, Pairs};
use super::{Batch, Gauge};
use crate::blueprint::{Repeats, SourceId, TableSettings};
use crate::views::{Payload, Restored};

pub struct Outputs {
    pub edges: Output<Edge>,
    pub nodes: Output<Node>,
    pub names: Output<(Node, Name)>,
    pub name_tables: Output<NameTable>,
    pub anchors: Vec<Output<(Node, Payload)>>,
    pub restored: Vec<Output<(Node, Restored)>>,
    pub pause: Pause,
}

/// What one worker sends another in a round. Each list is in source order.
#[derive(Default, Serialize, Deserialize)]
struct Delivery {
    unkeyed: Vec<(Pair, f64, Op)>,
    /// For each of `unkeyed`, if there is a window.
    times: Vec<Option<i64>>,
    keyed: Vec<KeyChange>,
    anchors: Vec<(usize, Node, i32)>,
}

pub struct Shard {
    peers: Peers,
    settings: TableSettings,
    outputs: Outputs,
    dictionary: Dictionary,
    /// `None` once the table has had anything but inserts, or has closed an epoch.
    backlog: Option<Backlog>,
    pairs: Pairs,
    keys: Keys,
    nodes: Nodes,
    edge_ends: Accumulator<i32>,
    census: Census,
}

impl Shard {
    pub fn new(peers: Peers, settings: &TableSettings, outputs: Outputs) -> Self {
        let views = outputs.anchors.len();
        Self {
            dictionary: Dictionary::new(peers.partition()),
            backlog: Some(Backlog::default()),
            pairs: Pairs::new(peers.partition()),
            keys: Keys::default(),
            nodes: Nodes::new(peers.partition(), views),
            edge_ends: Accumulator::default(),
            census: Census {
                anchored: vec![false; views],
                ..Census::default()
            },
            settings: settings.clone(),
            outputs,
            peers,
        }
    }

    /// Whether a round's `batches` can wait in the backlog. Worker 0 decides this for all.
    pub fn can_defer(&self, batches: &[Batch]) -> bool {
        let is_deferrable = |batch: &Batch| match batch {
            Batch::Edges(_, records) => {
                records.only_adds() && !(records.has_times() && self.settings.window.is_some())
            }
            _ => false,
        };
        let has_room = |backlog: &Backlog| backlog.has_room(self.dictionary.count_new());
        self.backlog.as_ref().is_some_and(has_room)
            && self.settings.repeats != Repeats::Last
            && batches.iter().all(is_deferrable)
    }

    /// Takes part in a round that goes to the backlog.
    pub async fn defer(&mut self, batch: Option<Batch>) {
        let records = match batch {
            Some(Batch::Edges(_, records)) => records,
            _ => Records::default(),
        };
        let ends = self.number_ends(&records).await;
        let backlog = self.backlog.as_mut().expect("all workers end it together");
        backlog.push(ends, records.weights());
    }

    /// Sorts in the backlog, unless that has been done. All workers call this together.
    pub async fn end_backlog(&mut self) {
        let Some(backlog) = self.backlog.take() else {
            return;
        };
        let numbers = self.dictionary.renumber(&self.peers).await;
        let links = backlog.into_links(numbers, self.settings.undirected, self.peers.partition());
        self.census.repeats += self.pairs.plain.load(self.peers.route(links).await.batches);
    }

    async fn number_ends(&mut self, records: &Records) -> Vec<Node> {
        let mut inquiry = Inquiry::new(self.peers.partition(), 2 * records.len());
        records.for_each_end(|id| inquiry.ask(id));
        self.dictionary.numbers(inquiry, &self.peers).await
    }

    async fn number_names(&mut self, names: impl ExactSizeIterator<Item = &Name>) -> Vec<Node> {
        let mut inquiry = Inquiry::new(self.peers.partition(), names.len());
        names.for_each(|name| inquiry.ask(name.as_str()));
        self.dictionary.numbers(inquiry, &self.peers).await
    }

    /// Takes part in one round.
    pub async fn apply(&mut self, batch: Option<Batch>, latest: Option<i64>) {
        let partition = self.peers.partition();
        let mut deliveries: Vec<_> = (0..partition.workers())
            .map(|_| Delivery::default())
            .collect();
        match batch.unwrap_or(Batch::Anchors(0, Vec::new())) {
            Batch::Edges(source, records) => {
                let ends = self.number_ends(&records).await;
                self.address(source, &records, &ends, &mut deliveries);
            }
            Batch::Anchors(view, updates) => {
                let nodes = self
                    .number_names(updates.iter().map(|update| &update.0))
                    .await;
                for (node, (_, payload, diff)) in nodes.into_iter().zip(updates) {
                    self.outputs.anchors[view].give((node, payload), diff);
                    deliveries[partition.owner(node)]
                        .anchors
                        .push((view, node, diff as i32));
                }
            }
            Batch::Restored(view, rows) => {
                let nodes = self.number_names(rows.iter().map(|row| &row.0)).await;
                for (node, (_, row)) in nodes.into_iter().zip(rows) {
                    self.outputs.restored[view].give((node, row), 1);
                }
            }
            Batch::Dump => unreachable!("a dump is a round of its own"),
        }

        let mut contributions = self.peers.outbox();
        for Delivery {
            unkeyed,
            times,
            keyed,
            anchors,
        } in self.peers.exchange(deliveries).await
        {
            let mut times = times.into_iter();
            self.pairs.plain.warm_up(&unkeyed, |change| change.0);
            for (at, &(pair, weight, op)) in unkeyed.iter().enumerate() {
                self.pairs
                    .plain
                    .look_ahead(&unkeyed[at..], |change| change.0);
                self.change_pair(pair, weight, op, times.next().flatten());
            }
            for change in keyed {
                self.census.ignored_deletes +=
                    u64::from(self.keys.apply(change, &mut contributions));
            }
            anchors
                .into_iter()
                .for_each(|(view, node, count)| self.nodes.add_anchors(view, node, count));
        }
        if let Some((latest, window)) = latest.zip(self.settings.window) {
            let horizon = latest.saturating_sub(window.as_micros().try_into().unwrap_or(i64::MAX));
            self.pairs.expire(horizon);
            self.keys.expire(horizon, &mut contributions);
        }
        for (pair, weight, diff) in self.peers.route(contributions).await {
            self.pairs.add_keyed(pair, weight, diff);
        }
    }

    /// Takes part in a dump.
    pub async fn dump(&self, gauge: &Gauge) {
        let entries = self.pairs.entries().chain(self.keys.entries());
        let pause = &self.outputs.pause;
        super::dump::dump(entries, &self.dictionary, &self.peers, gauge, pause).await;
    }

    /// Addresses each record to the owner of its key, or else of its pair.
    fn address(
        &self,
        source: SourceId,
        records: &Records,
        ends: &[Node],
        deliveries: &mut [Delivery],
    ) {
        let (partition, windowed) = (self.peers.partition(), self.settings.window.is_some());
        deliveries.iter_mut().for_each(|delivery| {
            delivery
                .unkeyed
                .reserve(records.len() * 9 / 8 / partition.workers())
        });
        for (record, &[src, dst]) in records.iter().zip(ends.as_chunks().0) {
            let pair = Pair::new(src, dst, self.settings.undirected);
            match (record.op, record.key) {
                (Op::Truncate, _) => (0..).zip(&mut *deliveries).for_each(|(worker, delivery)| {
                    delivery.keyed.push(KeyChange::Truncate(source));
                    // Records without keys do not remember their source.
                    if self.settings.sources == [source] {
                        let own_pair = Pair::new(worker, worker, false);
                        delivery.unkeyed.push((own_pair, 0.0, Op::Truncate));
                        delivery.times.extend(windowed.then_some(None));
                    }
                }),
                (op, Some(key)) => {
                    let edge = KeyedEdge {
                        pair,
                        weight: record.weight,
                        time: record.time.filter(|_| windowed),
                    };
                    let owner = partition.owner_of_hash(Name::fingerprint_of(key));
                    let key = (source, key.into());
                    deliveries[owner].keyed.push(if op == Op::Delete {
                        KeyChange::Delete(key)
                    } else {
                        KeyChange::Put(key, edge)
                    });
                }
                (op, None) => {
                    let delivery = &mut deliveries[partition.owner(pair.src)];
                    delivery.unkeyed.push((pair, record.weight, op));
                    if windowed {
                        delivery.times.push(record.time);
                    }
                }
            }
        }
    }

    #[inline]
    fn change_pair(&mut self, pair: Pair, weight: f64, op: Op, time: Option<i64>) {
        if op == Op::Truncate {
            return self.pairs.delete_all();
        }
        let replaces = op != Op::Insert || self.settings.repeats == Repeats::Last;
        let deleted = replaces && self.pairs.delete(pair);
        if op == Op::Delete {
            self.census.ignored_deletes += u64::from(!deleted);
            return;
        }
        let existed = match time {
            Some(time) => self.pairs.insert_timed(pair, weight, time),
            None => self.pairs.insert(pair, weight),
        };
        self.census.repeats += u64::from(op == Op::Insert && (existed || deleted));
    }

    /// Gives out the epoch's net change, and returns the census of the whole table.
    pub async fn close_epoch(&mut self) -> Census {
        self.end_backlog().await;
        self.edge_ends.expect(self.pairs.touched());
        let mut changes = self.pairs.close_epoch();
        let (mut ends, mut counts) = (Vec::new(), Vec::new());
        loop {
            let give = |(Pair { src, dst }, old, new): (Pair, Option<f64>, Option<f64>)| {
                let edge = |weight| Edge::new(src, dst, weight);
                self.outputs.edges.replace(old.map(edge), new.map(edge));
                let added = i32::from(new.is_some()) - i32::from(old.is_some());
                self.census.changes += 1;
                self.census.edges += i64::from(added);
                ends.extend([src, dst]);
                counts.extend([added; 2]);
                match self.outputs.edges.is_crowded() {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            };
            let has_more = changes.try_for_each(give).is_break();
            // In a loop of their own, the waits for the ends' counts overlap.
            self.edge_ends.add_each(&ends, &counts);
            if !has_more {
                break;
            }
            ends.clear();
            counts.clear();
            self.outputs.pause.take().await;
        }
        let mut counts = self.peers.outbox();
        self.edge_ends
            .drain(|node, count| counts.send(node, (node, count)));
        for counts in self.peers.route(counts).await.batches {
            self.nodes.add_edge_ends(&counts);
        }
        self.nodes
            .close_epoch(&mut self.dictionary, &self.outputs, &mut self.census)
            .await;
        self.peers
            .share(self.census.clone())
            .await
            .into_iter()
            .reduce(Census::combine)
            .unwrap_or_default()
    }
}
