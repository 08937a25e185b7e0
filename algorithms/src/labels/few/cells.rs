//! What one worker's nodes hold of a few labels, side by side.
//!
//! A node counts what it receives in whole steps, so that sums are exact in any order. It sizes its
//! own step to its total weight, which lets a double hold the sum whatever the weights.

use std::array::from_fn;
use std::ops::Range;

use super::count::Count;
use super::gauge::Gauge;
use crate::labels::precision::Precision;
use crate::operators::diffuse::Outflow;
use crate::operators::prefetch;

/// The labels in a [`Line`].
pub const LANES: usize = 4;

/// The scores of one line, before and after a change.
pub type Change<C> = [[<C as Count>::Float; LANES]; 2];

/// Four labels of one node. A node's first line also holds what they all share.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Line<C: Count> {
    pub received: [C; LANES],
    /// The scores that the neighbours know.
    pub told: [C::Float; LANES],
    /// The steps that a score of 1 brings along a weight of 1: a power of two, or 0 without links.
    unit: C::Float,
    /// The score that one step makes.
    pub step: C::Float,
    /// Each link rounds by up to a step; chasing less than this could go on for ever.
    pub noise: f32,
    pub is_seed: bool,
    is_touched: bool,
}

impl<C: Count> Line<C> {
    /// The steps that a score of 1 brings along a link. Ask the first line.
    #[inline(always)]
    pub fn steps_along(&self, weight: C::Float) -> f64 {
        weight.into() * self.unit.into()
    }
}

pub struct Cells<C: Count> {
    pub precision: Precision,
    lines: Vec<Line<C>>,
    /// Lines for each node.
    width: usize,
    /// The slots that are due a review.
    touched: Vec<u32>,
}

impl<C: Count> Cells<C> {
    pub fn new(precision: Precision) -> Self {
        Self {
            precision,
            lines: Vec::new(),
            width: 1,
            touched: Vec::new(),
        }
    }

    pub fn slots(&self) -> usize {
        self.lines.len() / self.width
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Makes room for this many `slots` and `lanes`.
    pub fn cover(&mut self, slots: usize, lanes: usize) {
        let (slots, width) = (slots.max(self.slots()), lanes.div_ceil(LANES));
        if width > self.width {
            let mut wider = Vec::with_capacity((slots + slots / 16) * width);
            for lines in self.lines.chunks(self.width) {
                wider.extend(lines);
                wider.resize(wider.len().next_multiple_of(width), Line::default());
            }
            (self.lines, self.width) = (wider, width);
        } else if slots * self.width > 2 * self.lines.capacity() {
            self.lines
                .reserve_exact((slots + slots / 16) * self.width - self.lines.len());
        }
        self.lines.resize(slots * self.width, Line::default());
    }

    /// The lines of a slot; none if there is no room for it yet.
    #[inline(always)]
    pub fn at(&self, slot: usize) -> &[Line<C>] {
        let lines = self.lines.get(lines_of(slot, self.width));
        lines.unwrap_or_default()
    }

    #[inline(always)]
    pub fn at_mut(&mut self, slot: usize) -> &mut [Line<C>] {
        &mut self.lines[lines_of(slot, self.width)]
    }

    #[inline(always)]
    pub fn prefetch(&self, slot: usize) {
        prefetch_slot(&self.lines, slot, self.width);
    }

    /// Has a slot reviewed.
    pub fn touch(&mut self, slot: usize) {
        self.open(self.width).touch(slot);
    }

    /// The cells, for a round. Its loops unroll where their `width` is given as a constant.
    #[inline(always)]
    pub fn open(&mut self, width: usize) -> Open<'_, C> {
        debug_assert_eq!(width, self.width);
        Open {
            precision: self.precision,
            lines: &mut self.lines,
            width,
            touched: &mut self.touched,
        }
    }

    pub fn is_at_rest(&self) -> bool {
        self.touched.is_empty()
    }

    /// Follows a change of a node's links. If its step no longer suits their weight, it forgets
    /// what it has received, and says so.
    pub fn reweigh(&mut self, slot: usize, outflow: &Outflow) -> bool {
        let decay = self.precision.decay;
        self.touch(slot);
        let lines = self.at_mut(slot);
        let fill = outflow.weight * lines[0].unit.into() / C::STEPS;
        let starts_again = !(1.0 / 32.0..=1.0).contains(&fill);
        if starts_again {
            const EXPONENT: u64 = 0x7ff << 52;
            let unit = f64::from_bits((C::STEPS / 2.0 / outflow.weight).to_bits() & EXPONENT);
            lines[0].unit = C::float(if outflow.links == 0 { 0.0 } else { unit });
            for line in &mut *lines {
                line.received = Default::default();
            }
        }
        let step = match outflow.links {
            0 => 0.0,
            _ => (1.0 - decay) / (outflow.weight * lines[0].unit.into()),
        };
        lines[0].step = C::float(step);
        lines[0].noise = (step * f64::from(outflow.links) * 2.0 / decay) as f32;
        starts_again
    }
}

