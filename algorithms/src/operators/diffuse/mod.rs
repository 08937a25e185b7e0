//! Diffusion: solves `x = b + c * M x`, with `c < 1`, by carrying on from the last answer.
//!
//! Every node sends an integer along each of its links: its *rate* times the link's weight. What a
//! node has received is always exactly the sum of what is being sent to it, so rounding never
//! builds up and the order of messages does not matter. A [`Rule`] compares a node's rate with what
//! it has received, and corrects it when it is off by more than a tolerance; only differences
//! travel. A changed link adjusts that link alone, so a hub is not rescanned until it is off.
//!
//! Several *channels* (sources, labels) can diffuse over the same links.

mod amount;
mod cells;
mod channels;
mod momentum;
mod wiring;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use amount::Amount;
pub use channels::{ByNode, Channels};
pub use momentum::Pace;
pub use wiring::{Outflow, Wiring};

use super::{Accumulator, Links, Peers, Relinked};
use crate::{Node, Total};

/// Means the same on every worker.
pub type Channel = u32;

/// Scattered nodes are prefetched and then reviewed, this many at a time.
const BLOCK: usize = 64;

/// What a [`Rule`] sees of a node.
pub struct Reading<'a, A> {
    pub node: Node,
    pub received: A,
    pub rate: f64,
    pub outflow: &'a Outflow,
}

pub trait Rule<A> {
    /// Reviews each node of `channel` that is woken or has received a change in `round`, and gives
    /// its new rate if it should send. The answer must not depend on the order of reviews.
    fn reviewer(
        &mut self,
        channel: Channel,
        round: u64,
    ) -> impl FnMut(Reading<'_, A>) -> Option<f64>;

    /// Starts loading what a review of `node` will read.
    fn prefetch(&self, _node: Node) {}
}

#[derive(Default)]
struct Pending<A> {
    /// Corrections for changed links.
    messages: Vec<(Node, A)>,
    woken: Vec<Node>,
}

/// One round's messages to one worker, grouped by ascending channel.
#[derive(Default, Serialize, Deserialize)]
#[serde(bound = "A: bytemuck::Pod")]
struct Batch<A> {
    /// Each channel, and where its messages end.
    runs: Vec<(Channel, usize)>,
    #[serde(with = "super::as_bytes")]
    slots: Vec<u32>,
    #[serde(with = "super::as_bytes")]
    amounts: Vec<A>,
}

pub struct Diffusion<A: Amount> {
    pub wiring: Wiring,
    pub channels: Channels<A>,
    peers: Peers,
    pending: HashMap<Channel, Pending<A>>,
    outgoing: Accumulator<A>,
    incoming: Accumulator<A>,
    /// Nodes whose rate has just changed, with the old and the new.
    fired: Vec<(Node, f64, f64)>,
    /// The links of those nodes.
    fired_links: usize,
    round: u64,
    received: i128,
}

impl<A: Amount> Diffusion<A> {
    /// If `dead_ends_return`, a node without links has one of weight 1 to the channel's own node.
    pub fn new(peers: Peers, dead_ends_return: bool) -> Self {
        Self {
            wiring: Wiring::new(peers.partition(), dead_ends_return),
            channels: Channels::new(peers.partition()),
            peers,
            pending: HashMap::default(),
            outgoing: Accumulator::default(),
            incoming: Accumulator::default(),
            fired: Vec::new(),
            fired_links: 0,
            round: 0,
            received: 0,
        }
    }

    /// Makes room for this worker's new nodes. It must precede their links.
    pub fn admit(&mut self, nodes: &[(Node, isize)]) {
        nodes
            .iter()
            .for_each(|&(node, _)| self.channels.admit(node));
    }

    /// Applies link changes, and wakes their nodes in every channel that reaches them.
    pub async fn relink(&mut self, links: Links<Total>) -> Relinked<Total> {
        let relinked = self.wiring.apply(self.peers.route(links).await.batches);
        let cells = self.channels.by_node();
        let mut later = relinked.links.iter();
        later
            .by_ref()
            .take(BLOCK)
            .for_each(|change| cells.prefetch(change.node));
        let started = relinked.started.iter().map(|&node| (node, None));
        for (node, changes) in started.chain(
            relinked
                .by_node()
                .map(|(node, changes)| (node, Some(changes))),
        ) {
            later
                .by_ref()
                .take(changes.map_or(0, <[_]>::len))
                .for_each(|change| cells.prefetch(change.node));
            for (channel, cell) in cells.at(node) {
                let rate = cell.rate.into();
                if rate != 0.0 || !cell.received.is_nil() {
                    let pending = self.pending.entry(channel).or_default();
                    pending.woken.push(node);
                    self.wiring
                        .correct(channel, node, rate, changes, &mut pending.messages);
                }
            }
        }
        relinked
    }

