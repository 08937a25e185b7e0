//! Files that declare what their rows mean: Matrix Market, KONECT and Gephi.

use super::sample::SampleRow;
use crate::error::quote;
use crate::fields::same_name;
use crate::format::{Head, line_end};
use crate::{Column, Error, ReadOptions};

/// What a first line declares.
pub struct Banner {
    pub format: &'static str,
    pub columns: &'static [Column],
    pub undirected: bool,
    /// Whether the first row gives the size of a matrix.
    pub size_line: bool,
}

const COLUMNS: [Column; 4] = [Column::Src, Column::Dst, Column::Weight, Column::Time];

/// Reads the first line of a Matrix Market or KONECT file.
pub fn banner(head: Head<'_>, options: &ReadOptions) -> Result<Option<Banner>, Error> {
    let line = String::from_utf8_lossy(&head.bytes[..line_end(head.bytes, 0)]);
    let Some(declaration) = line.strip_prefix('%') else {
        return Ok(None);
    };
    let declaration = declaration.trim_start_matches('%').to_lowercase();
    let words: Vec<_> = declaration.split_whitespace().take(6).collect();
    let unread = |hint| {
        Err(Error::new(format!(
            "{} is a kind of file that is not read as edges",
            quote(&line)
        ))
        .hint(hint))
    };
    match words[..] {
        [
            "matrixmarket",
            "matrix",
            "coordinate",
            values @ ("pattern" | "real" | "double" | "integer"),
            symmetry @ ("general" | "symmetric"),
        ] => Ok(Some(Banner {
            format: "Matrix Market",
            columns: &COLUMNS[..if values == "pattern" { 2 } else { 3 }],
            undirected: symmetry == "symmetric",
            size_line: true,
        })),
        ["matrixmarket", ..] => unread(
            "save it as a coordinate matrix: pattern, integer or real, and general or symmetric",
        ),
        ["sym" | "asym" | "bip", "dynamic"] => {
            unread("its third column adds and removes edges: turn it into an op column of + and -")
        }
        [kind @ ("sym" | "asym" | "bip"), _] => {
            if kind == "bip" {
                require_types(options)?;
            }
            Ok(Some(Banner {
                format: "KONECT",
                columns: &COLUMNS,
                undirected: kind != "asym",
                size_line: false,
            }))
        }
        _ => Ok(None),
    }
}

/// The number of entries that a Matrix Market size line announces.
pub fn entries(size_line: &SampleRow, options: &ReadOptions) -> Result<u64, Error> {
    let sizes: Result<Vec<u64>, _> = size_line.fields.iter().map(|field| field.parse()).collect();
    let Ok(&[rows, columns, entries]) = sizes.as_deref() else {
        return Err(Error::new("the size line is missing")
            .hint("the first row of a Matrix Market file is: rows columns entries"));
    };
    if rows != columns {
        require_types(options)?;
    }
    Ok(entries)
}

fn require_types(options: &ReadOptions) -> Result<(), Error> {
    if options.src_type.is_some() || options.dst_type.is_some() {
        return Ok(());
    }
    Err(Error::usage("the file numbers its two sides separately, so 1 in the first column is not 1 in the second")
        .hint("keep them apart with --bipartite, or with --src-type and --dst-type"))
}

/// Gephi's `Type` column and its value on the first row, if that is a direction.
pub fn direction_column(header: &[String], first: &SampleRow) -> Option<(usize, String)> {
    let index = header.iter().position(|name| same_name(name, "type"))?;
    let direction = first.field(index).to_lowercase();
    matches!(direction.as_str(), "directed" | "undirected").then_some((index, direction))
}

/// Refuses a row whose direction is not that of the first row.
pub fn check_direction(direction: &str, first: &str) -> Result<(), Error> {
    if direction.is_empty() || direction.eq_ignore_ascii_case(first) {
        return Ok(());
    }
    Err(Error::new(format!("the edge's type is {}, but the first edge is {first}", quote(direction)))
        .hint("a graph is all directed or all undirected; to ignore the Type column, skip it with _ in --columns"))
}
