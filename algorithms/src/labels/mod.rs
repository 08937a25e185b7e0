//! Seeded label propagation (Zhu and Ghahramani, 2002), with decay.

mod few;
mod many;
mod precision;
mod rows;
mod seeds;

use serde::{Deserialize, Serialize};

use crate::operators::diffuse::Diffusion;
use crate::operators::{Directions, Operator};
use crate::options::{BadOption, check_top, require};
use crate::{Collection, Graph, Name, Node, Real};
use few::{Count, Few};
use many::{FEW_LABELS, Many};
use precision::Precision;
use rows::Rows;
use seeds::Seeds;

/// Options of [`labels`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    /// The share of a score that is lost at each step away from a seed
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().decay))]
    pub decay: f64,
    /// How far a score may move, relative to its node's strongest, before it is passed on; at most
    /// a tenth of the decay
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().tolerance))]
    pub tolerance: f64,
    /// Rows for each node
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().top))]
    pub top: usize,
}

impl Default for Labels {
    fn default() -> Self {
        Self {
            decay: 0.1,
            tolerance: 1e-3,
            top: 1,
        }
    }
}

impl Labels {
    /// Checks that each option is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        require(
            (1e-3..1.0).contains(&self.decay),
            "decay",
            self.decay,
            "at least 0.001 and less than 1",
        )?;
        let fine_enough = (1e-12..=self.decay * (0.1 + 1e-12)).contains(&self.tolerance);
        require(
            fine_enough,
            "tolerance",
            self.tolerance,
            "from 1e-12 to a tenth of the decay",
        )?;
        check_top(self.top)
    }
}

/// A node's score for a label: given, in a seed, or computed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Labelled {
    /// The node.
    pub node: Node,
    /// The label.
    pub label: Name,
    /// From -1 to 1.
    pub score: Real,
}

/// Each node's `top` labels by score; equal scores go to the smaller label.
///
/// A seed keeps its given scores, one for each of its labels. Any other node's score is
/// `1 - decay` times the weighted mean of its neighbours', ignoring direction and self-loops. The
/// absolute error is at most `2 * tolerance / decay`. A score of magnitude under 1e-6, or under
/// that fraction of the node's strongest, has no row.
///
/// # Panics
/// If the options fail [`Labels::check`].
pub fn labels<'scope>(
    graph: &Graph<'scope>,
    seeds: Collection<'scope, Labelled>,
    options: &Labels,
) -> Collection<'scope, Labelled> {
    options.check().expect("valid options");
    // Doubles keep the bound at a node of up to `3e13 * tolerance * decay` links.
    if options.tolerance * options.decay >= 1e-6 {
        counted_in::<f64>(graph, seeds, options)
    } else {
        counted_in::<i128>(graph, seeds, options)
    }
}

enum Method<C: Count> {
    Few(Few<C>),
    Many(Many),
}

fn counted_in<'scope, C: Count>(
    graph: &Graph<'scope>,
    seeds: Collection<'scope, Labelled>,
    options: &Labels,
) -> Collection<'scope, Labelled> {
    let mut operator = Operator::new(graph.edges.scope(), "Labels");
    let links = operator.weighted_links(&graph.edges, Directions::BothWithoutLoops);
    let nodes = operator.nodes(&graph.nodes);
    let seed_updates = operator.by_node(seeds, |seed| seed.node);
    let (output, labelled) = operator.output();
    let peers = operator.peers();
    let precision = Precision {
        decay: options.decay,
        tolerance: options.tolerance,
    };
    let mut diffusion = Diffusion::new(peers.clone(), false);
    let mut seeds = Seeds::new(peers.partition());
    let mut method = Method::Few(Few::<C>::new(peers.clone(), precision));
    let mut rows = Rows::new(options.clone(), peers.partition(), output, operator.pause());

    operator.run(async move |_| {
        diffusion.admit(&nodes.net());
        let relinked = diffusion.relink(links.take()).await;
        let mut reseeded = seeds.update(seed_updates.net(), &peers).await;
        // Another method starts from nothing, so a count that hovers must not switch back and forth.
        let other = match (&method, seeds.label_count()) {
            (Method::Few(_), count) if count > FEW_LABELS => {
                Some(Method::Many(Many::new(peers.clone(), precision)))
            }
            (Method::Many(_), count) if count <= FEW_LABELS / 2 => {
                diffusion.close_all();
                Some(Method::Few(Few::new(peers.clone(), precision)))
            }
            _ => None,
        };
        if let Some(other) = other {
            method = other;
            reseeded.extend(rows.nodes().chain(seeds.nodes()));
        }
        match &mut method {
            Method::Few(few) => {
                let moved = few
                    .update(&diffusion.wiring, relinked, &seeds, &reseeded)
                    .await;
                rows.publish(&moved, few, &seeds).await;
            }
            Method::Many(many) => {
                drop(relinked);
                let moved = many.update(&mut diffusion, &seeds, &reseeded).await;
                rows.publish(&moved, &diffusion.channels.by_node(), &seeds)
                    .await;
            }
        }
        seeds.retire_labels();
    });
    labelled
}
