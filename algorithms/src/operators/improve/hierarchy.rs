//! Tiers of ever larger groups, each of which may change cluster as one.

use foldhash::HashMap;

use super::clustering::{Board, Clusters};
use super::moves::Mover;
use super::objective::{Objective, Scorer, Stats};
use super::tier::{Resized, Tier};
use crate::operators::{Global, Links, Members, NONE, Peers, Relinked};
use crate::{Name, Node, Total};

/// A cluster of up to this many nodes is taken apart when one of its edges changes. Carrying on
/// from the old clusters alone drifts several percent below a fresh run.
const LARGEST_DISSOLVED: i32 = 32;

/// The graph's volume is followed in steps of this share, so that one edge does not wake every node.
const VOLUME_STEP: f64 = 0.05;

/// A tier gets another above it once its groups merge one linked node in this many, and loses it
/// at a quarter of that.
const MERGES_WORTH_A_TIER: usize = 200;

/// Above this many linked nodes, a near copy of a tier costs more than its few moves gain.
const LARGE_TIER: usize = 4096;
const MERGES_WORTH_A_LARGE_TIER: usize = 16;

/// From cold, this many tiers take their clusters as their groups. They hold most of the links,
/// while nearly all that refinement gains is gained above them.
const BARE_TIERS: usize = 2;

pub struct Hierarchy<O> {
    peers: Peers,
    tiers: Vec<Tier>,
    clusters: Clusters,
    mover: Mover,
    pub scorer: Scorer<O>,
    /// The volume that `scorer` assumes.
    assumed_volume: f64,
    /// The ground nodes' labels as the last epoch ended, and the members of each.
    pub settled: Global<Node>,
    members: Members,
    dissolved: Global<bool>,
}

impl<O: Objective> Hierarchy<O> {
    pub fn new(peers: Peers, objective: O) -> Self {
        Self {
            tiers: vec![Tier::new(peers.partition())],
            clusters: Clusters::new(),
            mover: Mover::new(peers.clone()),
            scorer: Scorer {
                objective,
                scales: [1.0; 2],
            },
            assumed_volume: 0.0,
            settled: Global::new(NONE),
            members: Members::new(peers.partition()),
            dissolved: Global::new(false),
            peers,
        }
    }

    pub fn ground(&self) -> &Tier {
        &self.tiers[0]
    }

    /// Takes in an epoch's changes. A new node starts in a cluster with those of the same `start`
    /// id, or else alone.
    pub async fn absorb(
        &mut self,
        links: Links<Total>,
        resized: Vec<Resized>,
        start: Vec<(Node, Name)>,
    ) -> Relinked<Total> {
        let (resized, start) = (self.peers.pool(resized).await, self.peers.pool(start).await);
        let (start, mut started): (HashMap<_, _>, HashMap<_, _>) =
            (start.into_iter().collect(), HashMap::default());
        let ground = &mut self.tiers[0];
        ground.is_bare = ground.population == 0 && start.is_empty();
        for &(node, ..) in resized
            .iter()
            .filter(|resized| resized.1 > 0 && !ground.is_bare)
        {
            let label = match start.get(&node) {
                Some(id) => *started.entry(id).or_insert_with(|| self.clusters.open()),
                None => self.clusters.open(),
            };
            ground.labels.assign(node, label);
        }
        let relinked = ground.level.relink(self.peers.route(links).await.batches);
        ground
            .absorb(&relinked, &resized, Some(&mut self.clusters), &self.peers)
            .await;
        if ground.is_bare {
            self.start_afresh().await;
        }
        relinked
    }

    /// Puts every node in a cluster of its own.
    async fn start_afresh(&mut self) {
        self.tiers.truncate(1);
        self.clusters = self.tiers[0].lay_bare(&self.peers).await;
    }

    /// Takes apart the small clusters of this worker's `touched` nodes, and lets them form again.
    /// Most come out as they were, so the rest of the graph hears only of those that do not.
    async fn reform(&mut self, touched: impl Iterator<Item = Node>) {
        let (ground, partition) = (&mut self.tiers[0], self.peers.partition());
        let is_small =
            |&label: &Node| label != NONE && self.clusters.get(label).size <= LARGEST_DISSOLVED;
        let labels = self
            .peers
            .union(
                touched
                    .filter(|&node| ground.labels.awake.contains(node))
                    .map(|node| self.settled[node])
                    .filter(is_small)
                    .collect(),
            )
            .await;
        if labels.is_empty() {
            return;
        }
        let size = |&label: &Node| self.clusters.get(label).size as usize;
        if labels.iter().map(size).sum::<usize>() > 16 + ground.population / 2 {
            // Little would be kept, and building is faster than mending.
            return self.start_afresh().await;
        }
        let mut own = self.members.of_all(labels.iter().copied());
        own.retain(|&node| ground.labels.cluster[node] != NONE);
        let dissolved = self.peers.pool(own.clone()).await;
        let before: HashMap<Node, Stats> = labels
            .into_iter()
            .map(|label| (label, self.clusters.get(label)))
            .collect();
        dissolved
            .iter()
            .for_each(|&node| self.dissolved[node] = true);
        let mut board = Board {
            audience: Some(&self.dissolved),
            ..ground.label_board(&mut self.clusters)
        };
        self.mover.isolate(own, &mut board).await;
        self.mover.improve(&mut board, &self.scorer).await;

        let mut restored = HashMap::default();
        for node in dissolved {
            self.dissolved[node] = false;
            let (old, new) = (self.settled[node], ground.labels.cluster[node]);
            if old != new
                && self.clusters.get(old).size == 0
                && self.clusters.get(new) == before[&old]
            {
                self.clusters.renumber(new, old);
                restored.insert(new, old);
            }
            ground.labels.cluster[node] = restored.get(&new).copied().unwrap_or(new);
        }
        let mut changed = ground.labels.changed.take();
        changed.retain(|&node| ground.labels.cluster[node] != self.settled[node]);
        ground.labels.changed.extend(changed.iter().copied());
        changed.retain(|&node| partition.owns(node));
        ground
            .labels
            .disturb_borders(&changed, &ground.level.links, &self.peers)
            .await;
    }

