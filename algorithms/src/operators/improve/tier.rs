//! One level of the hierarchy that local moves work on.

use super::Stats;
use super::clustering::{Assignment, Board, Clusters};
use super::patience::disturbance;
use crate::operators::contract::{Level, Move, Onward};
use crate::operators::{Global, Local, NONE, NodeSet, Partition, Peers, Relinked, Sum};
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
    resized_groups: NodeSet,
    /// Whether every node starts alone under its label. There are then no groups until
    /// [`Self::group_by_label`].
    pub is_bare: bool,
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
            resized_groups: NodeSet::of_all_workers(),
            is_bare: false,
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
        let last = resized.iter().map(|resized| resized.0).max().unwrap_or(0);
        self.nodes.cover(last);
        if self.is_bare {
            return self.fill(resized, peers.partition());
        }
        let (mut changes, mut links) = (Vec::new(), Vec::new());
        for &(node, size, fingerprint) in resized {
            if size > 0 && self.groups.cluster[node] == NONE {
                self.groups.assign(node, self.group_stats.open());
                self.population += 1;
            }
            self.resized_groups
                .extend(Some(self.groups.cluster[node]).filter(|&group| group != NONE));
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
        let mut later = relinked.links.iter().skip(16);
        for (node, links) in relinked.by_node() {
            for link in later.by_ref().take(links.len()) {
                self.groups.cluster.prefetch(link.neighbor);
                self.labels.cluster.prefetch(link.neighbor);
            }
            changes.push(
                self.reweigh(
                    node,
                    links
                        .iter()
                        .map(|link| (link.neighbor, link.new.minus(link.old))),
                ),
            );
        }
        for changes in peers.pooled(changes).await.lists() {
            self.count_changes(changes, clusters.as_deref_mut());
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

    /// Adds changes of nodes, as [`Self::reweigh`] gives them, to their groups and `clusters`.
    fn count_changes(
        &mut self,
        changes: &[(Node, Stats, Total)],
        mut clusters: Option<&mut Clusters>,
    ) {
        for (at, &(node, change, inner)) in changes.iter().enumerate() {
            let later = changes.get(at + 8).map_or(node, |later| later.0);
            self.group_stats.prefetch_whole(self.groups.cluster[later]);
            self.group_stats.add(self.groups.cluster[node], change);
            if let Some(clusters) = &mut clusters {
                clusters.prefetch_whole(self.labels.cluster[later]);
                clusters.add(self.labels.cluster[node], Stats { inner, ..change });
            }
        }
    }

    /// Takes in the nodes of a bare tier, whose links are all new.
    fn fill(&mut self, nodes: &[Resized], partition: Partition) {
        self.population = nodes.len();
        for &(node, size, fingerprint) in nodes.iter().filter(|node| partition.owns(node.0)) {
            let mut stats = Stats {
                size,
                fingerprint,
                ..Stats::default()
            };
            for (other, weight) in self.level.links.links(node) {
                stats.volume = stats.volume.plus(weight);
                if other == node {
                    stats.inner = weight;
                }
            }
            self.nodes[node] = stats;
            self.labels.awake.insert(node);
            self.note_neighbors(node);
        }
    }

    /// Makes this a bare tier at the top, and returns the clusters of its nodes, each alone.
    pub async fn lay_bare(&mut self, peers: &Peers) -> Clusters {
        self.cap(true);
        (self.groups, self.group_stats) = (Assignment::new(peers.partition()), Clusters::new());
        (self.is_bare, self.worn_out) = (true, Vec::new());
        let live = self.nodes.nodes().filter(|&node| self.nodes[node].size > 0);
        let own: Vec<_> = live.map(|node| (node, self.nodes[node])).collect();
        self.labels.awake.extend(own.iter().map(|&(node, _)| node));
        let (all, mut clusters) = (peers.pooled(own).await, Clusters::new());
        clusters.expect(all.len());
        all.lasts()
            .for_each(|last| self.labels.cluster.cover(last.0));
        for &(node, stats) in all.iter() {
            let label = clusters.open();
            clusters.add(label, stats);
            self.labels.assign(node, label);
        }
        clusters
    }

    /// Makes each cluster of a bare tier a group. Searching for groups would only repeat the
    /// search that has just found the clusters.
    pub fn group_by_label(&mut self, clusters: &Clusters) {
        (self.group_stats, self.groups.cluster) = clusters.compacted(&self.labels.cluster);
        self.groups.patience = self.labels.patience.clone();
        self.is_bare = false;
    }

    /// Closes the gaps between the groups' numbers, before a tier above is sized by them.
    pub fn compact_groups(&mut self) {
        (self.group_stats, self.groups.cluster) = self.group_stats.compacted(&self.groups.cluster);
        self.resized_groups.take();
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
        let (mut inside_label, mut changed) = (Total::default(), Total::default());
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
            changed = changed.plus(weight.magnitude());
        }
        self.nodes[node] = self.nodes[node].plus(Stats {
            volume: change.volume,
            ..own
        });
        self.labels.disturb(node, disturbance(changed));
        self.groups.disturb(node, disturbance(changed));
        self.note_neighbors(node);
        (node, change, inside_label)
    }

    #[inline]
    fn note_neighbors(&mut self, node: Node) {
        let has_neighbors = self
            .level
            .links
            .neighbors(node)
            .iter()
            .any(|&other| other != node);
        let had_neighbors = std::mem::replace(&mut self.has_neighbors[node], has_neighbors);
        self.linked = self.linked + usize::from(has_neighbors) - usize::from(had_neighbors);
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
        for &(node, group) in &moves {
            let groups = [self.level.group(node), group].into_iter();
            self.resized_groups
                .extend(groups.filter(|&group| group != NONE));
        }
        let groups = self.resized_groups.take();
        self.level.regroup(moves.iter().copied());
        groups
            .iter()
            .filter(|&&group| self.group_stats.get(group).size == 0)
            .for_each(|&group| _ = self.wear.take(group));
        let stats = groups
            .into_iter()
            .map(|group| (group, self.group_stats.get(group)));
        let known =
            stats.filter(|&(group, stats)| stats.size > 0 || above.groups.cluster[group] != NONE);
        known
            .map(|(group, stats)| (group, stats.size, stats.fingerprint))
            .collect()
    }

    /// Makes this the top tier, which hands nothing up.
    pub fn cap(&mut self, had_above: bool) {
        self.resized_groups.take();
        if had_above {
            self.wear = Global::default();
            self.level.ungroup();
        }
    }
}