    /// Has `nodes` reviewed when `channel` next settles.
    pub fn wake(&mut self, channel: Channel, nodes: impl IntoIterator<Item = Node>) {
        let woken = &mut self.pending.entry(channel).or_default().woken;
        woken.extend(nodes.into_iter().inspect(|&node| self.channels.admit(node)));
    }

    /// Wakes every node that `channel` reaches.
    pub fn wake_all(&mut self, channel: Channel) {
        let woken = &mut self.pending.entry(channel).or_default().woken;
        self.channels
            .for_each_node(channel, |node, _| woken.push(node));
    }

    /// Forgets a channel. Every worker must do the same.
    pub fn close(&mut self, channel: Channel) {
        self.channels
            .for_each_node(channel, |_, cell| self.received -= cell.received.wide());
        self.channels.remove(channel);
        self.pending.remove(&channel);
    }

    /// Forgets every channel.
    pub fn close_all(&mut self) {
        self.channels.clear();
        self.pending.clear();
        self.received = 0;
    }

    pub fn owns(&self, node: Node) -> bool {
        self.peers.partition().owns(node)
    }

    /// What this worker's nodes have received, over all channels.
    pub fn received(&self) -> i128 {
        self.received
    }

    /// The channels that must settle, in order, on any worker.
    pub async fn unsettled(&self) -> Vec<Channel> {
        self.peers
            .union(self.pending.keys().copied().collect())
            .await
    }

    /// Runs rounds until `rule` is content with every node of the ordered `channels`.
    pub async fn settle(&mut self, channels: &[Channel], rule: &mut impl Rule<A>) {
        let mut outgoing = self.empty_batches();
        self.round += 1;
        // A link's correction can be far too large for a moment, even wrapped around. Its node is
        // reviewed before anything is delivered, which cancels the excess.
        for &channel in channels {
            let Some(Pending { messages, woken }) = self.pending.remove(&channel) else {
                continue;
            };
            messages
                .into_iter()
                .for_each(|(node, amount)| self.outgoing.add(node, amount));
            let slots = woken
                .iter()
                .map(|&node| (self.peers.partition().slot(node) as u32, A::default()))
                .collect();
            self.review(channel, woken.len(), slots, rule);
            self.send(channel, &mut outgoing);
        }
        loop {
            let sending = outgoing.iter().any(|batch| !batch.runs.is_empty());
            let incoming = self
                .peers
                .exchange(outgoing.into_iter().map(|batch| (batch, sending)).collect())
                .await;
            if incoming.iter().all(|(_, sending)| !sending) {
                break;
            }
            self.round += 1;
            outgoing = self.empty_batches();
            let mut runs: Vec<_> = incoming
                .iter()
                .flat_map(|(batch, _)| batch.runs())
                .collect();
            runs.sort_by_key(|run| run.0);
            for runs in runs.chunk_by(|a, b| a.0 == b.0) {
                let messages = runs.iter().map(|run| run.1.len()).sum();
                self.incoming.expect(messages);
                for (_, slots, amounts) in runs {
                    self.incoming.add_each(slots, amounts);
                }
                self.review(runs[0].0, messages / runs.len(), Vec::new(), rule);
                self.send(runs[0].0, &mut outgoing);
            }
        }
        channels
            .iter()
            .for_each(|&channel| self.channels.tidy(channel));
    }

