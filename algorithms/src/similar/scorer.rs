//! Scores one node against all that are two steps away.
//!
//! Walking a hub's list for each of its neighbours would cost the square of its degree. So sources
//! next to the same hubs form a group, which sums and ranks what the hubs contribute just once.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Measure;
use crate::Node;
use crate::operators::{Global, Lookup, Neighborhoods, Ranks};

/// A middle with more members than this is a hub.
pub const HUB: usize = 128;
/// Adamic-Adar terms are summed as integers, in units of one over this.
const UNITS: f64 = (1_u64 << 36) as f64;

/// Another node, and its score.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Match {
    pub node: Node,
    pub score: f64,
}

/// The paths from a node through a middle to another of its members. A middle is a neighbour, or
/// for the ego measure a neighbour's persona.
pub struct Wedges<'a> {
    pub neighbors: &'a Neighborhoods,
    /// By node.
    pub middles: &'a Neighborhoods,
    /// By middle.
    pub members: &'a Neighborhoods,
    pub ranks: &'a Ranks,
}

impl Wedges<'_> {
    pub fn hubs(&self, node: Node) -> impl Iterator<Item = Node> {
        let middles = self.middles.of(node).iter().copied();
        middles.filter(|&middle| self.members.degree(middle) > HUB)
    }

    pub fn small(&self, node: Node) -> impl Iterator<Item = Node> {
        let middles = self.middles.of(node).iter().copied();
        middles.filter(|&middle| self.members.degree(middle) <= HUB)
    }

    /// Asks for the members of the node's middles that have at `most` so many.
    pub fn ask(&self, node: Node, most: usize, lookup: &mut Lookup<Node>) {
        for &middle in self.middles.of(node) {
            if self.members.degree(middle) <= most {
                lookup.want(middle, self.members.degree(middle));
            }
        }
    }
}

/// Sums by node, and the nodes that have one.
#[derive(Default)]
struct Sums {
    sums: Global<u64>,
    nodes: Vec<Node>,
}

impl Sums {
    /// Starts again with the wedges through `middles`.
    fn fill(
        &mut self,
        middles: impl Iterator<Item = Node>,
        measure: Measure,
        lists: &Lookup<Node>,
    ) {
        self.nodes.drain(..).for_each(|node| self.sums[node] = 0);
        for members in middles.map(|middle| lists.list(middle)) {
            let term = match measure {
                Measure::AdamicAdar => (UNITS / (members.len().max(2) as f64).ln()).round() as u64,
                _ => 1,
            };
            for &member in members {
                let sum = &mut self.sums[member];
                if *sum == 0 {
                    self.nodes.push(member);
                }
                *sum += term;
            }
        }
    }
}

pub struct Scorer {
    measure: Measure,
    top: usize,
    through_hubs: Sums,
    through_others: Sums,
    is_excluded: Global<bool>,
}

impl Scorer {
    pub fn new(measure: Measure, top: usize) -> Self {
        Self {
            measure,
            top,
            through_hubs: Sums::default(),
            through_others: Sums::default(),
            is_excluded: Global::new(false),
        }
    }

    /// Each node after the number of its group, in order.
    pub fn grouped(&self, nodes: Vec<Node>, wedges: &Wedges<'_>) -> Vec<(usize, Node)> {
        let mut groups = HashMap::default();
        let with_group = |node| {
            let mut hubs: Vec<_> = wedges.hubs(node).collect();
            if hubs.is_empty() {
                return (0, node);
            }
            hubs.sort_unstable();
            // The order of Jaccard scores depends on the source's degree.
            let degree = (self.measure == Measure::Jaccard).then(|| wedges.neighbors.degree(node));
            let next = groups.len() + 1;
            (*groups.entry((hubs, degree)).or_insert(next), node)
        };
        let mut tasks: Vec<_> = nodes.into_iter().map(with_group).collect();
        tasks.sort_unstable();
        tasks
    }

