//! For `#[serde(with)]`: a column of numbers that travels in a round as one block of bytes.

use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serializer};

/// Writes the numbers as they lie in memory.
pub fn serialize<T: Pod, S: Serializer>(column: &[T], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_bytes(bytemuck::cast_slice(column))
}

/// Reads them back, from a format that lends its bytes.
pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    <&[u8]>::deserialize(from).map(bytemuck::pod_collect_to_vec)
}
