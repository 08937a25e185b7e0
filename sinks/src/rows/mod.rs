//! Batches of row changes, their order, and the table that they add up to.

mod batch;
mod block;
mod merge;
mod order;
mod schema;
mod table;

pub use batch::Rows;
pub use block::Row;
pub use merge::Pieces;
pub use order::{compare_ids, compare_keys, order_of_ids};
pub use schema::{Column, Kind, Schema, Value};
pub use table::Table;
