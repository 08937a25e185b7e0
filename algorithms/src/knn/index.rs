//! One worker's points and their nearest candidates.
//!
//! A point's candidates are the members of the buckets that it probes. Points stay with their
//! owners; queries visit every worker, a bounded batch at a time.

use foldhash::{HashMap, HashSet};

use super::block::{Block, Near, Nearest};
use super::buckets::{Bucket, Buckets, CHOICES, Probe};
use crate::operators::{Local, NONE, NodeSet, Peers};
use crate::{Node, Vector};

/// Neighbours kept beyond the `k` wanted, so that few deletions cause a search.
const SPARE: usize = 3;
/// About how many numbers the queries of one round hold, with their results.
const ROUND_NUMBERS: usize = 1 << 21;

#[derive(Clone, Default)]
pub struct Point {
    pub rank: u64,
    /// Empty if there is no such point.
    pub vector: Vector,
    pub nearest: Nearest,
    probes: Box<[Probe]>,
    home: Probe,
    /// Its position among this worker's members of `home`.
    position: u32,
    /// Tells its entries among a bucket's visitors from those of an earlier point.
    generation: u32,
    awaits_search: bool,
}

/// A point that probes a bucket.
#[derive(Clone, Copy)]
struct Visitor {
    node: Node,
    generation: u32,
    /// From the bucket's pivot.
    distance: f32,
}

/// This worker's part of one bucket.
#[derive(Clone, Default)]
struct Share {
    members: Block,
    visitors: Vec<Visitor>,
    departed_visitors: usize,
}

pub struct Index {
    peers: Peers,
    k: usize,
    probes: usize,
    pub width: usize,
    pub points: Local<Point>,
    pub buckets: Buckets,
    shares: Vec<Share>,
    /// No neighbour of a point is further than this.
    radii: Local<f32>,
    /// Points whose nearest candidates may have changed.
    pub touched: NodeSet,
}

impl Index {
    pub fn new(peers: Peers, k: usize, probes: usize) -> Self {
        Self {
            k,
            probes,
            width: 0,
            points: Local::new(peers.partition(), Point::default()),
            radii: Local::new(peers.partition(), 0.0),
            buckets: Buckets::single(),
            shares: vec![Share::default()],
            touched: NodeSet::new(peers.partition()),
            peers,
        }
    }

    /// Takes points out of their buckets and out of all lists, and returns this worker's points that
    /// are left with too few neighbours.
    pub async fn remove(&mut self, nodes: &[Node]) -> Vec<Node> {
        let gone = nodes
            .iter()
            .map(|&node| (node, self.vacate(node)))
            .collect();
        let gone = self.peers.pool(gone).await;
        let mut spreads = HashMap::<Bucket, f32>::default();
        for &(_, (home, distance)) in &gone {
            self.buckets.leave(home);
            let spread = spreads.entry(home).or_default();
            *spread = spread.max(distance);
        }
        spreads.remove(&NONE);
        let gone: HashSet<Node> = gone.into_iter().map(|point| point.0).collect();
        let mut visitors = NodeSet::new(self.peers.partition());
        for (home, spread) in spreads {
            visitors.extend(self.concerned(home, spread));
        }
        let mut short = visitors.take();
        short.retain(|&node| {
            let Nearest { list, bound } = &mut self.points[node].nearest;
            let before = list.len();
            list.retain(|near| !gone.contains(&near.node));
            if list.len() < before {
                self.touched.insert(node);
            }
            list.len() < self.k && bound.is_some()
        });
        short
    }

    /// The visitors of a bucket that could have a neighbour within `spread` of its pivot, by the
    /// triangle inequality with room for rounding.
    fn concerned(&self, bucket: Bucket, spread: f32) -> impl Iterator<Item = Node> {
        let is_concerned = move |visitor: &&Visitor| {
            0.99 * visitor.distance <= spread + self.radii[visitor.node] && {
                let point = &self.points[visitor.node];
                point.generation == visitor.generation && !point.awaits_search
            }
        };
        let visitors = self.shares[bucket as usize].visitors.iter();
        visitors.filter(is_concerned).map(|visitor| visitor.node)
    }

    fn vacate(&mut self, node: Node) -> Probe {
        let point = self.points.take(node);
        self.points[node].generation = point.generation.wrapping_add(1);
        self.touched.insert(node);
        if let Some(share) = self.shares.get_mut(point.home.0 as usize)
            && let Some(moved) = share
                .members
                .swap_remove(point.position as usize, self.width)
        {
            self.points[moved].position = point.position;
        }
        for &(bucket, _) in &point.probes {
            let share = &mut self.shares[bucket as usize];
            share.departed_visitors += 1;
            if 2 * share.departed_visitors > share.visitors.len() {
                let is_current =
                    |visitor: &Visitor| self.points[visitor.node].generation == visitor.generation;
                share.visitors.retain(is_current);
                share.departed_visitors = 0;
            }
        }
        point.home
    }

    /// This worker's points.
    pub fn nodes(&self) -> Vec<Node> {
        let exists = |&node: &Node| !self.points[node].vector.is_empty();
        self.points.nodes().filter(exists).collect()
    }

    /// Starts again with empty buckets.
    pub fn reset(&mut self, buckets: Buckets) {
        self.shares = vec![Share::default(); buckets.count()];
        self.buckets = buckets;
    }

