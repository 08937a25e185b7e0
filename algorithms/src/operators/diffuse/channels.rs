//! All channels' cells on one worker, reachable by channel and by node.

use foldhash::HashMap;

use super::cells::{Cell, Cells};
use super::{Amount, Channel};
use crate::Node;
use crate::operators::{Global, Partition, prefetch};

/// An array is far faster than a list, so this many channels get one at a small reach.
const ROOMY: usize = 32;

pub struct Channels<A: Amount> {
    partition: Partition,
    cells: HashMap<Channel, Cells<A>>,
    /// By slot, the sparse channels that store a cell there.
    holders: Global<Vec<Channel>>,
    dense: Vec<Channel>,
    /// At least one more than any slot in use.
    slots: usize,
}

/// One channel, open for writing.
pub struct Open<'a, A: Amount> {
    channel: Channel,
    cells: &'a mut Cells<A>,
    holders: &'a mut Global<Vec<Channel>>,
    /// The slots that have got a cell, which `holders` learns of together.
    added: Vec<u32>,
}

impl<A: Amount> Open<'_, A> {
    #[inline]
    pub fn prefetch(&self, slot: u32) {
        self.cells.prefetch(slot);
    }

    #[inline(always)]
    pub fn cell(&mut self, slot: u32) -> &mut Cell<A> {
        self.cells.entry(slot, || self.added.push(slot))
    }
}

impl<A: Amount> Drop for Open<'_, A> {
    fn drop(&mut self) {
        self.added
            .iter()
            .for_each(|&slot| self.holders.prefetch(slot));
        for &slot in &self.added {
            let channels = &self.holders[slot];
            prefetch(channels, channels.len());
        }
        self.added
            .iter()
            .for_each(|&slot| self.holders[slot].push(self.channel));
    }
}

fn forget(channels: &mut Vec<Channel>, channel: Channel) {
    if let Some(at) = channels.iter().rposition(|&other| other == channel) {
        channels.swap_remove(at);
    }
}

impl<A: Amount> Channels<A> {
    pub fn new(partition: Partition) -> Self {
        Self {
            partition,
            cells: HashMap::default(),
            holders: Global::default(),
            dense: Vec::new(),
            slots: 0,
        }
    }

    /// Must precede any write to `node`.
    #[inline]
    pub fn admit(&mut self, node: Node) {
        let slot = self.partition.slot(node);
        if slot >= self.slots {
            // Growing in steps keeps the copying of dense channels in proportion.
            self.slots = (slot + 1).max(self.slots + self.slots / 8);
        }
    }

    /// Opens a channel for about `writes` writes, in the form that suits its reach.
    pub fn open(&mut self, channel: Channel, writes: usize) -> Open<'_, A> {
        let worth_an_array = self.slots / if self.dense.len() < ROOMY { 32 } else { 4 };
        let cells = self.cells.entry(channel).or_default();
        if !cells.is_dense() && cells.stored().max(writes) > worth_an_array + 16 {
            cells.for_each(|slot, _| forget(&mut self.holders[slot], channel));
            self.dense.push(channel);
            *cells = cells.to_dense(self.slots);
        } else if cells.is_dense() && cells.stored() < self.slots {
            let mut reach = writes;
            cells.for_each(|_, _| reach += 1);
            if reach > worth_an_array / 2 {
                *cells = cells.to_dense(self.slots);
            } else {
                forget(&mut self.dense, channel);
                *cells = cells.to_sparse(|_| {});
                cells.for_each(|slot, _| self.holders[slot].push(channel));
            }
        }
        Open {
            channel,
            cells,
            holders: &mut self.holders,
            added: Vec::new(),
        }
    }

    /// Compacts a channel that has come to rest.
    pub fn tidy(&mut self, channel: Channel) {
        if self.dense.len() == self.cells.len() {
            self.holders = Global::default();
        }
        if let Some(cells) = self
            .cells
            .get_mut(&channel)
            .filter(|cells| cells.is_untidy())
        {
            *cells = cells.to_sparse(|slot| forget(&mut self.holders[slot], channel));
        }
    }

    pub fn remove(&mut self, channel: Channel) {
        match self.cells.remove(&channel) {
            Some(cells) if cells.is_dense() => forget(&mut self.dense, channel),
            Some(cells) => cells.for_each(|slot, _| forget(&mut self.holders[slot], channel)),
            None => {}
        }
    }

    pub fn clear(&mut self) {
        (self.cells, self.holders, self.dense) = Default::default();
    }

    /// Every node that a channel may have reached.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        (0..self.slots).map(|slot| self.partition.node(slot))
    }

    /// Reads the cells of one channel.
    pub fn reader(&self, channel: Channel) -> impl Fn(Node) -> Cell<A> {
        let cells = self.cells.get(&channel);
        move |node| {
            cells
                .map(|cells| cells.get(self.partition.slot(node) as u32))
                .unwrap_or_default()
        }
    }

    /// Visits the nodes that a channel reaches on this worker.
    pub fn for_each_node(&self, channel: Channel, mut visit: impl FnMut(Node, Cell<A>)) {
        if let Some(cells) = self.cells.get(&channel) {
            cells.for_each(|slot, cell| visit(self.partition.node(slot as usize), cell));
        }
    }

    /// Reads all channels, a node at a time.
    pub fn by_node(&self) -> ByNode<'_, A> {
        let dense = self
            .dense
            .iter()
            .map(|channel| (*channel, &self.cells[channel]));
        ByNode {
            channels: self,
            dense: dense.collect(),
        }
    }
}

pub struct ByNode<'a, A: Amount> {
    channels: &'a Channels<A>,
    dense: Vec<(Channel, &'a Cells<A>)>,
}

impl<A: Amount> ByNode<'_, A> {
    #[inline]
    pub fn prefetch(&self, node: Node) {
        let slot = self.channels.partition.slot(node) as u32;
        self.channels.holders.prefetch(slot);
        self.dense
            .iter()
            .for_each(|(_, cells)| cells.prefetch(slot));
    }

    /// The channels that may reach `node`, with its cell in each.
    #[inline]
    pub fn at(&self, node: Node) -> impl Iterator<Item = (Channel, Cell<A>)> {
        let Channels {
            partition,
            cells,
            holders,
            ..
        } = self.channels;
        let slot = partition.slot(node) as u32;
        let sparse = holders[slot]
            .iter()
            .map(|channel| (*channel, &cells[channel]));
        let all = self.dense.iter().copied().chain(sparse);
        all.map(move |(channel, cells)| (channel, cells.get(slot)))
    }
}
