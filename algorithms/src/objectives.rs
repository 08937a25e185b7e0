//! Clusterings that maximise an objective. Pass one of these to [`improve`].

use differential_dataflow::operators::ThresholdTotal;
use serde::{Deserialize, Serialize};

use crate::operators::improve::{Objective, improve};
use crate::options::{BadOption, require};
use crate::{Collection, Edge, Figure, Graph, Name, Node};

/// Each node with its cluster, and the figure `objective`.
pub type Clustered<'scope> = (Collection<'scope, (Node, Node)>, Collection<'scope, Figure>);

/// The rows of an earlier run to start from; see [`improve`].
pub type Start<'scope> = Option<Collection<'scope, (Node, Name)>>;

/// Options of [`coconductance`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Coconductance {
    /// Higher exponents give fewer, larger and better separated clusters
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().exponent))]
    pub exponent: f64,
}

impl Default for Coconductance {
    fn default() -> Self {
        Self { exponent: 1.0 }
    }
}

impl Coconductance {
    /// Checks that the exponent is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        require(
            self.exponent > 0.0 && self.exponent <= 32.0,
            "exponent",
            self.exponent,
            "above 0 and at most 32",
        )
    }
}

impl Objective for Coconductance {
    #[inline]
    fn terms(&self, inner: f64, volume: f64, _: f64) -> [f64; 2] {
        let share = if inner > 0.0 { inner / volume } else { 0.0 };
        let value = match self.exponent {
            1.0 => share,
            2.0 => share * share,
            3.0 => share * share * share,
            exponent => share.powf(exponent),
        };
        [value, 0.0]
    }
}

/// Connected clusters that maximise the sum of `(2 * inner_weight / volume) ^ exponent`.
///
/// # Panics
/// If the options fail [`Coconductance::check`].
pub fn coconductance<'scope>(
    graph: &Graph<'scope>,
    options: &Coconductance,
    start: Start<'scope>,
) -> Clustered<'scope> {
    options.check().expect("valid options");
    improve(graph, options.clone(), start)
}

/// Options of [`modularity`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Modularity {
    /// Higher resolutions give more and smaller clusters
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().resolution))]
    pub resolution: f64,
}

impl Default for Modularity {
    fn default() -> Self {
        Self { resolution: 1.0 }
    }
}

fn check_resolution(resolution: f64) -> Result<(), BadOption> {
    require(
        (0.0..=1e12).contains(&resolution),
        "resolution",
        resolution,
        "from 0 to 1e12",
    )
}

impl Modularity {
    /// Checks that the resolution is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        check_resolution(self.resolution)
    }
}

impl Objective for Modularity {
    const FOLLOWS_VOLUME: bool = true;

    #[inline]
    fn terms(&self, inner: f64, volume: f64, _: f64) -> [f64; 2] {
        [inner, volume * volume]
    }

    fn scales(&self, volume: f64) -> [f64; 2] {
        if volume > 0.0 {
            [1.0 / volume, self.resolution / (volume * volume)]
        } else {
            [0.0; 2]
        }
    }
}

/// Connected clusters that maximise Newman's modularity.
///
/// # Panics
/// If the options fail [`Modularity::check`].
pub fn modularity<'scope>(
    graph: &Graph<'scope>,
    options: &Modularity,
    start: Start<'scope>,
) -> Clustered<'scope> {
    options.check().expect("valid options");
    improve(graph, options.clone(), start)
}

/// Options of [`correlation`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Correlation {
    /// The cost of each pair of nodes in a cluster
    #[cfg_attr(feature = "clap", arg(long, default_value_t))]
    pub resolution: f64,
    /// Subtracted from each edge's weight, so that weak edges repel
    #[cfg_attr(
        feature = "clap",
        arg(long, default_value_t, allow_negative_numbers = true)
    )]
    pub offset: f64,
}

impl Correlation {
    /// Checks that each option is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        check_resolution(self.resolution)?;
        require(
            self.offset.abs() <= 1e12,
            "offset",
            self.offset,
            "from -1e12 to 1e12",
        )
    }
}

impl Objective for Correlation {
    #[inline]
    fn terms(&self, inner: f64, _: f64, size: f64) -> [f64; 2] {
        [inner / 2.0, self.resolution * size * (size - 1.0) / 2.0]
    }
}

/// Connected clusters that maximise the sum of `weight - offset` over their edges, minus
/// `resolution` for each pair of their nodes. Weights may be negative. All edges between two
/// nodes count as one, so the offset is taken once.
///
/// # Panics
/// If the options fail [`Correlation::check`].
pub fn correlation<'scope>(
    graph: &Graph<'scope>,
    options: &Correlation,
    start: Start<'scope>,
) -> Clustered<'scope> {
    options.check().expect("valid options");
    let (mut graph, offset) = (graph.clone(), options.offset);
    if offset != 0.0 {
        let pairs = graph
            .edges
            .clone()
            .map(|edge| (edge.src.min(edge.dst), edge.src.max(edge.dst)))
            .distinct_total();
        graph.edges = graph
            .edges
            .concat(pairs.map(move |(src, dst)| Edge::new(src, dst, -offset)));
    }
    improve(&graph, options.clone(), start)
}
