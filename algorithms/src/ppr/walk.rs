//! When a node pushes, and which of a worker's nodes lead for each source.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::ranking::Nominee;
use crate::operators::Names;
use crate::operators::diffuse::{Amount, Channel, Diffusion, Reading, Rule};
use crate::{Name, Node};

/// Spares a scan of all that a source reaches, when it has changed little.
#[derive(Default)]
pub struct Leaders<A> {
    /// Every eligible node that ranks at or above `floor`, and maybe others.
    nodes: Vec<Node>,
    /// `None` if the next ranking must scan.
    floor: Option<(A, Reverse<Name>)>,
}

pub struct Walk<A> {
    damping: f64,
    one: f64,
    pub epsilon: f64,
    /// An entry for every source, on every worker.
    pub leaders: HashMap<Node, Leaders<A>>,
}

impl<A: Amount> Rule<A> for Walk<A> {
    fn reviewer(&mut self, source: Channel, _: u64) -> impl FnMut(Reading<'_, A>) -> Option<f64> {
        let (damping, stop) = (self.damping, 1.0 - self.damping);
        let base = stop * self.one;
        // Scores are `1 - d` of the mass that passes through. Each link rounds by up to one unit,
        // and a rate by its last bit: chasing less than that could go on for ever.
        let (band, noise) = (self.epsilon * base * damping, 2.0 / stop);
        let leaders = self.leaders.entry(source).or_default();
        move |Reading {
                  node,
                  received,
                  rate,
                  outflow,
              }| {
            if leaders
                .floor
                .as_ref()
                .is_some_and(|floor| received >= floor.0)
            {
                leaders.nodes.push(node);
            }
            let due = damping * (received.to_f64() + if node == source { base } else { 0.0 });
            if outflow.links == 0 {
                return Some(if node == source { 0.0 } else { due });
            }
            let (links, excess) = (f64::from(outflow.links), rate * outflow.weight - due);
            // A region that is cut off must drain instead of living on its own echo. The gap
            // between this floor and the band is wider than any echo, so nodes do not flicker.
            let (floor, noise) = (band * stop / 4.0, noise * (links + due * f64::EPSILON));
            let drains = rate > 0.0 && (due < floor || excess > (due * stop / 2.0).max(noise));
            let pushes = excess.abs() > (band * links).max(noise) || node == source && rate == 0.0;
            (drains || pushes).then(|| {
                if due < floor && node != source {
                    0.0
                } else {
                    due / outflow.weight
                }
            })
        }
    }
}

impl<A: Amount> Walk<A> {
    pub fn new(damping: f64, one: f64) -> Self {
        Self {
            damping,
            one,
            epsilon: f64::INFINITY,
            leaders: HashMap::default(),
        }
    }

    /// The mean net mass that a source has not pushed, given what all nodes have `received`.
    pub fn unspent(&self, received: i128) -> f64 {
        let pushed = received as f64 / (self.one * self.damping * self.leaders.len() as f64);
        if pushed.is_finite() {
            1.0 - pushed
        } else {
            0.0
        }
    }

    /// This worker's `top` eligible nodes for `source`.
    pub fn best(
        &mut self,
        source: Node,
        diffusion: &Diffusion<A>,
        top: usize,
        names: &Names,
        mut eligible: impl FnMut(Node) -> bool,
    ) -> Vec<Nominee<A>> {
        let cell = diffusion.channels.reader(source);
        let Leaders { nodes, floor } = self.leaders.entry(source).or_default();
        let better =
            |a: &(A, Node), b: &(A, Node)| b.0.cmp(&a.0).then_with(|| names[a.1].cmp(&names[b.1]));
        let mut candidates = Vec::new();
        if let Some(floor) = floor {
            nodes.sort_unstable();
            nodes.dedup();
            candidates.extend(nodes.iter().map(|&node| (cell(node).received, node)));
            let holds = |&(score, node): &(A, Node)| {
                (score, Reverse(&names[node])) >= (floor.0, Reverse(&floor.1.0))
            };
            candidates.retain(|candidate| {
                candidate.1 != source && holds(candidate) && eligible(candidate.1)
            });
        }
        if candidates.len() < top {
            *floor = None;
            candidates.clear();
            diffusion.channels.for_each_node(source, |node, cell| {
                candidates.extend(
                    ({ cell.received } > A::default() && node != source)
                        .then_some((cell.received, node)),
                );
            });
        }

        // Keep twice what is asked for, so that a few falling scores force no scan.
        let (mut kept, mut rest, mut wanted) =
            (Vec::new(), candidates.as_mut_slice(), top.saturating_mul(2));
        while kept.len() < top && !rest.is_empty() {
            let count = wanted.min(rest.len());
            if count < rest.len() {
                let (_, &mut (score, node), _) = rest.select_nth_unstable_by(count - 1, better);
                *floor = Some((score, Reverse(names[node].clone())));
            } else if wanted > top.saturating_mul(2) {
                *floor = None;
            }
            let (next, later) = rest.split_at_mut(count);
            kept.extend(next.iter().filter(|candidate| eligible(candidate.1)));
            (rest, wanted) = (later, wanted.saturating_mul(2));
        }
        *nodes = kept
            .iter()
            .filter(|_| floor.is_some())
            .map(|&(_, node)| node)
            .collect();

        if diffusion.owns(source) && eligible(source) {
            let stays = diffusion.wiring.outflow(source).links == 0;
            let base = A::of(if stays {
                self.one
            } else {
                (1.0 - self.damping) * self.one
            });
            kept.push((base.plus(cell(source).received), source));
        }
        if kept.len() > top {
            kept.select_nth_unstable_by(top, better);
            kept.truncate(top);
        }
        kept.into_iter()
            .map(|(score, node)| Nominee {
                score: Reverse(score),
                name: names[node].clone(),
                node,
            })
            .collect()
    }
}
