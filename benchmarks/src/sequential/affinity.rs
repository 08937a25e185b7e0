//! Affinity clustering with average linkage.

use graphtide_algorithms::{Name, tie_break};

use super::{Links, components};

/// Each node's cluster at each level.
pub fn levels(links: &Links, names: &[&str], levels: usize) -> Vec<Vec<u32>> {
    // Size and smallest member.
    let mut clusters: Vec<(f64, Name)> = names.iter().map(|&name| (1.0, name.into())).collect();
    let mut graph = links.contract(
        &(0..links.nodes() as u32).collect::<Vec<_>>(),
        links.nodes(),
    );
    let mut result: Vec<Vec<u32>> = Vec::new();
    for level in 1..=levels {
        let outlines: Vec<(f64, u64)> = clusters
            .iter()
            .map(|(size, least)| (*size, least.fingerprint()))
            .collect();
        let picks = (0..graph.nodes()).filter_map(|node| {
            let rank = |(other, weight): (usize, f64)| {
                (
                    (weight / outlines[other].0).to_bits(),
                    tie_break(outlines[node].1, outlines[other].1),
                    other,
                )
            };
            graph
                .of(node)
                .filter(|link| link.0 != node)
                .map(rank)
                .max()
                .map(|best| (node as u32, best.2 as u32))
        });
        let (merged, count) = components(graph.nodes(), picks);
        result.push(result.last().map_or_else(
            || merged.clone(),
            |below| {
                below
                    .iter()
                    .map(|&cluster| merged[cluster as usize])
                    .collect()
            },
        ));
        if level < levels {
            let mut next = vec![(0.0, Name::default()); count];
            for ((size, least), &cluster) in clusters.into_iter().zip(&merged) {
                let whole = &mut next[cluster as usize];
                if whole.0 == 0.0 || least < whole.1 {
                    whole.1 = least;
                }
                whole.0 += size;
            }
            (clusters, graph) = (next, graph.contract(&merged, count));
        }
    }
    result
}
