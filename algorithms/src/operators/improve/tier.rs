//! One level of the hierarchy that local moves work on.

use super::Stats;
use super::clustering::{Assignment, Clusters};
use super::moves::Board;
use crate::operators::contract::{Level, Move, Onward};
use crate::operators::{Global, Local, NONE, Partition, Peers, Relinked, Sum};
use crate::{Node, Total};

/// A group is taken apart once its members' links have changed by its volume over this. Groups that
/// only ever gain and lose single nodes grow coarse, and can no longer move a community as one.
const WEAR_DIVISOR: isize = 2;

/// A node's new size and fingerprint; size 0 if it is gone.
pub type Resized = (Node, i32, i64);

/// A graph whose nodes each have a *label*, their cluster in the result, and a *group*: a part of
/// that cluster that holds together, and is one node of the next tier.
pub struct Tier {
    pub level: Level<Total>,
    pub nodes: Local<Stats>,
    pub labels: Assignment,
    pub groups: Assignment,
    pub group_stats: Clusters,
    /// How much weight has changed in each group since it was formed.
    wear: Global<Total>,
    /// This worker's members of worn-out groups, which must regroup.
    pub worn_out: Vec<Node>,
    /// Groups whose size may have changed, for the next tier.
    resized_groups: Vec<Node>,
    /// The number of nodes on all workers.
    pub population: usize,
    has_neighbors: Local<bool>,
    /// The number of this worker's nodes that have a neighbour.
    pub linked: usize,
}

impl Tier {
    pub fn new(partition: Partition) -> Self {
        Self {
            level: Level::new(partition, Onward::SummedWithLoops),
            nodes: Local::new(partition, Stats::default()),
            labels: Assignment::new(partition),
            groups: Assignment::new(partition),
            group_stats: Clusters::new(),
            wear: Global::default(),
            worn_out: Vec::new(),
            resized_groups: Vec::new(),
            population: 0,
            has_neighbors: Local::new(partition, false),
            linked: 0,
        }
    }

    pub fn label_board<'a>(&'a mut self, clusters: &'a mut Clusters) -> Board<'a> {
        Board {
            links: &self.level.links,
            nodes: &self.nodes,
            clusters,
            assignment: &mut self.labels,
            within: None,
            audience: None,
        }
    }

