//! Incremental graph algorithms, from differential collections to collections.
//!
//! Build a [`Graph`] from a collection of [`Edge`]s and pass it to an algorithm. Results are
//! ordinary collections, to be joined and reduced with stock operators. Time is a `u64` epoch; any
//! number of epochs may be in flight, and results do not depend on the number of workers.
//!
//! ```
//! use differential_dataflow::input::Input;
//! use graphtide_algorithms::{ClusterIds, Edge, Graph, cluster_ids, components};
//!
//! timely::example(|scope| {
//!     let (_, edges) = scope.new_collection_from([Edge::new(2, 1, 1.0), Edge::new(3, 4, 1.0)]);
//!     let graph = Graph::new(edges);
//!     let ids = cluster_ids(&graph, components(&graph), ClusterIds::Smallest, None);
//!     let expected = [(1, 1), (2, 1), (3, 3), (4, 3)].map(|(node, id)| (node, id.into()));
//!     ids.assert_eq(scope.new_collection_from(expected).1);
//! });
//! ```

mod affinity;
mod cluster_ids;
mod components;
mod graph;
mod knn;
mod labels;
mod name;
mod named;
mod objectives;
pub mod operators;
mod options;
mod pagerank;
mod personas;
mod ppr;
mod propagate;
mod republish;
mod similar;
mod total;
mod triangles;
mod vector;

pub use affinity::{Affinity, Linkage, affinity, tie_break};
pub use cluster_ids::{ClusterIds, LevelOfClusters, cluster_ids, level_ids};
pub use components::components;
pub use graph::{Collection, Edge, Graph, Node, Real};
pub use knn::{Knn, Metric, knn};
pub use labels::{Labelled, Labels, labels};
pub use name::Name;
pub use named::named;
pub use objectives::{
    Clustered, Coconductance, Correlation, Modularity, Start, coconductance, correlation,
    modularity,
};
pub use operators::improve::{Objective, improve};
pub use operators::{Figure, NameIndex};
pub use options::BadOption;
pub use pagerank::{PageRank, pagerank};
pub use personas::{Personas, personas};
pub use ppr::{Ppr, Proximity, ppr};
pub use propagate::{Propagate, propagate};
pub use similar::{Measure, Similar, similar};
pub use total::Total;
pub use triangles::{Triangles, triangles};
pub use vector::Vector;
