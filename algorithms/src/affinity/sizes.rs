//! The size and smallest member of each cluster, from those of its parts.

use serde::{Deserialize, Serialize};

use crate::operators::contract::Level;
use crate::operators::{Global, Local, NONE, NodeSet, Peers};
use crate::{Name, Node, Total};

/// Size 0 means that there is no such cluster.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub size: u32,
    pub least: Name,
}

impl Profile {
    fn absorb(&mut self, other: Self) {
        if self.size == 0 || other.size > 0 && other.least < self.least {
            self.least = other.least;
        }
        self.size += other.size;
    }
}

/// What one worker's nodes add to a group.
#[derive(Clone, Copy)]
struct Part {
    size: u32,
    /// The node with the least name; `NONE` if it must be found again.
    least: Node,
}

pub struct Sizes {
    /// Of this worker's nodes.
    pub profiles: Local<Profile>,
    /// The group that each node has been counted in, and with what size.
    counted: Local<(Node, u32)>,
    parts: Global<Part>,
    touched: NodeSet,
}

impl Sizes {
    pub fn new(peers: &Peers) -> Self {
        let partition = peers.partition();
        Self {
            profiles: Local::new(partition, Profile::default()),
            counted: Local::new(partition, (NONE, 0)),
            touched: NodeSet::of_all_workers(),
            parts: Global::new(Part {
                size: 0,
                least: NONE,
            }),
        }
    }

    /// Forgets what has been counted, and returns all of this worker's nodes.
    pub fn uncount(&mut self, peers: &Peers) -> Vec<Node> {
        self.profiles = std::mem::replace(self, Self::new(peers)).profiles;
        self.profiles
            .nodes()
            .filter(|&node| self.profiles[node].size > 0)
            .collect()
    }

    /// Counts again this worker's `nodes`, whose profile or group has changed. Returns the profiles
    /// of the affected groups that this worker owns.
    pub async fn recount(
        &mut self,
        nodes: &[Node],
        level: &Level<Total>,
        peers: &Peers,
    ) -> Vec<(Node, Profile)> {
        self.counted.cover(nodes.last().copied().unwrap_or(0));
        for &node in nodes {
            let (group, size) = self.counted.take(node);
            if group != NONE {
                let part = &mut self.parts[group];
                part.size -= size;
                if part.least == node {
                    part.least = NONE;
                }
                self.touched.insert(group);
            }
        }
        for &node in nodes.iter().filter(|&&node| level.group(node) != NONE) {
            let (group, profile) = (level.group(node), &self.profiles[node]);
            let part = &mut self.parts[group];
            if part.size == 0
                || part.least != NONE && profile.least < self.profiles[part.least].least
            {
                part.least = node;
            }
            part.size += profile.size;
            self.counted[node] = (group, profile.size);
            self.touched.insert(group);
        }
        let touched = peers.union(self.touched.take()).await;

        let mut reports = peers.outbox();
        for &group in &touched {
            let part = &mut self.parts[group];
            if part.size > 0 {
                if part.least == NONE {
                    part.least = level
                        .members(group)
                        .min_by_key(|&node| &self.profiles[node].least)
                        .unwrap_or(NONE);
                }
                reports.send(
                    group,
                    (
                        group,
                        Profile {
                            size: part.size,
                            least: self.profiles[part.least].least.clone(),
                        },
                    ),
                );
            }
        }
        let own = touched
            .into_iter()
            .filter(|&group| peers.partition().owns(group));
        let mut profiles: Vec<_> = own.map(|group| (group, Profile::default())).collect();
        // Each worker reports in the order of the groups.
        let mut at = 0;
        for (group, part) in peers.route(reports).await {
            if profiles[at].0 > group {
                at = 0;
            }
            while profiles[at].0 < group {
                at += 1;
            }
            profiles[at].1.absorb(part);
        }
        profiles
    }
}