    /// Puts points, whose vectors are set, into their buckets.
    pub async fn place(&mut self, nodes: &[Node]) {
        let vectors: Vec<_> = nodes
            .iter()
            .map(|&node| &*self.points[node].vector)
            .collect();
        let mut wishes = Vec::with_capacity(nodes.len());
        for (&node, probes) in nodes.iter().zip(self.buckets.probes(&vectors, self.probes)) {
            let point = &mut self.points[node];
            for &(bucket, distance) in &probes {
                let visitors = &mut self.shares[bucket as usize].visitors;
                visitors.push(Visitor {
                    node,
                    generation: point.generation,
                    distance,
                });
            }
            let choices: [_; CHOICES] =
                std::array::from_fn(|at| probes[at.min(probes.len() - 1)].0);
            wishes.push((point.rank, node, choices));
            (point.probes, point.awaits_search) = (probes, true);
        }
        for (node, home) in self.buckets.seat(&self.peers, wishes).await {
            let point = &mut self.points[node];
            let probe = point.probes.iter().find(|probe| probe.0 == home);
            point.home = probe.copied().unwrap_or((NONE, 0.0));
            if let Some(share) = self.shares.get_mut(home as usize) {
                point.position = share.members.push(point.rank, node, &point.vector) as u32;
            }
        }
    }

    /// Takes this worker's next nodes for a round.
    fn next_round<'a>(&self, nodes: &mut &'a [Node]) -> &'a [Node] {
        let numbers = self.width + 2 * self.probes + 4 * (self.k + SPARE);
        let count = (ROUND_NUMBERS / numbers).div_ceil(self.peers.partition().workers());
        let count = count.max(1).min(nodes.len());
        nodes.split_off(..count).unwrap_or_default()
    }

    /// Offers points that have just been placed to the others that probe their buckets.
    pub async fn announce(&mut self, mut nodes: &[Node]) {
        while self.peers.any(!nodes.is_empty()).await {
            let describe = |&node: &Node| {
                let point = &self.points[node];
                (point.home, point.rank, node, point.vector.clone())
            };
            let arrivals = self.next_round(&mut nodes).iter().map(describe).collect();
            let mut blocks = HashMap::<Bucket, (Block, f32)>::default();
            for ((home, distance), rank, node, vector) in self.peers.pool(arrivals).await {
                if home != NONE {
                    let (block, spread) = blocks.entry(home).or_default();
                    block.push(rank, node, &vector);
                    *spread = spread.max(distance);
                }
            }
            for (home, (block, spread)) in blocks {
                let visitors: Vec<_> = self.concerned(home, spread).collect();
                self.offer(&visitors, &block);
            }
        }
    }

    fn offer(&mut self, visitors: &[Node], arrivals: &Block) {
        let most = self.k + SPARE;
        for nodes in visitors.chunks(240) {
            let points = nodes.iter().map(|&node| &self.points[node]);
            let (vectors, mut reaches): (Vec<_>, Vec<_>) = points
                .map(|point| (&*point.vector, point.nearest.reach()))
                .unzip();
            let mut improved = HashMap::<Node, Nearest>::default();
            arrivals.search(&vectors, &mut reaches, |at, near| {
                let old = || self.points[nodes[at]].nearest.clone();
                let nearest = improved.entry(nodes[at]).or_insert_with(old);
                nearest.offer(near, most);
                nearest.reach()
            });
            for (node, nearest) in improved {
                self.points[node].nearest = nearest;
                self.touched.insert(node);
            }
        }
    }

    /// Finds the nearest candidates of `nodes` afresh.
    pub async fn search(&mut self, mut nodes: &[Node]) {
        let most = self.k + SPARE;
        while self.peers.any(!nodes.is_empty()).await {
            let mut queries = Vec::new();
            for &node in self.next_round(&mut nodes) {
                let point = &mut self.points[node];
                (point.nearest, point.awaits_search) = (Nearest::default(), false);
                queries.push((node, point.vector.clone(), point.probes.clone()));
                self.touched.insert(node);
            }
            let queries = self.peers.pool(queries).await;
            let mut outbox = self.peers.outbox();
            for (query, nearest) in queries.iter().zip(self.answer(&queries)) {
                outbox.send(query.0, (query.0, nearest.list));
            }
            for (node, list) in self.peers.route(outbox).await {
                let nearest = &mut self.points[node].nearest;
                list.into_iter()
                    .for_each(|near: Near| nearest.offer(near, most));
                self.radii[node] = nearest.reach().sqrt();
            }
        }
    }

    /// The nearest of this worker's points for each query.
    fn answer(&self, queries: &[(Node, Vector, Box<[Probe]>)]) -> Vec<Nearest> {
        let mut results = vec![Nearest::default(); queries.len()];
        let mut reaches = vec![f32::MAX; queries.len()];
        // The nearest buckets go first, so that few members of the others are within reach.
        for turns in [0..1, 1..4, 4..usize::MAX] {
            let mut askers = vec![Vec::new(); self.shares.len()];
            for (at, (.., probes)) in queries.iter().enumerate() {
                for &(bucket, _) in probes.iter().take(turns.end).skip(turns.start) {
                    askers[bucket as usize].push(at);
                }
            }
            for (share, askers) in self.shares.iter().zip(askers) {
                for askers in askers.chunks(240) {
                    let vectors: Vec<_> = askers.iter().map(|&at| &*queries[at].1).collect();
                    let mut own: Vec<_> = askers.iter().map(|&at| reaches[at]).collect();
                    share.members.search(&vectors, &mut own, |asker, near| {
                        let at = askers[asker];
                        if near.node != queries[at].0 {
                            results[at].offer(near, self.k + SPARE);
                            reaches[at] = results[at].reach();
                        }
                        reaches[at]
                    });
                }
            }
        }
        results
    }
}
