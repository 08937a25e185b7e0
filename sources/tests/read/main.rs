//! Reads files and topics as a user of the crate would.

mod config;
mod declared;
mod delimited;
mod fields;
mod files;
mod follow;
mod json;
mod kafka;
mod mutation;
mod parquet;
mod support;
mod vectors;
