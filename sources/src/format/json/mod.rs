//! JSON: files of objects, single objects as messages, and Debezium's change events.

pub(crate) mod debezium;
mod flat;
mod framing;
mod object;
mod picker;

pub(crate) use framing::{detect, is_json};
pub(crate) use object::ObjectDecoder;
