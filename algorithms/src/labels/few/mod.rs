//! Diffusion of a few labels, which all reach most nodes.
//!
//! It rests on the same argument as [`Diffusion`](crate::operators::diffuse::Diffusion): what a
//! node has received is exactly the sum of what its neighbours have told. But a node keeps its
//! labels side by side and tells them together, so a link costs one visit to memory for them all.

mod cells;
mod count;
mod estimate;
mod gauge;
mod news;

pub use count::Count;

use super::precision::Precision;
use super::rows::Scores;
use super::seeds::Seeds;
use crate::operators::diffuse::{Channel, Wiring};
use crate::operators::{NodeSet, Peers, Relinked};
use crate::{Node, Total};
use cells::{Cells, Change, LANES};
use news::{News, Outgoing};

/// Sweeping the whole graph pays once one link in this many has changed.
const CHANGES_WORTH_SWEEPS: usize = 32;
/// Or once one link in this many carries something in a single round.
const NEWS_WORTH_SWEEPS: usize = 2;
/// Fewer links than this are never worth the rounds that sweeps take.
const TRIFLE: usize = 100;

pub struct Few<C: Count> {
    peers: Peers,
    cells: Cells<C>,
    /// The label in each lane.
    lanes: Vec<Option<Channel>>,
    moved: NodeSet,
    /// Whether it has yet to see the graph.
    is_new: bool,
}

impl<C: Count> Few<C> {
    pub fn new(peers: Peers, precision: Precision) -> Self {
        Self {
            cells: Cells::new(precision),
            lanes: Vec::new(),
            moved: NodeSet::new(peers.partition()),
            is_new: true,
            peers,
        }
    }

    /// Follows the `relinked` links and `reseeded` nodes, and returns the nodes whose scores moved.
    pub async fn update(
        &mut self,
        wiring: &Wiring,
        relinked: Relinked<Total>,
        seeds: &Seeds,
        reseeded: &[Node],
    ) -> Vec<Node> {
        let partition = self.peers.partition();
        self.assign_lanes(&seeds.channels());
        let slots = reseeded.iter().map(|&node| partition.slot(node) + 1);
        let slots = slots.fold(wiring.links().nodes().len(), usize::max);
        self.cells.cover(slots, self.lanes.len());
        for &node in reseeded {
            self.cells.at_mut(partition.slot(node))[0].is_seed = seeds.includes(node);
            self.cells.touch(partition.slot(node));
            self.moved.insert(node);
        }

        let (changed, links) = wiring.count_changes(&self.peers).await;
        let mut may_sweep = true;
        let mut outgoing = if std::mem::take(&mut self.is_new)
            || changed > links / CHANGES_WORTH_SWEEPS + TRIFLE
        {
            drop(relinked);
            may_sweep = false;
            self.estimate(wiring, seeds).await;
            Outgoing::new(partition, 0)
        } else {
            self.relink(wiring, relinked).await
        };
        loop {
            let sent = outgoing.count();
            let is_busy = sent > 0 || !self.cells.is_at_rest();
            let messages = outgoing.news.into_iter().map(|news| (news, sent, is_busy));
            let incoming = self.peers.exchange(messages.collect()).await;
            if incoming.iter().all(|(_, _, is_busy)| !is_busy) {
                return self.moved.take();
            }
            let sent: usize = incoming.iter().map(|(_, sent, _)| sent).sum();
            let mut incoming: Vec<_> = incoming.into_iter().map(|(news, ..)| news).collect();
            if sent > links / NEWS_WORTH_SWEEPS + TRIFLE && std::mem::take(&mut may_sweep) {
                incoming.clear();
                self.estimate(wiring, seeds).await;
            }
            outgoing = round(self, incoming, wiring, seeds);
        }
    }

    /// Gives a lane to each of the `live` labels, and clears those of the others.
    fn assign_lanes(&mut self, live: &[Channel]) {
        for (lane, label) in self.lanes.iter_mut().enumerate() {
            if label.take_if(|label| !live.contains(label)).is_none() {
                continue;
            }
            // A label without seeds is zero everywhere; there is no need to let it fade.
            for slot in 0..self.cells.slots() {
                let line = &mut self.cells.at_mut(slot)[lane / LANES];
                line.received[lane % LANES] = C::default();
                if std::mem::take(&mut line.told[lane % LANES]).into() != 0.0 {
                    self.cells.touch(slot);
                    self.moved.insert(self.peers.partition().node(slot));
                }
            }
        }
        for &label in live {
            if !self.lanes.contains(&Some(label)) {
                match self.lanes.iter_mut().find(|lane| lane.is_none()) {
                    Some(lane) => *lane = Some(label),
                    None => self.lanes.push(Some(label)),
                }
            }
        }
    }