#[inline(always)]
fn lines_of(slot: usize, width: usize) -> Range<usize> {
    slot * width..slot * width + width
}

/// Starts loading a slot. The processor follows on from its first two lines.
#[inline(always)]
fn prefetch_slot<C: Count>(lines: &[Line<C>], slot: usize, width: usize) {
    (0..width.min(2)).for_each(|line| prefetch(lines, slot * width + line));
}

/// See [`Cells::open`].
pub struct Open<'a, C: Count> {
    precision: Precision,
    lines: &'a mut [Line<C>],
    width: usize,
    touched: &'a mut Vec<u32>,
}

impl<C: Count> Open<'_, C> {
    #[inline(always)]
    fn at_mut(&mut self, slot: usize) -> &mut [Line<C>] {
        &mut self.lines[lines_of(slot, self.width)]
    }

    #[inline(always)]
    pub fn prefetch(&self, slot: usize) {
        prefetch_slot(self.lines, slot, self.width);
    }

    #[inline(always)]
    fn touch(&mut self, slot: usize) {
        let is_new = !std::mem::replace(&mut self.at_mut(slot)[0].is_touched, true);
        // Whether it is new is a coin toss, so the list grows without a branch.
        let count = self.touched.len();
        self.touched.push(slot as u32);
        self.touched.truncate(count + usize::from(is_new));
    }

    /// The slots that are due a review, each of which must then get it.
    #[inline(always)]
    pub fn take_touched(&mut self) -> Vec<u32> {
        let room = Vec::with_capacity(self.touched.len().min(1 << 14));
        std::mem::replace(self.touched, room)
    }

    /// Takes in a neighbour's change, for each line, along a link of this `weight`.
    #[inline(always)]
    pub fn receive(&mut self, slot: usize, changes: &[Change<C>], weight: C::Float) {
        let lines = self.at_mut(slot);
        let steps = lines[0].steps_along(weight);
        let changes = &changes[..lines.len()];
        for (line, [old, new]) in lines.iter_mut().zip(changes) {
            let brings = |score: C::Float| C::of(score.into() * steps);
            line.received =
                from_fn(|lane| line.received[lane] + (brings(new[lane]) - brings(old[lane])));
        }
        self.touch(slot);
    }

    /// Says whether a touched slot may have something to [tell](Self::tell).
    #[inline(always)]
    pub fn review(&mut self, slot: usize) -> bool {
        let (precision, lines) = (self.precision, self.at_mut(slot));
        lines[0].is_touched = false;
        let (gauge, mut off) = (Gauge::new(precision, lines), [0_u64; LANES]);
        for line in &*lines {
            let scores = gauge.scores(line);
            off = from_fn(|lane| {
                off[lane] | u64::from(gauge.is_off(scores[lane], line.told[lane].into()))
            });
        }
        off.into_iter()
            .fold(lines[0].is_seed.into(), |any: u64, off| any | off)
            != 0
    }

    /// Tells a slot's scores anew, lists the `changes`, and says whether there are any. A seed
    /// tells the scores that it was `given`, by lane.
    #[inline(always)]
    pub fn tell(
        &mut self,
        slot: usize,
        given: impl Fn(usize) -> f64,
        changes: &mut Vec<Change<C>>,
    ) -> bool {
        let (precision, lines) = (self.precision, self.at_mut(slot));
        let (gauge, is_seed) = (Gauge::new(precision, lines), lines[0].is_seed);
        let given = |at| from_fn(|lane| C::float(given(at * LANES + lane)));
        if is_seed && (0..).zip(&*lines).all(|(at, line)| line.told == given(at)) {
            return false;
        }
        for (at, line) in lines.iter_mut().enumerate() {
            let scores = gauge.scores(line);
            let new = match is_seed {
                true => given(at),
                false => from_fn(|lane| C::float(gauge.anew(scores[lane], line.told[lane].into()))),
            };
            changes.push([std::mem::replace(&mut line.told, new), new]);
        }
        true
    }
}
