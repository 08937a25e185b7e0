//! Reads files as a user of the crate would.

mod delimited;
mod support;
