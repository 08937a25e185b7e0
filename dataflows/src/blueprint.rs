//! Everything that shapes the dataflow. All processes build from process 0's copy.

use std::time::Duration;

use clap::{Args, ValueEnum};
use graphtide_algorithms::ClusterIds;
use graphtide_sources::{Needs, Shape};
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Result};
use crate::views::Algorithm;

/// A source's position in the run's list of sources.
pub type SourceId = usize;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blueprint {
    pub tables: Vec<TableSettings>,
    pub views: Vec<ViewPlan>,
    /// Whether each view's graph is indexed for questions about neighbours and paths.
    pub is_explored: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ViewPlan {
    pub name: String,
    pub algorithm: Algorithm,
    /// Its position in `Blueprint::tables`.
    pub table: usize,
    pub filters: Filters,
    /// The style of cluster ids, unless the view chooses its own.
    pub default_ids: ClusterIds,
}

/// What an edge table stores depends on these. Views that agree on them share one table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableSettings {
    pub sources: Vec<SourceId>,
    pub feeders: Vec<Feeder>,
    pub undirected: bool,
    pub repeats: Repeats,
    pub window: Option<Duration>,
}

/// A view whose edges go into a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feeder {
    pub view: usize,
    /// Whether the table's views can use negative weights.
    pub is_signed: bool,
}

/// What a view sees of its table.
#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Filters {
    /// Give every edge weight 1, and never read the weight column
    #[arg(long)]
    pub unweighted: bool,
    /// Hide edges whose total weight is below this
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    pub min_weight: Option<f64>,
    /// Hide the edges of nodes with more than this many distinct neighbours
    #[arg(long, value_name = "N")]
    pub max_degree: Option<usize>,
}

impl Filters {
    /// Whether no negative weight gets past them.
    pub fn dispose_of_negative(&self) -> bool {
        self.unweighted || self.min_weight.is_some_and(|least| least >= 0.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Repeats {
    /// Each insert adds its weight to the edge
    #[default]
    Sum,
    /// Each insert replaces the edge's weight
    Last,
}

/// How records become a graph.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "The graph")]
pub struct GraphOptions {
    /// Read a,b and b,a as the same edge
    #[arg(long)]
    pub undirected: bool,
    /// Keep first and second ends apart as src:ID and dst:ID; implies --undirected
    #[arg(long)]
    pub bipartite: bool,
    /// What an insert does to an edge that exists
    #[arg(long, value_enum, default_value_t)]
    pub repeats: Repeats,
    /// Keep only records later than the greatest time seen minus this, such as 30d
    #[arg(long, value_name = "DURATION")]
    pub window: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub filters: Filters,
}

impl GraphOptions {
    /// Gives a source the id types that `bipartite` stands for, unless it has its own.
    pub fn type_ends(&self, read: &mut graphtide_sources::ReadOptions) {
        if self.bipartite {
            read.src_type.get_or_insert("src".into());
            read.dst_type.get_or_insert("dst".into());
        }
    }
    fn window(&self) -> Result<Option<Duration>> {
        let parse = |text: &String| {
            let seconds = text
                .parse()
                .ok()
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            let window = seconds
                .or_else(|| humantime::parse_duration(text).ok())
                .filter(|window| !window.is_zero());
            window.ok_or_else(|| {
                Failure::Usage(format!(
                    "window is {text:?}, but must be a length of time such as 90s, 12h or 30d"
                ))
            })
        };
        self.window.as_ref().map(parse).transpose()
    }
}

impl Blueprint {
    pub fn new() -> Self {
        Self {
            tables: Vec::new(),
            views: Vec::new(),
            is_explored: false,
        }
    }

    /// Checks a view's options and adds it, on a table of `sources` that it shares if it can.
    pub fn add_view(
        &mut self,
        name: &str,
        algorithm: Algorithm,
        graph: &GraphOptions,
        sources: Vec<SourceId>,
        default_ids: ClusterIds,
    ) -> Result<()> {
        self.add_fed_view(name, algorithm, graph, (sources, Vec::new()), default_ids)
    }

    /// Like [`Self::add_view`], with the edges that other views make besides those of sources.
    pub fn add_fed_view(
        &mut self,
        name: &str,
        algorithm: Algorithm,
        graph: &GraphOptions,
        (mut sources, feeders): (Vec<SourceId>, Vec<usize>),
        default_ids: ClusterIds,
    ) -> Result<()> {
        algorithm.view().check()?;
        if algorithm.view().makes_graph() {
            sources.clear();
        }
        if graph
            .filters
            .min_weight
            .is_some_and(|weight| !weight.is_finite())
        {
            return Err(Failure::Usage("min-weight must be a number".into()));
        }
        let undirected = graph.undirected || graph.bipartite || !feeders.is_empty();
        let is_signed = copes_with_negative(&algorithm, &graph.filters);
        let settings = TableSettings {
            sources,
            feeders: Vec::from_iter(feeders.into_iter().map(|view| Feeder { view, is_signed })),
            undirected,
            repeats: graph.repeats,
            window: graph.window()?,
        };
        let table = self
            .tables
            .iter()
            .position(|table| *table == settings)
            .unwrap_or_else(|| {
                self.tables.push(settings);
                self.tables.len() - 1
            });
        let filters = graph.filters.clone();
        self.views.push(ViewPlan {
            name: name.into(),
            algorithm,
            table,
            filters,
            default_ids,
        });
        Ok(())
    }

    /// Whether some table reads the edges that a view makes.
    pub fn is_feeder(&self, view: usize) -> bool {
        let mut feeders = self.tables.iter().flat_map(|table| &table.feeders);
        feeders.any(|feeder| feeder.view == view)
    }

    /// What the views need from the records of an edge source.
    pub fn needs(&self, source: SourceId, threads: usize) -> Needs {
        let readers = || {
            self.views
                .iter()
                .filter(|view| self.tables[view.table].sources.contains(&source))
        };
        Needs {
            shape: Shape::Edges,
            weights: readers().any(|view| !view.filters.unweighted),
            negative_weights: readers()
                .all(|view| copes_with_negative(&view.algorithm, &view.filters)),
            times: readers().any(|view| self.tables[view.table].window.is_some()),
            threads,
        }
    }
}

fn copes_with_negative(algorithm: &Algorithm, filters: &Filters) -> bool {
    filters.dispose_of_negative() || algorithm.view().takes_negative_weights()
}
