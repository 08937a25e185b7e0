//! Tables that are written once, whole.

use std::path::Path;

use graphtide_sinks::{Column, Kind, Rows, Schema, TableFile, Value, WriteOptions};

use crate::failure::Result;

/// Writes the rows that `fill` pushes, in that order; to standard output if there is no path.
pub fn write(
    path: Option<&Path>,
    columns: &[(&str, Kind)],
    fill: impl FnOnce(&mut dyn FnMut(&[Value<'_>])),
) -> Result<()> {
    let columns = columns
        .iter()
        .map(|&(name, kind)| Column::new(name, kind))
        .collect();
    let schema = Schema {
        columns,
        key: 1,
        cluster: None,
        score: None,
    };
    let mut file = TableFile::create(path, &schema, &WriteOptions::default())?;
    let mut rows = Rows::new(&schema);
    fill(&mut |values| rows.push(values, 1));
    Ok(file.write(&rows)?)
}
