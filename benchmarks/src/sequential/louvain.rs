//! Louvain's method with a queue of nodes to visit, for any of the three objectives.

use std::collections::VecDeque;

use super::{Links, Sums};
use crate::{Algorithm, Options};

#[derive(Clone, Copy)]
pub enum Objective {
    Coconductance { exponent: f64 },
    Modularity { volume: f64 },
    Correlation,
}

impl Objective {
    pub fn new(options: &Options, links: &Links) -> Self {
        match options.algorithm {
            Algorithm::Coconductance => Self::Coconductance {
                exponent: options.exponent,
            },
            Algorithm::Modularity => Self::Modularity {
                volume: (0..links.nodes()).map(|node| shape(links, node).1).sum(),
            },
            _ => Self::Correlation,
        }
    }

    /// The value of a cluster from twice its inner weight, and its volume.
    fn value(self, inner: f64, volume: f64) -> f64 {
        match self {
            Self::Coconductance { .. } if inner <= 0.0 => 0.0,
            Self::Coconductance { exponent: 1.0 } => inner / volume,
            Self::Coconductance { exponent } => (inner / volume).powf(exponent),
            Self::Modularity { volume: total } => inner - volume * volume / total,
            Self::Correlation => inner / 2.0,
        }
    }

    /// The objective of a clustering whose numbers are below the number of nodes.
    pub fn of(self, links: &Links, cluster: &[u32]) -> f64 {
        let mut shapes = vec![(0.0, 0.0); links.nodes()];
        for (node, (other, weight)) in
            (0..links.nodes()).flat_map(|node| links.of(node).map(move |link| (node, link)))
        {
            let shape = &mut shapes[cluster[node] as usize];
            *shape = (
                shape.0
                    + if cluster[node] == cluster[other] {
                        weight
                    } else {
                        0.0
                    },
                shape.1 + weight,
            );
        }
        let sum: f64 = shapes
            .into_iter()
            .map(|(inner, volume)| self.value(inner, volume))
            .sum();
        if let Self::Modularity { volume } = self {
            sum / volume
        } else {
            sum
        }
    }
}

fn shape(links: &Links, node: usize) -> (f64, f64) {
    links
        .of(node)
        .fold((0.0, 0.0), |(inner, volume), (other, weight)| {
            (
                inner + if other == node { weight } else { 0.0 },
                volume + weight,
            )
        })
}

/// Each node's cluster, numbered from 0, and their number.
fn local_moves(links: &Links, objective: Objective) -> (Vec<u32>, usize) {
    let nodes: Vec<_> = (0..links.nodes()).map(|node| shape(links, node)).collect();
    let (mut shapes, mut cluster): (_, Vec<u32>) =
        (nodes.clone(), (0..nodes.len() as u32).collect());
    let mut order = cluster.clone();
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    let (mut queue, mut queued, mut sums) = (
        VecDeque::from(order),
        vec![true; nodes.len()],
        Sums::new(nodes.len()),
    );
    while let Some(node) = queue.pop_front().map(|node| node as usize) {
        queued[node] = false;
        links
            .of(node)
            .filter(|link| link.0 != node)
            .for_each(|(other, weight)| sums.add(cluster[other], weight));
        let (old, (inner, volume)) = (cluster[node], nodes[node]);
        let to_old = sums.sums[old as usize];
        shapes[old as usize] = (
            shapes[old as usize].0 - inner - 2.0 * to_old,
            shapes[old as usize].1 - volume,
        );
        let gain = |(other, weight): (u32, f64)| {
            let shape = shapes[other as usize];
            objective.value(shape.0 + inner + 2.0 * weight, shape.1 + volume)
                - objective.value(shape.0, shape.1)
        };
        let stay = (gain((old, to_old)) + 1e-9, (old, to_old));
        let (new, weight) = sums
            .drain()
            .map(|link| (gain(link), link))
            .fold(stay, |best, next| if next.0 > best.0 { next } else { best })
            .1;
        shapes[new as usize] = (
            shapes[new as usize].0 + inner + 2.0 * weight,
            shapes[new as usize].1 + volume,
        );
        cluster[node] = new;
        for &other in links
            .targets(node)
            .iter()
            .filter(|&&other| new != old && cluster[other as usize] != new)
        {
            if !std::mem::replace(&mut queued[other as usize], true) {
                queue.push_back(other);
            }
        }
    }
    let (mut numbers, mut count) = (vec![u32::MAX; nodes.len()], 0);
    for cluster in &mut cluster {
        if numbers[*cluster as usize] == u32::MAX {
            (numbers[*cluster as usize], count) = (count, count + 1);
        }
        *cluster = numbers[*cluster as usize];
    }
    (cluster, count as usize)
}

pub fn cluster(links: &Links, objective: Objective) -> Vec<u32> {
    let (mut cluster, count) = local_moves(links, objective);
    if count < links.nodes() {
        let above = self::cluster(&links.contract(&cluster, count), objective);
        cluster
            .iter_mut()
            .for_each(|cluster| *cluster = above[*cluster as usize]);
    }
    cluster
}
