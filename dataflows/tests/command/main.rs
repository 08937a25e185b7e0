//! The algorithm commands, driven through the real binary.

mod cases;
mod clustering;
mod edge_table;
mod errors;
mod generate;
mod processes;
mod scratch;
