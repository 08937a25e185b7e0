//! The shape of a view's rows.

use serde::{Deserialize, Serialize};

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// An id or a label.
    Text,
    /// A 64-bit signed integer.
    Integer,
    /// A 64-bit float.
    Float,
}

/// A named, typed column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// The name in headers, JSON objects and database tables.
    pub name: String,
    /// The type of every value.
    pub kind: Kind,
}

impl Column {
    /// A column with this name and type.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
        }
    }
}

/// The columns of a view.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    /// Every column, the key first.
    pub columns: Vec<Column>,
    /// How many leading columns identify a row.
    pub key: usize,
    /// The index of the column that names a row's cluster.
    pub cluster: Option<usize>,
    /// The index of the column that ranks rows.
    pub score: Option<usize>,
}

/// One cell of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A cell of a [`Kind::Text`] column.
    Text(&'a str),
    /// A cell of a [`Kind::Integer`] column.
    Integer(i64),
    /// A cell of a [`Kind::Float`] column.
    Float(f64),
}
