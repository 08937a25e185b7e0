//! Random graphs of unlike shapes. None has self-loops, or two edges between the same nodes.

use fastrand::Rng;
use foldhash::HashSet;

pub type Edge = (u32, u32);

pub struct Sample {
    /// In random order.
    pub edges: Vec<Edge>,
    /// Each node's planted community, if the model has them.
    pub communities: Vec<u32>,
}

/// Up to `count` distinct edges from `draw`, with the nodes renumbered at random.
fn distinct(
    numbers: &[u32],
    count: usize,
    random: &mut Rng,
    mut draw: impl FnMut(&mut Rng) -> Edge,
) -> Vec<Edge> {
    let mut seen = HashSet::default();
    let draws = (0..count.saturating_mul(20) + 1000).map(|_| draw(random));
    let fresh = draws.filter(|&(src, dst)| src != dst && seen.insert((src.min(dst), src.max(dst))));
    let mut edges: Vec<Edge> = fresh
        .take(count)
        .map(|(src, dst)| (numbers[src as usize], numbers[dst as usize]))
        .collect();
    // Late draws are the unlikely pairs, which must not all arrive as changes.
    random.shuffle(&mut edges);
    edges
}

fn permutation(nodes: u32, random: &mut Rng) -> Vec<u32> {
    let mut numbers: Vec<u32> = (0..nodes).collect();
    random.shuffle(&mut numbers);
    numbers
}

/// A value from `least` to `most`, whose density falls as the power `exponent`.
fn power_law(least: f64, most: f64, exponent: f64, random: &mut Rng) -> f64 {
    (least * (1.0 - random.f64()).powf(1.0 / (1.0 - exponent))).min(most)
}

/// Chung-Lu edges with power-law degrees, four in five of them inside a community.
pub fn social(nodes: u32, count: usize, random: &mut Rng) -> Sample {
    // Each node appears in `tickets` in proportion to its expected degree.
    let (mut tickets, mut ranges, mut community_of) = (Vec::new(), Vec::new(), Vec::new());
    while community_of.len() < nodes as usize {
        let (size, start) = (
            power_law(20.0, f64::from(nodes).sqrt() * 4.0 + 20.0, 2.0, random),
            tickets.len(),
        );
        for node in (community_of.len() as u32..nodes).take(size as usize) {
            let weight = power_law(2.0, f64::from(nodes).sqrt() * 4.0, 2.5, random);
            tickets.extend(std::iter::repeat_n(node, weight as usize));
            community_of.push(ranges.len() as u32);
        }
        ranges.push(start..tickets.len());
    }
    let numbers = permutation(nodes, random);
    let edges = distinct(&numbers, count, random, |random| {
        let src = tickets[random.usize(..tickets.len())];
        let among = if random.f64() < 0.8 {
            ranges[community_of[src as usize] as usize].clone()
        } else {
            0..tickets.len()
        };
        (src, tickets[random.usize(among)])
    });
    let mut communities = vec![0; nodes as usize];
    numbers
        .iter()
        .zip(community_of)
        .for_each(|(&number, community)| communities[number as usize] = community);
    Sample { edges, communities }
}

/// R-MAT (Chakrabarti, Zhan and Faloutsos, 2004), with quadrant chances 0.57, 0.19, 0.19 and 0.05.
pub fn rmat(nodes: u32, count: usize, random: &mut Rng) -> Sample {
    let numbers = permutation(nodes, random);
    let edges = distinct(&numbers, count, random, |random| {
        let (src, dst) = (0..nodes.next_power_of_two().ilog2()).fold((0, 0), |(src, dst), _| {
            match random.u32(..100) {
                0..57 => (src * 2, dst * 2),
                57..76 => (src * 2, dst * 2 + 1),
                76..95 => (src * 2 + 1, dst * 2),
                _ => (src * 2 + 1, dst * 2 + 1),
            }
        });
        (src % nodes, dst % nodes)
    });
    Sample {
        edges,
        communities: Vec::new(),
    }
}

/// Random streets of a square grid.
pub fn road(nodes: u32, count: usize, random: &mut Rng) -> Sample {
    let side = nodes.isqrt();
    let east = (0..nodes - 1)
        .filter(|node| (node + 1) % side != 0)
        .map(|node| (node, node + 1));
    let mut edges: Vec<Edge> = east
        .chain((0..nodes - side).map(|node| (node, node + side)))
        .collect();
    random.shuffle(&mut edges);
    edges.truncate(count);
    let districts = (0..nodes).map(|node| node % side / 32 + node / side / 32 * side.div_ceil(32));
    Sample {
        edges,
        communities: districts.collect(),
    }
}
