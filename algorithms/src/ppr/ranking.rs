//! The published rows of each source, at the source's owner.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Proximity;
use crate::operators::diffuse::Amount;
use crate::operators::{Inbox, Output};
use crate::{Name, Node};

/// A row is published again once it has moved by this much of itself.
const REPUBLISH: f64 = 5e-4;

/// One of a worker's best nodes for a source. The best sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Nominee<A> {
    pub score: Reverse<A>,
    pub name: Name,
    pub node: Node,
}

pub struct Ranking {
    top: usize,
    one: f64,
    /// Ordered by node.
    published: HashMap<Node, Vec<(Node, f64)>>,
}

impl Ranking {
    pub fn new(top: usize, one: f64) -> Self {
        Self {
            top,
            one,
            published: HashMap::default(),
        }
    }

    /// Publishes the best of all workers' nominees.
    pub fn merge<A: Amount>(
        &mut self,
        inbox: Inbox<Vec<(Node, Vec<Nominee<A>>)>>,
        output: &Output<Proximity>,
    ) {
        let mut by_source: HashMap<Node, Vec<Nominee<A>>> = HashMap::default();
        for (source, nominees) in inbox {
            by_source.entry(source).or_default().extend(nominees);
        }
        for (source, mut nominees) in by_source {
            if nominees.len() > self.top {
                nominees.select_nth_unstable(self.top);
                nominees.truncate(self.top);
            }
            let rows = nominees
                .iter()
                .map(|best| (best.node, (best.score.0.to_f64() / self.one).min(1.0)));
            self.publish(source, rows.collect(), output);
        }
    }

    /// Makes `rows` the rows of `source`, but for scores that have hardly moved.
    pub fn publish(
        &mut self,
        source: Node,
        mut rows: Vec<(Node, f64)>,
        output: &Output<Proximity>,
    ) {
        rows.sort_unstable_by_key(|row| row.0);
        let old = self.published.remove(&source).unwrap_or_default();
        let give = |&(node, score): &(Node, f64), diff| {
            output.give(
                Proximity {
                    source,
                    node,
                    score: score.into(),
                },
                diff,
            )
        };
        crate::republish::keep_close_scores(&old, &mut rows, REPUBLISH, give);
        if !rows.is_empty() {
            self.published.insert(source, rows);
        }
    }
}