    #[inline]
    fn score(&self, degree: usize, other: Node, sum: u64, wedges: &Wedges<'_>) -> f64 {
        let sum = sum as i64 as f64;
        match self.measure {
            Measure::Common | Measure::Ego => sum,
            Measure::AdamicAdar => sum / UNITS,
            Measure::Jaccard => sum / ((degree + wedges.neighbors.degree(other)) as f64 - sum),
        }
    }

    /// Gives each of the [`grouped`](Self::grouped) `tasks` its best matches, in order.
    pub fn best(
        &mut self,
        tasks: &[(usize, Node)],
        wedges: &Wedges<'_>,
        lists: &Lookup<Node>,
        mut visit: impl FnMut(Node, &[Match]),
    ) {
        let (mut leaders, mut matches) = (Vec::new(), Vec::new());
        for group in tasks.chunk_by(|a, b| a.0 == b.0) {
            let degree = |node| wedges.neighbors.degree(node);
            let first = group[0].1;
            self.through_hubs
                .fill(wedges.hubs(first), self.measure, lists);
            let hubs = &self.through_hubs;
            leaders.clear();
            leaders.extend(hubs.nodes.iter().map(|&node| Match {
                node,
                score: self.score(degree(first), node, hubs.sums[node], wedges),
            }));
            // A source can rule out only itself and its neighbours.
            let needed = |node| self.top.saturating_add(degree(node) + 1);
            let most = group.iter().map(|task| needed(task.1)).max();
            keep_best(&mut leaders, most.unwrap_or(0), wedges.ranks);

            for &(_, source) in group {
                let degree = degree(source);
                self.through_others
                    .fill(wedges.small(source), self.measure, lists);
                self.exclude(source, wedges, true);
                let (hubs, others) = (&self.through_hubs.sums, &self.through_others);
                matches.clear();
                for &node in others.nodes.iter().filter(|&&node| !self.is_excluded[node]) {
                    let sum = others.sums[node] + if leaders.is_empty() { 0 } else { hubs[node] };
                    let score = self.score(degree, node, sum, wedges);
                    matches.push(Match { node, score });
                }
                let is_new =
                    |row: &&Match| others.sums[row.node] == 0 && !self.is_excluded[row.node];
                matches.extend(leaders.iter().filter(is_new).take(self.top));
                keep_best(&mut matches, self.top, wedges.ranks);
                visit(source, &matches);
                self.exclude(source, wedges, false);
            }
        }
    }

    /// Visits the scores of `source` as if it were next to no hub.
    pub fn without_hubs(
        &mut self,
        source: Node,
        wedges: &Wedges<'_>,
        lists: &Lookup<Node>,
        mut visit: impl FnMut(Node, f64),
    ) {
        self.through_others
            .fill(wedges.small(source), self.measure, lists);
        self.exclude(source, wedges, true);
        let (degree, others) = (wedges.neighbors.degree(source), &self.through_others);
        for &node in others.nodes.iter().filter(|&&node| !self.is_excluded[node]) {
            visit(node, self.score(degree, node, others.sums[node], wedges));
        }
        self.exclude(source, wedges, false);
    }

    fn exclude(&mut self, source: Node, wedges: &Wedges<'_>, is_excluded: bool) {
        for &node in wedges.neighbors.of(source).iter().chain([&source]) {
            self.is_excluded[node] = is_excluded;
        }
    }
}

/// Leaves the best `count`, in order.
fn keep_best(matches: &mut Vec<Match>, count: usize, ranks: &Ranks) {
    let order = |a: &Match, b: &Match| {
        let by_score = b.score.to_bits().cmp(&a.score.to_bits());
        by_score.then_with(|| ranks.of(a.node).cmp(&ranks.of(b.node)))
    };
    if matches.len() > count {
        matches.select_nth_unstable_by(count, order);
        matches.truncate(count);
    }
    matches.sort_unstable_by(order);
}
