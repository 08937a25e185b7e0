//! The options of personalized PageRank, and its default precision.

use serde::{Deserialize, Serialize};

use crate::options::{BadOption, check_damping, check_top, require};

pub(super) const FINEST_DEFAULT: f64 = 1e-12;

/// The default epsilon keeps a source's error bound under this.
const ERROR_BOUND: f64 = 0.02;

/// The most edge visits that the default epsilon may ask for, over all sources.
const WORK_BUDGET: f64 = 4e9;

/// Options of [`ppr`](crate::ppr()).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Ppr {
    /// The chance that a walk follows an edge instead of returning to its source
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().damping))]
    pub damping: f64,
    /// The mass that a node may leave unspent for each out-edge [default: chosen from the numbers
    /// of edges and sources]
    #[cfg_attr(feature = "clap", arg(long))]
    pub epsilon: Option<f64>,
    /// Rows for each source
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().top))]
    pub top: usize,
    /// Leave out the source and the nodes it already points to
    #[cfg_attr(feature = "clap", arg(long))]
    pub exclude_neighbors: bool,
    /// Rank only nodes of this id type
    #[cfg_attr(feature = "clap", arg(long, value_name = "TYPE"))]
    pub only: Option<String>,
}

impl Default for Ppr {
    fn default() -> Self {
        Self {
            damping: 0.85,
            epsilon: None,
            top: 32,
            exclude_neighbors: false,
            only: None,
        }
    }
}

impl Ppr {
    /// Checks that each option is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        check_damping(self.damping)?;
        check_top(self.top)?;
        let epsilon = self.epsilon.unwrap_or(FINEST_DEFAULT);
        require(
            (1e-15..=1.0).contains(&epsilon),
            "epsilon",
            epsilon,
            "from 1e-15 to 1",
        )
    }

    /// The epsilon for this many edge directions and sources. A `current` one that is finer than
    /// needed stays, so that a graph on the boundary does not swing between two.
    pub(super) fn epsilon_for(&self, directions: usize, sources: usize, current: f64) -> f64 {
        let directions = directions as f64;
        // A source visits about 1 / epsilon edges, or the whole graph some twenty times.
        let affordable =
            |epsilon: f64| sources as f64 * epsilon.recip().min(20.0 * directions) <= WORK_BUDGET;
        self.epsilon.unwrap_or_else(|| {
            let mut epsilon = 1e-2;
            for finer in [
                1e-3,
                1e-4,
                1e-5,
                1e-6,
                1e-7,
                1e-8,
                1e-9,
                1e-10,
                1e-11,
                FINEST_DEFAULT,
            ] {
                let wanted = epsilon * directions >= ERROR_BOUND || epsilon > current;
                if wanted && affordable(finer) {
                    epsilon = finer;
                }
            }
            epsilon
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Ppr;

    #[test]
    fn the_default_epsilon_follows_the_bound_and_the_budget() {
        let epsilon = |directions, sources| Ppr::default().epsilon_for(directions, sources, 1.0);
        assert_eq!(epsilon(200_000, 10), 1e-8);
        assert_eq!(epsilon(199_000, 10), 1e-7);
        assert_eq!(epsilon(2_100_000, 317_000), 1e-4);
        assert_eq!(Ppr::default().epsilon_for(199_000, 10, 1e-8), 1e-8);
    }
}
