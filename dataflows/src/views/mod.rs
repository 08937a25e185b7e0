//! Views: each gives one algorithm its options, its columns and its rows.
//!
//! A new algorithm needs a file here and a line in [`Algorithm`]; nothing else knows of it.

mod affinity;
mod clustering;
mod components;
mod edges;
mod knn;
mod labels;
mod objectives;
mod pagerank;
mod personas;
mod ppr;
mod propagate;
mod similar;
mod triangles;

use clap::Subcommand;
use graphtide_algorithms::{ClusterIds, Collection, Figure, Graph, Name, Node, Real, Vector};
use graphtide_sinks::{Column, Kind, Schema, Value};
use graphtide_sources::{ReadOptions, Shape};
use serde::{Deserialize, Serialize};

pub use edges::Edges;

use crate::engine::Publisher;
use crate::failure::Result;

#[derive(Clone, Debug, PartialEq, Subcommand, Serialize, Deserialize)]
#[serde(tag = "algorithm", rename_all = "lowercase")]
pub enum Algorithm {
    /// Connected components: node,component
    Components(components::Components),
    /// PageRank: node,score
    Pagerank(graphtide_algorithms::PageRank),
    /// Personalized PageRank, the nodes closest to each source: source,node,score
    Ppr(ppr::PprView),
    /// Label propagation from seeds: node,label,score
    Labels(labels::LabelsView),
    /// A hierarchy of clusters, by repeated merging with the strongest neighbour: node,level,cluster
    Affinity(affinity::AffinityView),
    /// Small, tight clusters that keep most of their edges inside: node,cluster
    Coconductance(objectives::Clustering<graphtide_algorithms::Coconductance>),
    /// Communities by Newman's modularity: node,cluster
    Modularity(objectives::Clustering<graphtide_algorithms::Modularity>),
    /// Clusters from edges that attract and repel: node,cluster
    Correlation(objectives::Clustering<graphtide_algorithms::Correlation>),
    /// Overlapping communities, by splitting each node into personas: node,cluster
    Personas(personas::PersonasView),
    /// Triangles and local clustering coefficients: node,triangles,coefficient
    Triangles(triangles::TrianglesView),
    /// The most similar nodes that are not yet neighbours: node,other,score
    Similar(similar::SimilarView),
    /// Features smoothed over the graph, as input for a model: node,hop,f0,f1,...
    Propagate(propagate::PropagateView),
    /// The nearest neighbours of points, read in place of EDGES: src,dst,weight
    Knn(knn::KnnView),
    /// The graph itself, as the algorithms see it: src,dst,weight
    Edges(Edges),
}

impl Algorithm {
    pub fn view(&self) -> &dyn View {
        match self {
            Self::Components(view) => view,
            Self::Pagerank(view) => view,
            Self::Ppr(view) => view,
            Self::Labels(view) => view,
            Self::Affinity(view) => view,
            Self::Coconductance(view) => view,
            Self::Modularity(view) => view,
            Self::Correlation(view) => view,
            Self::Personas(view) => view,
            Self::Triangles(view) => view,
            Self::Similar(view) => view,
            Self::Propagate(view) => view,
            Self::Knn(view) => view,
            Self::Edges(view) => view,
        }
    }

    /// Tells a view whose anchors are vectors how many numbers each has, for its columns.
    pub fn set_dimensions(&mut self, dimensions: usize) {
        if let Self::Propagate(view) = self {
            view.width = dimensions;
        }
    }
}

pub trait View {
    /// The columns, and which of them are the key, the cluster and the score.
    fn schema(&self) -> Schema;

    /// Refuses options that cannot work.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn takes_negative_weights(&self) -> bool {
        false
    }

    /// Whether it reads its anchors in place of edges, and makes edges that other views may read.
    fn makes_graph(&self) -> bool {
        false
    }

    /// Where the view's anchors come from, if it has any.
    fn anchors(&self) -> Option<AnchorSpec<'_>> {
        None
    }

    /// Builds the view's dataflow, and hands its rows and figures to `publisher`.
    fn build<'scope>(&self, inputs: Inputs<'scope>, publisher: &mut Publisher<'scope>);
}

pub struct Inputs<'scope> {
    pub graph: Graph<'scope>,
    pub anchors: Collection<'scope, (Node, Payload)>,
    /// The clusters that an earlier run published. They are given once, in the epoch that restores
    /// the graph, and never retracted. If the graph has shrunk, some of their nodes are not in it.
    pub restored: Collection<'scope, (Node, Restored)>,
    pub default_ids: ClusterIds,
}

impl<'scope> Inputs<'scope> {
    fn vectors(&self) -> Collection<'scope, (Node, Vector)> {
        let anchors = self.anchors.clone();
        anchors.map(|(node, payload)| (node, payload.vector))
    }
}

/// A stored row of a view that has a cluster column.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Restored {
    /// 0 in a view without a `level` column.
    pub level: u32,
    pub id: Name,
}

/// Anchors are the ids that a view is told about apart from the edges: its seeds, sources, points
/// or features.
pub struct AnchorSpec<'a> {
    /// What users call one.
    pub noun: &'static str,
    pub shape: Shape,
    /// A file on the command line, or the name of a pipeline's source.
    pub source: Option<&'a str>,
    /// How to read such a file.
    pub read: ReadOptions,
    /// Ids given in the options themselves.
    pub listed: &'a [String],
    /// A file of nodes to withhold, and to score the result on.
    pub validate: Option<&'a std::path::Path>,
}

impl<'a> AnchorSpec<'a> {
    fn sources(source: Option<&'a str>, listed: &'a [String]) -> Self {
        Self {
            noun: "source",
            shape: Shape::Ids,
            source,
            read: ReadOptions::default(),
            listed,
            validate: None,
        }
    }

    fn vectors(noun: &'static str, source: Option<&'a str>) -> Self {
        Self {
            noun,
            shape: Shape::Vectors,
            ..Self::sources(source, &[])
        }
    }
}

/// What an anchor says about its node.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Payload {
    pub label: Name,
    pub weight: Real,
    pub vector: Vector,
}

/// Figures about a view's whole result.
pub type Figures<'scope> = Collection<'scope, Figure>;

/// A schema whose first `key` columns identify a row. Columns are typed and given roles by name.
fn schema(names: &[&str], key: usize) -> Schema {
    let kind = |name| match name {
        "score" | "weight" | "coefficient" => Kind::Float,
        "level" | "hop" | "triangles" => Kind::Integer,
        _ => Kind::Text,
    };
    Schema {
        columns: names
            .iter()
            .map(|&name| Column::new(name, kind(name)))
            .collect(),
        key,
        cluster: names
            .iter()
            .position(|name| matches!(*name, "cluster" | "component")),
        score: names.iter().position(|&name| kind(name) == Kind::Float),
    }
}

fn text(name: &Name) -> Value<'_> {
    Value::Text(name.as_str())
}
