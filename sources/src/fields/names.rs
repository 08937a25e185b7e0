//! The names under which columns are found without being told.

use crate::{Column, Shape};

/// The usual names of an edge's two ends.
pub const END_PAIRS: [[&str; 2]; 12] = [
    ["src", "dst"],
    ["source", "target"],
    ["from", "to"],
    ["node1", "node2"],
    ["id1", "id2"],
    ["src", "dest"],
    ["source", "dest"],
    ["source", "destination"],
    ["srcid", "dstid"],
    ["sourceid", "targetid"],
    ["fromid", "toid"],
    ["fromnodeid", "tonodeid"],
];

const NODES: [&str; 7] = ["node", "id", "nodeid", "vertex", "seed", "source", "src"];
const LABELS: [&str; 7] = [
    "label",
    "class",
    "cluster",
    "community",
    "component",
    "target",
    "dst",
];

/// The usual names of a column, the likeliest first.
pub fn usual_names(role: Column, shape: Shape) -> Vec<&'static str> {
    match (role, shape) {
        (Column::Src | Column::Dst, Shape::Edges) => {
            END_PAIRS.iter().map(|pair| pair[role as usize]).collect()
        }
        (Column::Src, Shape::Vectors) => vec!["id", "node", "nodeid", "__index_level_0__"],
        (Column::Dst, Shape::Vectors) => vec!["vector", "embedding", "features", "values"],
        (Column::Weight | Column::Time, Shape::Vectors) => vec![],
        (Column::Src, _) => NODES.to_vec(),
        (Column::Dst, _) => LABELS.to_vec(),
        (Column::Weight, _) => vec!["weight"],
        (Column::Time, _) => vec!["timestamp", "time"],
        (Column::Op, _) => vec!["op"],
        (Column::Key | Column::Skip, _) => vec![],
    }
}

/// Whether `name` is a usual name of the column `role`.
pub fn is_usual_name(name: &str, role: Column, shape: Shape) -> bool {
    usual_names(role, shape)
        .iter()
        .any(|usual| same_name(name, usual))
}

/// Compares names, whatever their letter case, spaces, hyphens and underscores.
pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let kept = |c: &char| !c.is_whitespace() && !matches!(c, '_' | '-');
        name.chars().filter(kept).flat_map(char::to_lowercase)
    }
    // A leading underscore marks a field of its own, such as `_id` beside `id`.
    a.starts_with('_') == b.starts_with('_') && letters(a).eq(letters(b))
}
