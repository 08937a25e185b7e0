//! What an objective sees of a cluster, and what a move gains.

use serde::{Deserialize, Serialize};

use crate::Total;
use crate::operators::Sum;

/// A gain must exceed this share of the values it was computed from, or it may be rounding.
const NOISE: f64 = 1e-13;

/// What a node or a cluster adds up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// Twice the weight of the edges inside.
    pub inner: Total,
    /// The sum of weighted degrees.
    pub volume: Total,
    /// The number of the graph's nodes.
    pub size: i32,
    /// The sum of their names' fingerprints: it breaks ties alike on any number of workers.
    pub fingerprint: i64,
}

/// Inner weight, volume and size, as floats.
pub type Shape = [f64; 3];

impl Stats {
    /// Stats with nothing but inner weight.
    pub fn inside(inner: Total) -> Self {
        Self {
            inner,
            ..Self::default()
        }
    }

    #[inline]
    pub fn shape(self) -> Shape {
        [
            self.inner.roughly(),
            self.volume.roughly(),
            self.size.into(),
        ]
    }

    /// What a node brings to a cluster that it has `weight` to.
    #[inline]
    pub fn linked_by(self, weight: Total) -> Self {
        Self {
            inner: self.inner.plus(weight).plus(weight),
            ..self
        }
    }
}

impl Sum for Stats {
    #[inline]
    fn plus(self, other: Self) -> Self {
        let (inner, volume) = (self.inner.plus(other.inner), self.volume.plus(other.volume));
        Self {
            inner,
            volume,
            size: self.size.plus(other.size),
            fingerprint: self.fingerprint.plus(other.fingerprint),
        }
    }

    #[inline]
    fn minus(self, other: Self) -> Self {
        let (inner, volume) = (
            self.inner.minus(other.inner),
            self.volume.minus(other.volume),
        );
        Self {
            inner,
            volume,
            size: self.size.minus(other.size),
            fingerprint: self.fingerprint.minus(other.fingerprint),
        }
    }
}

/// A sum over clusters to maximise. More inner weight must never lower it, nor must splitting a
/// cluster into parts that have no edge between them.
pub trait Objective: Clone + 'static {
    /// Whether `scales` depends on the graph's volume.
    const FOLLOWS_VOLUME: bool = false;

    /// A cluster's reward and penalty, from twice its inner weight, its volume and its size.
    fn terms(&self, inner: f64, volume: f64, size: f64) -> [f64; 2];

    /// What reward and penalty are multiplied by in a graph of this volume.
    fn scales(&self, _volume: f64) -> [f64; 2] {
        [1.0, 1.0]
    }
}

/// An objective at a fixed volume of the graph.
pub struct Scorer<O> {
    pub objective: O,
    pub scales: [f64; 2],
}

impl<O: Objective> Scorer<O> {
    #[inline(always)]
    fn terms(&self, stats: Stats) -> [f64; 2] {
        let [inner, volume, size] = stats.shape();
        match stats.size {
            0 => [0.0; 2],
            _ => self.objective.terms(inner, volume, size),
        }
    }

    /// About how much a cluster's value rises when a node joins it that has `weight` to it.
    #[inline]
    pub fn rough_rise(&self, cluster: Shape, node: Shape, weight: Total) -> f64 {
        let old = self.objective.terms(cluster[0], cluster[1], cluster[2]);
        let new = self.objective.terms(
            cluster[0] + node[0] + 2.0 * weight.roughly(),
            cluster[1] + node[1],
            cluster[2] + node[2],
        );
        (new[0] - old[0]) * self.scales[0] - (new[1] - old[1]) * self.scales[1]
    }

    /// How much a cluster's value rises when `change` is added to it, less what may be rounding.
    #[inline(always)]
    pub fn rise(&self, cluster: Stats, change: Stats) -> f64 {
        let ([old_reward, old_penalty], [reward, penalty]) =
            (self.terms(cluster), self.terms(cluster.plus(change)));
        let reward = reward - old_reward - NOISE * (reward.abs() + old_reward.abs());
        let penalty = penalty - old_penalty + NOISE * (penalty + old_penalty);
        reward * self.scales[0] - penalty * self.scales[1]
    }
}
