//! The tuned operators that the algorithms share, and the parts they are made of.
//!
//! A tuned operator is a differential operator: updates in, updates out, partitioned by node.
//! Its logic is an `async` function that all workers run together, once for each epoch; see
//! [`Operator`].

mod accumulator;
mod adjacency;
pub mod as_bytes;
mod builder;
pub(crate) mod contract;
pub(crate) mod diffuse;
pub(crate) mod improve;
mod inputs;
mod lookup;
mod members;
mod name_table;
mod names;
mod neighborhoods;
mod node_map;
mod numbers;
mod outbox;
mod peers;
mod post;
mod prefetch;
mod ranks;
mod report;
mod sum;
mod to_owners;
pub(crate) mod wide;

pub use accumulator::Accumulator;
pub use adjacency::{Adjacency, Link, LinkBatch, LinkChange, Links, Relinked, Weight};
pub use builder::{Feed, Input, Operator, Output, Pause};
pub use inputs::Directions;
pub(crate) use lookup::Lookup;
pub(crate) use members::Members;
pub use name_table::NameTable;
pub use names::{NameIndex, Names};
pub(crate) use neighborhoods::Neighborhoods;
pub use node_map::{Global, Local, NodeSet, Partition};
pub use numbers::Numbers;
pub use outbox::{Batch, Inbox, Outbox, Pooled};
pub use peers::{Peers, take_rounds};
pub use prefetch::prefetch;
pub(crate) use ranks::Ranks;
pub use report::{Figure, Report};
pub use sum::Sum;
pub(crate) use to_owners::to_owners;

/// Stands for no node, cluster or position.
pub const NONE: crate::Node = u32::MAX >> 1;
