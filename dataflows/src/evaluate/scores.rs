//! Measures of a clustering. A partition gives each node's cluster.

use std::collections::BTreeMap;

use super::groups::Groups;

pub type WeightedEdge = (usize, usize, f64);

/// Twice the inner weight, and the volume, of each cluster that has any.
fn weights(edges: &[WeightedEdge], partition: &[usize]) -> Vec<(f64, f64)> {
    let mut sums = vec![(0.0, 0.0); partition.iter().max().map_or(0, |most| most + 1)];
    for &(src, dst, weight) in edges {
        for end in [src, dst] {
            sums[partition[end]].0 += if partition[src] == partition[dst] {
                weight
            } else {
                0.0
            };
            sums[partition[end]].1 += weight;
        }
    }
    sums.retain(|&(_, volume)| volume > 0.0);
    sums
}

pub fn coconductance(edges: &[WeightedEdge], partition: &[usize], exponent: f64) -> f64 {
    weights(edges, partition)
        .iter()
        .map(|(inner, volume)| (inner / volume).powf(exponent))
        .sum()
}

pub fn modularity(edges: &[WeightedEdge], partition: &[usize], resolution: f64) -> f64 {
    let weights = weights(edges, partition);
    let total: f64 = weights.iter().map(|(_, volume)| volume).sum();
    weights
        .iter()
        .map(|(inner, volume)| inner / total - resolution * (volume / total).powi(2))
        .sum()
}

fn tally(items: impl Iterator<Item = usize>) -> BTreeMap<usize, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts
}

/// Hubert and Arabie's index, over the nodes that have a class.
pub fn adjusted_rand(classes: &Groups, partition: &[usize]) -> f64 {
    let pairs = |count: usize| count as f64 * (count as f64 - 1.0) / 2.0;
    let pairs_in_a_cluster = |nodes: &[usize]| {
        tally(nodes.iter().map(|&node| partition[node]))
            .into_values()
            .map(pairs)
            .sum::<f64>()
    };
    let all = classes.members.concat();
    let in_both: f64 = classes
        .members
        .iter()
        .map(|members| pairs_in_a_cluster(members))
        .sum();
    let (in_a_class, in_a_cluster) = (
        classes
            .members
            .iter()
            .map(|members| pairs(members.len()))
            .sum::<f64>(),
        pairs_in_a_cluster(&all),
    );
    let (by_chance, most) = (
        in_a_class * in_a_cluster / pairs(all.len()).max(1.0),
        (in_a_class + in_a_cluster) / 2.0,
    );
    if most == by_chance {
        1.0
    } else {
        (in_both - by_chance) / (most - by_chance)
    }
}

#[derive(Default)]
pub struct Match {
    pub cluster: Option<usize>,
    pub precision: f64,
    pub recall: f64,
}

/// For each community, the cluster that holds most of its members; of equals, the smallest.
pub fn best_matches(communities: &Groups, clusters: &Groups, nodes: usize) -> Vec<Match> {
    let clusters_of = clusters.by_node(nodes);
    let best = |members: &Vec<usize>| {
        let shared = tally(
            members
                .iter()
                .flat_map(|&node| clusters_of[node].iter().copied()),
        );
        let size = |cluster: usize| clusters.members[cluster].len();
        let best = shared
            .into_iter()
            .max_by_key(|&(cluster, shared)| (shared, std::cmp::Reverse(size(cluster))));
        best.map_or_else(Match::default, |(cluster, shared)| Match {
            cluster: Some(cluster),
            precision: shared as f64 / size(cluster) as f64,
            recall: shared as f64 / members.len() as f64,
        })
    };
    communities.members.iter().map(best).collect()
}
