//! The links that diffusion runs over, and what a rate sends along them.

use super::{Amount, Channel};
use crate::operators::{
    Accumulator, Adjacency, LinkBatch, LinkChange, Local, Partition, Peers, Relinked, Sum,
};
use crate::{Node, Total};

/// A summary of one node's links.
#[derive(Clone, Copy, Default)]
pub struct Outflow {
    /// Their total weight.
    pub weight: f64,
    pub links: u32,
    /// Whether they may differ in weight. If not, `first` is the weight of each.
    pub mixed: bool,
    first: f64,
}

pub struct Wiring {
    links: Adjacency<Total>,
    totals: Local<Total>,
    outflows: Local<Outflow>,
    dead_ends_return: bool,
    /// The weight of every link, if they are known to be the same.
    common_weight: Option<f64>,
    /// How many of this worker's links the last `apply` changed.
    changed: usize,
}

/// The change in what a link carries. Both terms are functions of the state alone, so they cancel
/// exactly against earlier and later ones.
#[inline]
fn difference<A: Amount>(old: f64, new: f64) -> A {
    A::of(new).minus(A::of(old))
}

impl Wiring {
    pub(super) fn new(partition: Partition, dead_ends_return: bool) -> Self {
        let (totals, outflows) = (
            Local::new(partition, Total::default()),
            Local::new(partition, Outflow::default()),
        );
        Self {
            links: Adjacency::new(partition),
            totals,
            outflows,
            dead_ends_return,
            common_weight: None,
            changed: 0,
        }
    }

    #[inline]
    pub fn outflow(&self, node: Node) -> &Outflow {
        &self.outflows[node]
    }

    #[inline]
    pub(super) fn prefetch(&self, node: Node) {
        self.outflows.prefetch(node);
    }

    /// The links.
    pub fn links(&self) -> &Adjacency<Total> {
        &self.links
    }

    /// The neighbours of `node`, with weights.
    #[inline(always)]
    pub fn weighted(&self, node: Node) -> impl Iterator<Item = (Node, f64)> {
        let common = self.common_weight;
        let links = self.links.links(node);
        links.map(move |(neighbor, weight)| (neighbor, common.unwrap_or_else(|| weight.to_f64())))
    }

    /// How many links this epoch has changed, and how many there are, on all workers.
    pub async fn count_changes(&self, peers: &Peers) -> (usize, usize) {
        let counts = peers.share((self.changed, self.link_count())).await;
        let counts = counts.into_iter();
        counts.fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1))
    }

    /// The number of links on this worker.
    pub fn link_count(&self) -> usize {
        self.links.link_count()
    }

    pub(super) fn apply(&mut self, batches: Vec<LinkBatch<Total>>) -> Relinked<Total> {
        let relinked = self.links.apply(batches);
        self.common_weight = self.links.common_weight().map(Total::to_f64);
        let last = relinked.started.last().copied().unwrap_or(0);
        self.totals.cover(last);
        self.outflows.cover(last);
        for &node in &relinked.started {
            let weights = || self.links.links(node).map(|(_, weight)| weight);
            let first = weights().next().unwrap_or_default();
            self.totals[node] = weights().fold(Total::default(), Total::plus);
            let mixed = weights().any(|weight| weight != first);
            self.outflows[node] = Outflow {
                mixed,
                first: first.to_f64(),
                ..Outflow::default()
            };
        }
        for changes in relinked.links.chunks(64) {
            for change in changes {
                self.totals.prefetch(change.node);
                self.outflows.prefetch(change.node);
            }
            for &LinkChange { node, old, new, .. } in changes {
                self.totals[node] = self.totals[node].plus(new.minus(old));
                let outflow = &mut self.outflows[node];
                outflow.mixed |= !new.is_nil() && new.to_f64() != outflow.first;
            }
        }
        for node in relinked.nodes() {
            let outflow = &mut self.outflows[node];
            outflow.weight = self.totals[node].to_f64();
            outflow.links = self.links.neighbors(node).len() as u32;
        }
        let first_links = relinked
            .started
            .iter()
            .map(|&node| self.outflows[node].links as usize);
        self.changed = relinked.links.len() + first_links.sum::<usize>();
        relinked
    }

    /// The messages due when `node`, sending at `rate`, has had these `changes` or its first links.
    pub(super) fn correct<A: Amount>(
        &self,
        channel: Channel,
        node: Node,
        rate: f64,
        changes: Option<&[LinkChange<Total>]>,
        messages: &mut Vec<(Node, A)>,
    ) {
        if rate == 0.0 {
            return;
        }
        let mut send = |target, old: f64, new: f64| {
            messages.push((target, difference(rate * old, rate * new)))
        };
        match changes {
            Some(changes) => changes
                .iter()
                .for_each(|change| send(change.neighbor, change.old.to_f64(), change.new.to_f64())),
            None => self
                .links
                .links(node)
                .for_each(|(target, weight)| send(target, 0.0, weight.to_f64())),
        }
        if self.dead_ends_return {
            let (was_dead, is_dead) = (changes.is_none(), self.outflows[node].links == 0);
            send(channel, f64::from(was_dead), f64::from(is_dead));
        }
    }

    /// Adds the messages due when `node` goes from rate `old` to `new`.
    #[inline(always)]
    pub(super) fn spread<A: Amount>(
        &self,
        channel: Channel,
        node: Node,
        old: f64,
        new: f64,
        sums: &mut Accumulator<A>,
    ) {
        let along = |weight: f64| difference(old * weight, new * weight);
        match self.outflows[node] {
            Outflow { links: 0, .. } if self.dead_ends_return => sums.add(channel, along(1.0)),
            Outflow {
                mixed: false,
                first,
                ..
            } => sums.add_to_all(self.links.neighbors(node), along(first)),
            _ => self
                .links
                .links(node)
                .for_each(|(target, weight)| sums.add(target, along(weight.to_f64()))),
        }
    }
}
