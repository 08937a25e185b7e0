//! Affinity clustering (Bateni and others, 2017): pick, connect, contract, and again.

mod linkage;
mod maxima;
mod picks;
mod sizes;
mod stage;

use serde::{Deserialize, Serialize};

pub use linkage::{Linkage, tie_break};

use crate::operators::contract::Published;
use crate::operators::{Directions, Operator};
use crate::options::{BadOption, require};
use crate::{Collection, Graph, Node};
use picks::Outline;
use stage::Stage;

/// Options of [`affinity`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Affinity {
    /// Levels of the hierarchy
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().levels))]
    pub levels: usize,
    /// How the edges between two clusters are weighed
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t))]
    pub linkage: Linkage,
    /// The least linkage that a cluster picks: one value, or one for each level
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "LIST", value_delimiter = ',', default_value = "0")
    )]
    #[serde(deserialize_with = "one_or_more")]
    pub threshold: Vec<f64>,
    /// A cluster of this many nodes stops picking
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub min_size: Option<u32>,
}

impl Default for Affinity {
    fn default() -> Self {
        Self {
            levels: 5,
            linkage: Linkage::default(),
            threshold: vec![0.0],
            min_size: None,
        }
    }
}

fn one_or_more<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<f64>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a number or a list of numbers")]
    enum Given {
        One(f64),
        More(Vec<f64>),
    }
    Given::deserialize(from).map(|given| match given {
        Given::One(value) => vec![value],
        Given::More(values) => values,
    })
}

impl Affinity {
    /// Checks that each option is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        require(
            (1..=64).contains(&self.levels),
            "levels",
            self.levels as f64,
            "from 1 to 64",
        )?;
        let count = self.threshold.len();
        require(
            count == 1 || count == self.levels,
            "the number of thresholds",
            count as f64,
            "1, or the number of levels",
        )?;
        self.threshold.iter().try_for_each(|&value| {
            require(
                (0.0..=1e20).contains(&value),
                "threshold",
                value,
                "from 0 to 1e20",
            )
        })
    }
}

/// For each level, each node with its cluster: exactly those of a fresh run.
///
/// At each level every cluster picks the neighbouring cluster of greatest linkage, if that reaches
/// the threshold, and the components of the picks are the next clusters. Direction and self-loops
/// are ignored, and ties fall to the greatest [`tie_break`].
///
/// # Panics
/// If the options fail [`Affinity::check`].
pub fn affinity<'scope>(
    graph: &Graph<'scope>,
    options: &Affinity,
) -> Vec<Collection<'scope, (Node, Node)>> {
    options.check().expect("valid options");
    let mut operator = Operator::new(graph.edges.scope(), "Affinity");
    let links = operator.weighted_links(&graph.edges, Directions::BothWithoutLoops);
    let nodes = operator.nodes(&graph.nodes);
    let mut names = operator.names(graph);
    let (outputs, levels): (Vec<_>, _) = (0..options.levels).map(|_| operator.output()).unzip();
    let (peers, pause) = (operator.peers(), operator.pause());
    let new_stage = {
        let (peers, options) = (peers.clone(), options.clone());
        move |level| Stage::new(peers.clone(), &options, level)
    };
    let mut stages: Vec<_> = (0..options.levels).map(&new_stage).collect();
    let mut published: Vec<_> = stages
        .iter()
        .map(|_| Published::new(peers.partition()))
        .collect();

    operator.run(async move |_| {
        names.advance();
        let outline =
            |(node, diff): (Node, isize)| (node, Outline::new((diff > 0).into(), &names[node]));
        let mut changes = (links.take(), nodes.net().into_iter().map(outline).collect());
        for level in 0..stages.len() {
            let picks = stages[level].pick(changes).await;
            let moves = stages[level].connect(picks).await;
            let afresh = stages[level].is_upheaval(moves.len(), stages[0].population());
            if afresh {
                for (later, stage) in stages.iter_mut().enumerate().skip(level + 1) {
                    *stage = new_stage(later);
                }
            }
            let (below, stages) = stages.split_at_mut(level);
            let names = below.last().map_or(&*names, Stage::least_names);
            changes = stages[0].contract(moves, afresh, names).await;
        }

        let mut moved = Vec::new();
        for stage in stages.iter_mut().rev() {
            moved = stage.moved_with(&peers.pooled(moved).await);
        }
        let mut clusters = moved.clone();
        for ((stage, published), output) in stages.iter().zip(&mut published).zip(&outputs) {
            published.cover(moved.last().copied().unwrap_or(0));
            for cluster in &mut clusters {
                *cluster = stage.cluster(*cluster);
            }
            for (&node, &cluster) in moved.iter().zip(&clusters) {
                published.set(node, cluster, |node, cluster, diff| {
                    output.give((node, cluster), diff)
                });
                if output.is_crowded() {
                    pause.take().await;
                }
            }
        }
    });
    levels
}
