//! The engine behind the `graphtide` command. To use the algorithms in a dataflow of your own, see
//! the `graphtide-algorithms` crate.
//!
//! Data moves one way: sources, edge table, views, rows, sinks.

mod blueprint;
mod cli;
mod cluster;
mod demo;
mod engine;
mod evaluate;
mod failure;
mod generate;
mod http;
mod job;
mod pipeline;
mod plain_table;
mod side_files;
mod state;
mod table;
mod usage;
mod views;

pub use cli::main;
