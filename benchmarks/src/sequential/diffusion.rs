//! PageRank, PPR and labels on unweighted graphs, by Gauss-Seidel sweeps and pushes.

use std::array::from_fn;
use std::collections::VecDeque;

use super::{Links, Row};

const DAMPING: f64 = 0.85;
const DECAY: f32 = 0.1;
const MOST_LABELS: usize = 8;

/// Sweeps until no score moves by more than `tolerance` of itself.
pub fn pagerank(into: &Links, tolerance: f64) -> Vec<f64> {
    let mut out = vec![0.0; into.nodes()];
    into.targets
        .iter()
        .for_each(|&src| out[src as usize] += 1.0);
    let mut scores = vec![1.0; into.nodes()];
    let mut shares: Vec<f64> = out.iter().map(|out| DAMPING / out).collect();
    loop {
        let mut settled = true;
        for node in 0..into.nodes() {
            let score = 1.0 - DAMPING
                + into
                    .targets(node)
                    .iter()
                    .map(|&src| shares[src as usize])
                    .sum::<f64>();
            settled &= (score - scores[node]).abs() <= tolerance * score;
            (scores[node], shares[node]) = (score, DAMPING * score / out[node]);
        }
        if settled {
            return scores;
        }
    }
}

/// Forward push, first in first out.
pub fn ppr(links: &Links, source: u32, epsilon: f64, top: usize) -> Vec<Row> {
    let limit = |node: u32| epsilon * links.targets(node as usize).len() as f64;
    let (mut pushed, mut unspent) = (vec![0.0; links.nodes()], vec![0.0; links.nodes()]);
    let (mut queue, mut reached) = (VecDeque::from([source]), vec![source]);
    unspent[source as usize] = 1.0;
    while let Some(node) = queue.pop_front() {
        let mass = std::mem::take(&mut unspent[node as usize]);
        pushed[node as usize] += mass;
        let targets = Some(links.targets(node as usize))
            .filter(|targets| !targets.is_empty())
            .unwrap_or(std::slice::from_ref(&source));
        let share = DAMPING * mass / targets.len() as f64;
        for &target in targets {
            let old = unspent[target as usize];
            unspent[target as usize] += share;
            if old == 0.0 && pushed[target as usize] == 0.0 {
                reached.push(target);
            }
            let limit = limit(target).max(if target == source { epsilon } else { 0.0 });
            if old <= limit && old + share > limit {
                queue.push_back(target);
            }
        }
    }
    let score = |node: u32| (1.0 - DAMPING) * (pushed[node as usize] + unspent[node as usize]);
    let mut rows: Vec<Row> = reached
        .into_iter()
        .map(|node| Row {
            node,
            key: source,
            value: score(node),
        })
        .collect();
    if rows.len() > top {
        rows.select_nth_unstable_by(top, |a, b| b.value.total_cmp(&a.value));
        rows.truncate(top);
    }
    rows
}

/// Sweeps until no score moves by more than `tolerance` of its node's strongest.
pub fn labels(links: &Links, seeds: &[(u32, u32)], tolerance: f32, all_labels: bool) -> Vec<Row> {
    let (mut scores, mut is_seed) = (
        vec![[0_f32; MOST_LABELS]; links.nodes()],
        vec![false; links.nodes()],
    );
    for &(node, label) in seeds {
        (
            scores[node as usize][label as usize],
            is_seed[node as usize],
        ) = (1.0, true);
    }
    loop {
        let mut settled = true;
        for node in (0..links.nodes()).filter(|&node| !is_seed[node]) {
            let neighbors = links.targets(node);
            let sum = neighbors.iter().fold([0.0; MOST_LABELS], |sum, &other| {
                from_fn(|label| sum[label] + scores[other as usize][label])
            });
            let new = sum.map(|sum| sum * (1.0 - DECAY) / neighbors.len().max(1) as f32);
            let band = tolerance * new.into_iter().fold(1e-6, f32::max);
            settled &= new
                .iter()
                .zip(scores[node])
                .all(|(new, old)| (new - old).abs() <= band);
            scores[node] = new;
        }
        if settled {
            break;
        }
    }
    let rows = (0..).zip(scores).flat_map(|(node, scores)| {
        let strongest = scores.into_iter().fold(1e-6, f32::max);
        let shown = (0..).zip(scores).filter(move |&(_, score)| {
            if all_labels {
                score > 0.0
            } else {
                score == strongest
            }
        });
        shown
            .take(if all_labels { MOST_LABELS } else { 1 })
            .map(move |(key, score)| Row {
                node,
                key,
                value: score.into(),
            })
    });
    rows.collect()
}
