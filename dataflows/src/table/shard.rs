//! One worker's part of the edge table, and the rounds that change it.

use graphtide_algorithms::operators::{Accumulator, NameTable, Output, Pause, Peers};
use graphtide_algorithms::{Edge, Name, Node};
use graphtide_sources::{Op, Records};
use serde::{Deserialize, Serialize};

use super::dictionary::Dictionary;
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
            pairs: Pairs::default(),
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

    /// Takes part in one round.
    pub async fn apply(&mut self, batch: Option<Batch>, latest: Option<i64>) {
        let partition = self.peers.partition();
        let mut deliveries: Vec<_> = (0..partition.workers())
            .map(|_| Delivery::default())
            .collect();
        match batch.unwrap_or(Batch::Anchors(0, Vec::new())) {
            Batch::Edges(source, records) => {
                let ends = records.iter().flat_map(|record| [record.src, record.dst]);
                let ends = self
                    .dictionary
                    .numbers(2 * records.len(), ends, &self.peers)
                    .await;
                self.address(source, &records, &ends, &mut deliveries);
            }
            Batch::Anchors(view, updates) => {
                let nodes = self
                    .dictionary
                    .numbers(
                        updates.len(),
                        updates.iter().map(|update| update.0.as_str()),
                        &self.peers,
                    )
                    .await;
                for (node, (_, payload, diff)) in nodes.into_iter().zip(updates) {
                    self.outputs.anchors[view].give((node, payload), diff);
                    deliveries[partition.owner(node)]
                        .anchors
                        .push((view, node, diff as i32));
                }
            }
            Batch::Restored(view, rows) => {
                let names = rows.iter().map(|row| row.0.as_str());
                let nodes = self
                    .dictionary
                    .numbers(rows.len(), names, &self.peers)
                    .await;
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
            unkeyed.into_iter().for_each(|(pair, weight, op)| {
                self.change_pair(pair, weight, op, times.next().flatten())
            });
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
            let pair = if self.settings.undirected {
                Pair {
                    src: src.min(dst),
                    dst: src.max(dst),
                }
            } else {
                Pair { src, dst }
            };
            match (record.op, record.key) {
                (Op::Truncate, _) => deliveries.iter_mut().for_each(|delivery| {
                    delivery.keyed.push(KeyChange::Truncate(source));
                    // Records without keys do not remember their source.
                    if self.settings.sources == [source] {
                        delivery.unkeyed.push((pair, 0.0, Op::Truncate));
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
        self.edge_ends.expect(self.pairs.touched());
        for (Pair { src, dst }, old, new) in self.pairs.close_epoch() {
            let edge = |weight| Edge::new(src, dst, weight);
            self.outputs.edges.replace(old.map(edge), new.map(edge));
            let added = i32::from(new.is_some()) - i32::from(old.is_some());
            self.census.changes += 1;
            self.census.edges += i64::from(added);
            self.edge_ends.add(src, added);
            self.edge_ends.add(dst, added);
            if self.outputs.edges.is_crowded() {
                self.outputs.pause.take().await;
            }
        }
        let mut counts = self.peers.outbox();
        self.edge_ends
            .drain(|node, count| counts.send(node, (node, count)));
        for (node, count) in self.peers.route(counts).await {
            self.nodes.add_edge_ends(node, count);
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