    /// Has each node ask its neighbours for what its changed links brought, and now bring.
    async fn relink(&mut self, wiring: &Wiring, relinked: Relinked<Total>) -> Outgoing<C> {
        let partition = self.peers.partition();
        let mut requests = self.peers.outbox();
        let started = relinked.started.iter().map(|&node| (node, &[][..]));
        for (node, changes) in started.chain(relinked.by_node()) {
            let mut ask = |neighbor, weight: f64, is_added: bool| {
                if weight != 0.0 {
                    requests.send(neighbor, (neighbor, node, weight, is_added));
                }
            };
            if self
                .cells
                .reweigh(partition.slot(node), wiring.outflow(node))
            {
                wiring
                    .weighted(node)
                    .for_each(|(neighbor, weight)| ask(neighbor, weight, true));
                continue;
            }
            for change in changes {
                ask(change.neighbor, change.old.to_f64(), false);
                ask(change.neighbor, change.new.to_f64(), true);
            }
        }
        let (mut outgoing, mut changes) = (Outgoing::new(partition, 0), Vec::new());
        for (node, asker, weight, is_added) in self.peers.route(requests).await {
            changes.clear();
            changes.extend(self.cells.at(partition.slot(node)).iter().map(|line| {
                let mut change: Change<C> = Default::default();
                change[usize::from(is_added)] = line.told;
                change
            }));
            outgoing.send(&changes, [(asker, weight)].into_iter());
        }
        outgoing
    }
}

/// Delivers news, reviews the nodes that it reaches, and sends on what they tell.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn round<C: Count>(
    few: &mut Few<C>,
    incoming: Vec<News<C>>,
    wiring: &Wiring,
    seeds: &Seeds,
) -> Outgoing<C> {
    match few.cells.width() {
        1 => round_of_width(1, few, incoming, wiring, seeds),
        2 => round_of_width(2, few, incoming, wiring, seeds),
        width => round_of_width(width, few, incoming, wiring, seeds),
    }
}

#[inline(always)]
fn round_of_width<C: Count>(
    width: usize,
    few: &mut Few<C>,
    incoming: Vec<News<C>>,
    wiring: &Wiring,
    seeds: &Seeds,
) -> Outgoing<C> {
    let (partition, mut cells) = (few.peers.partition(), few.cells.open(width));
    for news in incoming {
        news.deliver(&mut cells);
    }
    // Whether a node is off is a coin toss, so the list is thinned without a branch.
    let (mut slots, mut count) = (cells.take_touched(), 0);
    for at in 0..slots.len() {
        if let Some(&later) = slots.get(at + 8) {
            cells.prefetch(later as usize);
        }
        slots[count] = slots[at];
        count += usize::from(cells.review(slots[at] as usize));
    }
    let (mut fired, mut changes) = (Vec::with_capacity(count), Vec::with_capacity(count * width));
    for &slot in &slots[..count] {
        let node = partition.node(slot as usize);
        let given = |lane| {
            let label = few.lanes.get(lane).copied().flatten();
            label.map_or(0.0, |label| seeds.score(node, label))
        };
        wiring.links().prefetch(node);
        few.moved.prefetch(node);
        if cells.tell(slot as usize, given, &mut changes) {
            fired.push(node);
        }
    }
    few.moved.extend(fired.iter().copied());
    let links = fired
        .iter()
        .map(|&node| wiring.links().neighbors(node).len());
    let mut outgoing = Outgoing::new(partition, links.sum());
    for (at, changes) in changes.chunks_exact(width).enumerate() {
        wiring.links().look_ahead(&fired[at..], |&node| node);
        outgoing.send(changes, wiring.weighted(fired[at]));
    }
    outgoing
}

impl<C: Count> Scores for Few<C> {
    #[inline]
    fn prefetch(&self, node: Node) {
        self.cells.prefetch(self.peers.partition().slot(node));
    }

    #[inline]
    fn visit(&self, node: Node, mut visit: impl FnMut(Channel, f64)) {
        let lines = self.cells.at(self.peers.partition().slot(node));
        for (line, labels) in lines.iter().zip(self.lanes.chunks(LANES)) {
            for (&told, label) in line.told.iter().zip(labels) {
                label.inspect(|&label| visit(label, told.into()));
            }
        }
    }
}
