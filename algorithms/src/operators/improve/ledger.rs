//! The objective of the published pieces, kept current from changes to their sums.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::objective::Objective;
use crate::operators::{NodeSet, Outbox, Peers, Sum};
use crate::{Node, Total};

/// Changes are combined for this many pieces at a time, which fit the cache.
const COMBINED: usize = 1 << 11;

/// A float sum that keeps what each addition rounds away, so that a long stream does not drift.
#[derive(Clone, Copy, Default)]
struct Compensated {
    sum: f64,
    lost: f64,
}

impl Compensated {
    fn add(&mut self, value: f64) {
        let sum = self.sum + value;
        let (large, small) = if self.sum.abs() >= value.abs() {
            (self.sum, value)
        } else {
            (value, self.sum)
        };
        (self.sum, self.lost) = (sum, self.lost + (large - sum + small));
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
struct Sums {
    inner: Total,
    volume: Total,
    size: i32,
}

impl Sums {
    fn add(&mut self, other: Self) {
        (self.inner, self.volume) = (self.inner.plus(other.inner), self.volume.plus(other.volume));
        self.size += other.size;
    }

    fn terms(self, objective: &impl Objective) -> [f64; 2] {
        match self.size {
            0 => [0.0; 2],
            size => objective.terms(self.inner.to_f64(), self.volume.to_f64(), size.into()),
        }
    }
}

pub struct Ledger {
    peers: Peers,
    recent: HashMap<Node, Sums>,
    due: Outbox<Vec<(Node, Sums)>>,
    /// At the owner of each piece.
    pieces: HashMap<Node, Sums>,
    touched: NodeSet,
    terms: [Compensated; 2],
}

impl Ledger {
    pub fn new(peers: Peers) -> Self {
        let (recent, pieces, terms) = Default::default();
        Self {
            recent,
            due: peers.outbox(),
            pieces,
            touched: NodeSet::new(peers.partition()),
            terms,
            peers,
        }
    }

    /// Adds to a piece's inner weight, which counts each edge twice, its volume and its size.
    #[inline]
    pub fn add(&mut self, piece: Node, inner: Total, volume: Total, size: i32) {
        self.recent.entry(piece).or_default().add(Sums {
            inner,
            volume,
            size,
        });
        if self.recent.len() == COMBINED {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.recent
            .drain()
            .for_each(|change| self.due.send(change.0, change));
    }

    /// The objective after all workers' changes, in a graph of this `volume`.
    pub async fn objective(&mut self, objective: &impl Objective, volume: f64) -> f64 {
        self.flush();
        let mut score = |sums: Sums, sign: f64| {
            let terms = self.terms.iter_mut().zip(sums.terms(objective));
            terms.for_each(|(sum, term)| sum.add(sign * term));
        };
        // Halfway through its changes a piece's sums may make no sense, so each is scored once.
        for (piece, change) in self.peers.route(self.due.take()).await {
            let sums = self.pieces.entry(piece).or_default();
            if self.touched.insert(piece) {
                score(*sums, -1.0);
            }
            sums.add(change);
        }
        for piece in self.touched.take() {
            match self.pieces[&piece] {
                Sums { size: 0, .. } => _ = self.pieces.remove(&piece),
                sums => score(sums, 1.0),
            }
        }
        let [reward, penalty] = self.terms.map(|term| term.sum + term.lost);
        let scales = objective.scales(volume);
        self.peers
            .share(reward * scales[0] - penalty * scales[1])
            .await
            .iter()
            .sum()
    }
}