    pub fn group_board(&mut self) -> Board<'_> {
        let within = Some(&self.labels.cluster);
        Board {
            links: &self.level.links,
            nodes: &self.nodes,
            clusters: &mut self.group_stats,
            assignment: &mut self.groups,
            within,
            audience: None,
        }
    }

    /// Takes in changed links and the `resized` nodes of all workers, which have labels already.
    /// Only the ground tier is given the `clusters`: to them, changes above it are nothing new.
    pub async fn absorb(
        &mut self,
        relinked: &Relinked<Total>,
        resized: &[Resized],
        mut clusters: Option<&mut Clusters>,
        peers: &Peers,
    ) {
        let (mut changes, mut links) = (Vec::new(), Vec::new());
        for &(node, size, fingerprint) in resized {
            if size > 0 && self.groups.cluster[node] == NONE {
                self.groups.assign(node, self.group_stats.open());
                self.population += 1;
            }
            self.resized_groups.push(self.groups.cluster[node]);
            if peers.partition().owns(node) {
                let old = self.nodes[node];
                if old.size == 0 || size == 0 {
                    self.wake(node);
                }
                let change = Stats {
                    size: size - old.size,
                    fingerprint: fingerprint.minus(old.fingerprint),
                    ..Stats::default()
                };
                self.nodes[node] = old.plus(change);
                changes.extend((!change.is_nil()).then_some((node, change, Total::default())));
            }
        }
        for &node in &relinked.started {
            links.clear();
            links.extend(self.level.links.links(node));
            changes.push(self.reweigh(node, links.iter().copied()));
        }
        for (node, links) in relinked.by_node() {
            changes.push(
                self.reweigh(
                    node,
                    links
                        .iter()
                        .map(|link| (link.neighbor, link.new.minus(link.old))),
                ),
            );
        }
        for (node, change, inside_label) in peers.pool(changes).await {
            self.group_stats.add(self.groups.cluster[node], change);
            if let Some(clusters) = &mut clusters {
                clusters.add(
                    self.labels.cluster[node],
                    Stats {
                        inner: inside_label,
                        ..change
                    },
                );
            }
        }
        if self.level.is_grouped() {
            self.wear_down(relinked, peers).await;
        }
        for &(node, ..) in resized.iter().filter(|resized| resized.1 == 0) {
            if self.groups.cluster[node] != NONE {
                self.population -= 1;
                self.groups.assign(node, NONE);
                self.labels.assign(node, NONE);
            }
        }
    }

    /// Adds changed links to the wear of their groups. Regrouping is then paid for by the changes.
    async fn wear_down(&mut self, relinked: &Relinked<Total>, peers: &Peers) {
        let own = relinked.by_node().map(|(node, links)| {
            let changed = links
                .iter()
                .map(|link| link.new.minus(link.old).magnitude());
            (
                self.groups.cluster[node],
                changed.fold(Total::ZERO, Total::plus),
            )
        });
        let changes = peers.pool(own.collect()).await;
        changes
            .iter()
            .for_each(|&(group, weight)| self.wear[group] = self.wear[group].plus(weight));

        for (group, _) in changes {
            let volume = self.group_stats.get(group).volume.magnitude();
            if self.wear[group].times(WEAR_DIVISOR) > volume {
                self.wear.take(group);
                self.worn_out.extend(self.level.members(group));
            }
        }
    }

    pub fn wake(&mut self, node: Node) {
        self.labels.awake.insert(node);
        self.groups.awake.insert(node);
    }

    /// Adds weight to a node's links. Returns the change to its group, and to its label's inner weight.
    fn reweigh(
        &mut self,
        node: Node,
        added: impl Iterator<Item = (Node, Total)>,
    ) -> (Node, Stats, Total) {
        let (mut change, mut own) = (Stats::default(), Stats::default());
        let (mut inside_label, mut disturbance) = (Total::default(), Total::default());
        for (other, weight) in added {
            let weight_if = |holds: bool| if holds { weight } else { Total::default() };
            change.volume = change.volume.plus(weight);
            own.inner = own.inner.plus(weight_if(other == node));
            change.inner = change.inner.plus(weight_if(
                self.groups.cluster[other] == self.groups.cluster[node],
            ));
            inside_label = inside_label.plus(weight_if(
                self.labels.cluster[other] == self.labels.cluster[node],
            ));
            disturbance = disturbance.plus(weight.magnitude());
        }
        self.nodes[node] = self.nodes[node].plus(Stats {
            volume: change.volume,
            ..own
        });
        self.labels.disturb(node, disturbance);
        self.groups.disturb(node, disturbance);
        let has_neighbors = self
            .level
            .links
            .neighbors(node)
            .iter()
            .any(|&other| other != node);
        self.linked =
            self.linked + usize::from(has_neighbors) - usize::from(self.has_neighbors[node]);
        self.has_neighbors[node] = has_neighbors;
        (node, change, inside_label)
    }

    /// Every node of every worker.
    pub fn all_nodes(&self) -> impl Iterator<Item = Node> {
        (0..self.groups.cluster.bound() as Node).filter(|&node| self.groups.cluster[node] != NONE)
    }

    /// Passes the groups of the `regrouped` nodes and the labels of the `relabelled` ones on to the
    /// tier `above`, and returns its resized nodes.
    pub fn hand_up(
        &mut self,
        regrouped: Vec<Node>,
        relabelled: &[Node],
        above: &mut Tier,
    ) -> Vec<Resized> {
        for &node in regrouped.iter().chain(relabelled) {
            let (group, label) = (self.groups.cluster[node], self.labels.cluster[node]);
            if group != NONE && above.labels.cluster[group] != label {
                above.labels.assign(group, label);
            }
        }
        let mut moves: Vec<Move> = regrouped
            .into_iter()
            .map(|node| (node, self.groups.cluster[node]))
            .collect();
        moves.retain(|&(node, group)| self.level.group(node) != group);
        let mut groups = std::mem::take(&mut self.resized_groups);
        groups.extend(
            moves
                .iter()
                .flat_map(|&(node, group)| [self.level.group(node), group]),
        );
        groups.sort_unstable();
        groups.dedup();
        self.level.regroup(moves.iter().copied());
        groups
            .iter()
            .filter(|&&group| group != NONE && self.group_stats.get(group).size == 0)
            .for_each(|&group| _ = self.wear.take(group));
        let stats = groups
            .into_iter()
            .filter(|&group| group != NONE)
            .map(|group| (group, self.group_stats.get(group)));
        let known =
            stats.filter(|&(group, stats)| stats.size > 0 || above.groups.cluster[group] != NONE);
        known
            .map(|(group, stats)| (group, stats.size, stats.fingerprint))
            .collect()
    }

    /// Makes this the top tier, which hands nothing up.
    pub fn cap(&mut self, had_above: bool) {
        self.resized_groups.clear();
        if had_above {
            self.wear = Global::default();
            self.level.ungroup();
        }
    }
}