    /// Sets the rates of `nodes`, and of any that are awake, without regard to what they have
    /// received. Then wakes all that the channel reaches, for a rule to put right.
    pub async fn impose(
        &mut self,
        channel: Channel,
        nodes: impl IntoIterator<Item = Node>,
        rate: impl Fn(&Reading<'_, A>) -> f64,
    ) {
        struct Once<F>(F, u64);
        impl<A, F: Fn(&Reading<'_, A>) -> f64> Rule<A> for Once<F> {
            fn reviewer(
                &mut self,
                _: Channel,
                round: u64,
            ) -> impl FnMut(Reading<'_, A>) -> Option<f64> {
                move |reading| (round == self.1).then(|| self.0(&reading))
            }
        }
        self.wake(channel, nodes);
        self.settle(&[channel], &mut Once(rate, self.round + 1))
            .await;
        self.wake_all(channel);
    }

    fn empty_batches(&self) -> Vec<Batch<A>> {
        (0..self.peers.partition().workers())
            .map(|_| Batch::default())
            .collect()
    }

    /// Delivers `incoming` and what else is `due` to slots, and reviews them: about `reach` in all.
    #[inline(never)]
    fn review(
        &mut self,
        channel: Channel,
        reach: usize,
        mut due: Vec<(u32, A)>,
        rule: &mut impl Rule<A>,
    ) {
        let partition = self.peers.partition();
        let mut cells = self.channels.open(channel, reach);
        let is_scattered = !self.incoming.is_sweeping();
        let (mut received, mut fired_links) = (0, 0);
        let mut review = |block: &[(u32, A)]| {
            for &(slot, _) in block.iter().filter(|_| is_scattered) {
                let node = partition.node(slot as usize);
                cells.prefetch(slot);
                self.wiring.prefetch(node);
                rule.prefetch(node);
            }
            let mut reviewer = rule.reviewer(channel, self.round);
            for &(slot, amount) in block {
                let (cell, node) = (cells.cell(slot), partition.node(slot as usize));
                let before = cell.received;
                cell.received = before.plus(amount);
                received += cell.received.wide() - before.wide();
                let (old, outflow) = (cell.rate.into(), self.wiring.outflow(node));
                let reading = Reading {
                    node,
                    received: cell.received,
                    rate: old,
                    outflow,
                };
                if let Some(rate) = reviewer(reading)
                    .map(A::rate)
                    .filter(|&rate| rate != { cell.rate })
                {
                    cell.rate = rate;
                    self.fired.push((node, old, rate.into()));
                    fired_links += outflow.links as usize;
                    self.wiring.links().prefetch(node);
                }
            }
        };
        due.chunks(BLOCK).for_each(&mut review);
        due.clear();
        self.incoming.drain(|slot, amount| {
            due.push((slot, amount));
            if due.len() == BLOCK {
                review(&due);
                due.clear();
            }
        });
        review(&due);
        self.received += received;
        self.fired_links += fired_links;
    }

    /// Adds up what the nodes that fired now send, less what they sent.
    #[inline(never)]
    fn spread(&mut self, channel: Channel) {
        self.outgoing.expect(std::mem::take(&mut self.fired_links));
        let misses_cache = self.outgoing.misses_cache();
        for (at, &(node, old, new)) in self.fired.iter().enumerate() {
            let soon = self
                .wiring
                .links()
                .look_ahead(&self.fired[at..], |fired| fired.0);
            if misses_cache {
                soon.iter()
                    .for_each(|&target| self.outgoing.prefetch(target));
            }
            self.wiring
                .spread(channel, node, old, new, &mut self.outgoing);
        }
        self.fired.clear();
    }

    /// Sends the differences of the nodes that fired, combined for each target.
    #[inline(never)]
    fn send(&mut self, channel: Channel, batches: &mut [Batch<A>]) {
        self.spread(channel);
        let partition = self.peers.partition();
        let room = self.outgoing.most_touched().div_ceil(partition.workers());
        for batch in &mut *batches {
            batch.slots.reserve(room);
            batch.amounts.reserve(room);
        }
        self.outgoing.drain(|node, amount| {
            let batch = &mut batches[partition.owner(node)];
            batch.slots.push(partition.slot(node) as u32);
            batch.amounts.push(amount);
        });
        for batch in batches {
            if batch.slots.len() > batch.runs.last().map_or(0, |run| run.1) {
                batch.runs.push((channel, batch.slots.len()));
            }
        }
    }
}

impl<A> Batch<A> {
    fn runs(&self) -> impl Iterator<Item = (Channel, &[u32], &[A])> {
        let starts = std::iter::once(0).chain(self.runs.iter().map(|run| run.1));
        let runs = self.runs.iter().zip(starts);
        runs.map(|(&(channel, end), start)| {
            (channel, &self.slots[start..end], &self.amounts[start..end])
        })
    }
}
