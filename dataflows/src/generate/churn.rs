//! Streams of changes that keep a graph's size and character.

use std::collections::VecDeque;

use clap::ValueEnum;
use fastrand::Rng;

use super::models::Edge;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Churn {
    /// Any edge may go
    Random,
    /// The oldest edge goes
    Sliding,
    /// Edges whose loss splits a component go, and come back later
    Bridges,
    /// Edges of the hundred best-connected nodes go, and come back later
    Hubs,
}

impl Churn {
    /// `count` changes, each with whether it is an insert. The first `present` edges exist at first.
    pub fn changes(
        self,
        mut edges: Vec<Edge>,
        present: usize,
        count: usize,
        mut random: Rng,
    ) -> Vec<(bool, Edge)> {
        let mut absent = VecDeque::from(edges.split_off(present));
        match self {
            Self::Random | Self::Sliding => {}
            Self::Bridges => (edges, absent) = (bridges(&edges), VecDeque::new()),
            Self::Hubs => (edges, absent) = (at_hubs(edges), VecDeque::new()),
        }
        // Keep enough edges away that one seldom leaves and returns within an epoch.
        let reserve = absent
            .len()
            .max(edges.len().div_ceil(2).min(count / 10) * usize::from(absent.is_empty()));
        let mut present = VecDeque::from(edges);
        let change = |_| {
            if absent.len() > reserve || present.is_empty() {
                let edge = absent.pop_front()?;
                present.push_back(edge);
                return Some((true, edge));
            }
            let at = if self == Self::Sliding {
                0
            } else {
                random.usize(..present.len())
            };
            let edge = present.swap_remove_front(at)?;
            absent.push_back(edge);
            Some((false, edge))
        };
        (0..count).map_while(change).collect()
    }
}

/// For each node, its neighbours and the position of the edge to each.
fn incidence(edges: &[Edge]) -> Vec<Vec<(usize, usize)>> {
    let nodes = edges
        .iter()
        .map(|&(src, dst)| src.max(dst) as usize + 1)
        .max()
        .unwrap_or(0);
    let mut incidence = vec![Vec::new(); nodes];
    for (at, &(src, dst)) in edges.iter().enumerate() {
        incidence[src as usize].push((dst as usize, at));
        incidence[dst as usize].push((src as usize, at));
    }
    incidence
}

fn at_hubs(mut edges: Vec<Edge>) -> Vec<Edge> {
    let degrees: Vec<usize> = incidence(&edges).iter().map(Vec::len).collect();
    let mut sorted = degrees.clone();
    sorted.sort_unstable();
    let least = sorted
        .get(sorted.len().saturating_sub(100))
        .copied()
        .unwrap_or(0);
    edges.retain(|&(src, dst)| degrees[src as usize].max(degrees[dst as usize]) >= least);
    edges
}

/// Tarjan's bridges, by a depth-first search with its own stack.
fn bridges(edges: &[Edge]) -> Vec<Edge> {
    let mut unexplored = incidence(edges);
    // Each node's time of discovery, from 1, and the earliest that its subtree reaches back to.
    let (mut entered, mut reaches) = (vec![0; unexplored.len()], vec![0; unexplored.len()]);
    let (mut clock, mut bridges) = (0, Vec::new());
    for root in 0..unexplored.len() {
        let mut path = if entered[root] == 0 {
            vec![(root, usize::MAX)]
        } else {
            Vec::new()
        };
        while let Some(&(node, via)) = path.last() {
            if entered[node] == 0 {
                clock += 1;
                (entered[node], reaches[node]) = (clock, clock);
            }
            match unexplored[node].pop() {
                Some((_, edge)) if edge == via => {}
                Some((next, edge)) if entered[next] == 0 => path.push((next, edge)),
                Some((next, _)) => reaches[node] = reaches[node].min(entered[next]),
                None => {
                    path.pop();
                    if let Some(&(parent, _)) = path.last() {
                        reaches[parent] = reaches[parent].min(reaches[node]);
                        bridges.extend((reaches[node] > entered[parent]).then(|| edges[via]));
                    }
                }
            }
        }
    }
    bridges
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_edge_between_two_triangles_and_a_tail() {
        let mut bridges = super::bridges(&[
            (0, 1),
            (1, 2),
            (2, 0),
            (2, 3),
            (3, 4),
            (4, 5),
            (5, 3),
            (5, 6),
        ]);
        bridges.sort_unstable();
        assert_eq!(bridges, [(2, 3), (5, 6)]);
    }
}
