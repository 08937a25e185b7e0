//! What one worker's nodes hold of one channel.

use foldhash::HashMap;

use super::Amount;
use crate::operators::prefetch;

#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(4))] // There can be hundreds of millions.
pub struct Cell<A: Amount> {
    /// The sum of what the node's neighbours are sending it.
    pub received: A,
    /// What the node is sending along each unit of weight.
    pub rate: A::Rate,
}

impl<A: Amount> Cell<A> {
    fn is_empty(&self) -> bool {
        self.received.is_nil() && { self.rate } == A::Rate::default()
    }
}

/// Cells by slot: a plain array if the channel reaches much of the graph, and otherwise a sorted
/// list, which wastes no space, beside a hash map of recent arrivals.
#[derive(Default)]
pub struct Cells<A: Amount> {
    dense: bool,
    /// Empty if dense.
    slots: Vec<u32>,
    cells: Vec<Cell<A>>,
    recent: HashMap<u32, Cell<A>>,
}

impl<A: Amount> Cells<A> {
    pub fn is_dense(&self) -> bool {
        self.dense
    }

    /// The number of cells stored, empty ones included.
    pub fn stored(&self) -> usize {
        self.cells.len() + self.recent.len()
    }

    #[inline]
    pub fn get(&self, slot: u32) -> Cell<A> {
        let cell = match self.dense {
            true => self.cells.get(slot as usize),
            false => self
                .slots
                .binary_search(&slot)
                .map_or_else(|_| self.recent.get(&slot), |at| self.cells.get(at)),
        };
        cell.copied().unwrap_or_default()
    }

    #[inline]
    pub fn prefetch(&self, slot: u32) {
        if self.dense {
            prefetch(&self.cells, slot as usize);
        }
    }

    /// The cell at `slot`, which must be within the array if dense. Calls `added` if it is new.
    #[inline(always)]
    pub fn entry(&mut self, slot: u32, added: impl FnOnce()) -> &mut Cell<A> {
        if self.dense {
            &mut self.cells[slot as usize]
        } else {
            self.sparse_entry(slot, added)
        }
    }

    fn sparse_entry(&mut self, slot: u32, added: impl FnOnce()) -> &mut Cell<A> {
        match self.slots.binary_search(&slot) {
            Ok(at) => &mut self.cells[at],
            Err(_) => self.recent.entry(slot).or_insert_with(|| {
                added();
                Cell::default()
            }),
        }
    }

    /// Every stored cell of a sparse channel, and every cell in use of a dense one.
    pub fn for_each(&self, mut visit: impl FnMut(u32, Cell<A>)) {
        if self.dense {
            (0..)
                .zip(&self.cells)
                .filter(|(_, cell)| !cell.is_empty())
                .for_each(|(slot, cell)| visit(slot, *cell));
        } else {
            self.slots
                .iter()
                .zip(&self.cells)
                .chain(&self.recent)
                .for_each(|(slot, cell)| visit(*slot, *cell));
        }
    }

    /// The same cells as an array of `slots`.
    pub fn to_dense(&self, slots: usize) -> Self {
        let mut cells = vec![Cell::default(); slots];
        self.for_each(|slot, cell| cells[slot as usize] = cell);
        Self {
            dense: true,
            cells,
            ..Self::default()
        }
    }

    /// The same cells as a sorted list. Calls `dropped` for each empty one that was stored.
    pub fn to_sparse(&self, mut dropped: impl FnMut(u32)) -> Self {
        let mut kept = Vec::with_capacity(self.stored());
        self.for_each(|slot, cell| {
            if cell.is_empty() {
                dropped(slot)
            } else {
                kept.push((slot, cell))
            }
        });
        kept.sort_unstable_by_key(|&(slot, _)| slot);
        let slots = kept.iter().map(|&(slot, _)| slot).collect();
        let cells = kept.iter().map(|&(_, cell)| cell).collect();
        Self {
            slots,
            cells,
            ..Self::default()
        }
    }

    /// Whether enough has arrived to be worth sorting in.
    pub fn is_untidy(&self) -> bool {
        self.recent.len() > self.slots.len() / 4
    }
}