    /// Moves nodes and groups until none gains, in a graph of this `volume`. Returns the ground
    /// nodes of all workers whose label may differ from `settled`.
    pub async fn improve(&mut self, volume: f64, touched: impl Iterator<Item = Node>) -> Vec<Node> {
        if O::FOLLOWS_VOLUME && (volume - self.assumed_volume).abs() > volume * VOLUME_STEP {
            (self.assumed_volume, self.scorer.scales) =
                (volume, self.scorer.objective.scales(volume));
            for tier in self.tiers.iter_mut().filter(|tier| !tier.is_bare) {
                tier.nodes.nodes().for_each(|node| tier.wake(node));
            }
        }
        self.reform(touched).await;
        let mut relabelled = Vec::new();
        loop {
            let moved = self.ascend().await;
            relabelled.extend(self.descend(moved).await);
            if !self
                .peers
                .any(self.tiers.iter().any(|tier| !tier.labels.awake.is_empty()))
                .await
            {
                break;
            }
        }
        relabelled.sort();
        relabelled.dedup();
        relabelled
    }

    /// Makes the labels of the `relabelled` nodes the settled ones.
    pub fn settle(&mut self, relabelled: &[Node]) {
        for &node in relabelled {
            let label = self.tiers[0].labels.cluster[node];
            if self.peers.partition().owns(node) {
                self.members.transfer(node, self.settled[node], label);
            }
            self.settled[node] = label;
        }
        self.clusters.recycle();
    }

    /// Tier by tier: moves nodes between clusters, then between groups, and contracts the groups.
    /// Returns each tier's relabelled nodes.
    async fn ascend(&mut self) -> Vec<Vec<Node>> {
        let (partition, mut moved) = (self.peers.partition(), Vec::new());
        for height in 0.. {
            let had_above = height + 1 < self.tiers.len();
            let tier = &mut self.tiers[height];
            self.mover
                .improve(&mut tier.label_board(&mut self.clusters), &self.scorer)
                .await;
            let (relabelled, was_bare) = (tier.labels.changed.take(), tier.is_bare);
            if was_bare {
                tier.group_by_label(&self.clusters);
                if height == 0 {
                    // Most of the first labels have emptied, and every node counts as relabelled.
                    self.clusters = tier.group_stats.clone();
                    tier.labels.cluster = tier.groups.cluster.clone();
                }
            } else {
                let mut strays = std::mem::take(&mut tier.worn_out);
                strays.extend(relabelled.iter().filter(|&&node| partition.owns(node)));
                strays.retain(|&node| tier.labels.cluster[node] != NONE);
                strays.sort_unstable();
                strays.dedup();
                self.mover.isolate(strays, &mut tier.group_board()).await;
                self.mover
                    .improve(&mut tier.group_board(), &self.scorer)
                    .await;
            }
            let mut regrouped = tier.groups.changed.take();

            let linked: usize = self.peers.share(tier.linked).await.iter().sum();
            let merges = tier.population - tier.group_stats.count;
            let worth = if linked > LARGE_TIER {
                MERGES_WORTH_A_LARGE_TIER
            } else {
                MERGES_WORTH_A_TIER
            };
            if merges * worth * if had_above { 4 } else { 1 } <= linked {
                tier.cap(had_above);
                self.tiers.truncate(height + 1);
                moved.push(relabelled);
                break;
            }
            if !had_above {
                if !was_bare {
                    tier.compact_groups();
                }
                regrouped = tier.all_nodes().collect();
                let mut above = Tier::new(partition);
                above.is_bare = was_bare && height + 1 < BARE_TIERS;
                self.tiers.push(above);
            }
            let [tier, above, ..] = &mut self.tiers[height..] else {
                unreachable!()
            };
            let resized = tier.hand_up(regrouped, &relabelled, above);
            let relinked = above
                .level
                .relink(self.peers.route(tier.level.take_due()).await.batches);
            above.absorb(&relinked, &resized, None, &self.peers).await;
            moved.push(relabelled);
        }
        self.tiers
            .iter_mut()
            .for_each(|tier| tier.group_stats.recycle());
        moved
    }

    /// Gives the members of relabelled groups their label, and disturbs the borders that this
    /// changes. Returns the relabelled ground nodes.
    async fn descend(&mut self, mut moved: Vec<Vec<Node>>) -> Vec<Node> {
        let mut groups = moved.pop().unwrap_or_default();
        while let Some(mut relabelled) = moved.pop() {
            let [tier, above, ..] = &mut self.tiers[moved.len()..] else {
                unreachable!()
            };
            groups.sort();
            groups.dedup();
            let mut own = tier.level.members_of_all(groups);
            own.retain(|&node| {
                tier.labels.cluster[node] != above.labels.cluster[tier.level.group(node)]
            });
            own.sort_unstable();
            for node in self.peers.pool(own.clone()).await {
                tier.labels.cluster[node] = above.labels.cluster[tier.groups.cluster[node]];
                relabelled.push(node);
            }
            tier.labels
                .disturb_borders(&own, &tier.level.links, &self.peers)
                .await;
            groups = relabelled;
        }
        groups
    }
}
