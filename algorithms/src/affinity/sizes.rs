//! The size and smallest member of each cluster, from those of its parts.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::operators::contract::Level;
use crate::operators::{Global, Local, NONE, Peers};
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
}

impl Sizes {
    pub fn new(peers: &Peers) -> Self {
        let partition = peers.partition();
        Self {
            profiles: Local::new(partition, Profile::default()),
            counted: Local::new(partition, (NONE, 0)),
            parts: Global::new(Part {
                size: 0,
                least: NONE,
            }),
        }
    }

    /// Counts again this worker's `nodes`, whose profile or group has changed. Returns the profiles
    /// of the affected groups that this worker owns.
    pub async fn recount(
        &mut self,
        nodes: &[Node],
        level: &Level<Total>,
        peers: &Peers,
    ) -> Vec<(Node, Profile)> {
        let mut touched = Vec::new();
        for &node in nodes {
            let (group, size) = self.counted.take(node);
            if group != NONE {
                let part = &mut self.parts[group];
                part.size -= size;
                if part.least == node {
                    part.least = NONE;
                }
                touched.push(group);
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
            touched.push(group);
        }
        let touched = peers.union(touched).await;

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
        let mut profiles: HashMap<Node, Profile> =
            own.map(|group| (group, Profile::default())).collect();
        for (group, part) in peers.route(reports).await {
            profiles.entry(group).or_default().absorb(part);
        }
        profiles.into_iter().collect()
    }
}
