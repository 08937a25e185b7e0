//! The evidence on whether a table's first row is a header, a record, or a pair of counts.

use std::collections::HashSet;

use super::sample::{SampleRow, rows};
use super::split::Splitter;
use crate::fields::{Mapper, is_number, is_usual_name, parse_op, same_name};
use crate::format::{Head, RowCount};
use crate::{Column, Error, Shape};

/// The position of a row that is a header by its names, with nothing but a title above it.
pub fn find_header(sample: &[SampleRow], mapper: &Mapper) -> Option<usize> {
    if mapper.options.stated_header() == Some(false) {
        // --no-header is about the edge file; a file of changes read with it keeps its own header.
        let changes = sample
            .first()?
            .fields
            .iter()
            .take(3)
            .eq(["op", "src", "dst"]);
        return changes.then_some(0);
    }
    let at = sample
        .iter()
        .position(|row| names_columns(&row.fields, mapper))?;
    let is_title = |row: &SampleRow| {
        let unlike = sample[at].after_gap
            || row.filled() < sample[at].filled()
            || row.field(0).contains(' ');
        unlike && !is_number(row.field(0))
    };
    sample[..at].iter().all(is_title).then_some(at)
}

fn names_columns(fields: &[String], mapper: &Mapper) -> bool {
    let (options, shape) = (&mapper.options, mapper.needs.shape);
    let given = |field: &String| options.given_names().any(|name| same_name(field, name));
    let has = |role| fields.iter().any(|field| is_usual_name(field, role, shape));
    let usual = match shape {
        Shape::Edges => has(Column::Src) && has(Column::Dst),
        Shape::Seeds | Shape::Ids | Shape::Vectors => {
            has(Column::Src) || fields.iter().any(|field| same_name(field, "label"))
        }
    };
    fields.iter().any(given) || (usual && !fields.iter().any(|field| is_number(field)))
}

/// Whether anything shows that the first row is a record: a number, an operation, an id that comes
/// again, or an id built like those below it.
pub fn is_record(head: Head<'_>, splitter: &Splitter, sample: &[SampleRow], shape: Shape) -> bool {
    let (first, rest) = (&sample[0], &sample[1..]);
    let has = |role| {
        first
            .fields
            .iter()
            .any(|field| is_usual_name(field, role, shape))
    };
    if has(Column::Src) && has(Column::Dst) {
        return false;
    }
    // `gene1,gene2` above `TP53,BRCA1` is built like the ids, and is still a header.
    let stem = first
        .field(0)
        .strip_suffix('1')
        .filter(|&stem| first.field(1).strip_suffix('2') == Some(stem));
    let like_one_below = |index: usize| {
        let own = pattern(first.field(index));
        let is_like = |id: &str| pattern(id) == own && id.starts_with(stem.unwrap_or_default());
        own.contains(['9', '@', '.', ':', '/'])
            && (rest.is_empty() || rest.iter().any(|row| is_like(row.field(index))))
    };
    let only_letters = |row: &SampleRow| {
        row.fields
            .iter()
            .take(2)
            .all(|field| field.chars().count() == 1 && !is_number(field))
    };
    let plain_list = shape == Shape::Ids
        && sample
            .iter()
            .all(|row| row.fields.len() == 1 && pattern(row.field(0)).starts_with('a'))
        && !first.field(0).to_lowercase().ends_with("_id");
    let is_own =
        |field: &String| !field.is_empty() && first.fields.iter().take(4).any(|own| own == field);
    let comes_again = |row: SampleRow| row.fields != first.fields && row.fields.iter().any(is_own);
    first.fields.is_empty()
        || first.fields.iter().any(|field| is_number(field))
        || starts_with_op(first)
        || (0..first.fields.len().min(4)).any(like_one_below)
        || sample.iter().all(only_letters)
        || plain_list
        || rows(head, splitter).any(comes_again)
}

/// The question to ask if `first` turns out to count the nodes and edges of the rest.
pub fn suspected_counts(
    head: Head<'_>,
    splitter: &Splitter,
    first: &SampleRow,
) -> Option<RowCount> {
    /// From this many rows on, their exact number is evidence enough.
    const LONG: usize = 100;
    let counts: Result<Vec<u32>, _> = first.fields.iter().map(|field| field.parse()).collect();
    let (nodes, edges) = match counts.ok()?[..] {
        [nodes, edges] => (nodes as usize, edges as usize),
        [nodes, columns, edges] if nodes == columns => (nodes as usize, edges as usize),
        _ => return None,
    };
    if nodes == 0 {
        return None;
    }
    if edges < LONG {
        let rest = rows(head, splitter).skip(1).take(edges);
        if rest
            .flat_map(|row| row.fields.into_iter().take(2))
            .collect::<HashSet<_>>()
            .len()
            != nodes
        {
            return None;
        }
    }
    let error = Error::usage(format!(
        "the first row, {}, could be an edge or the numbers of nodes and edges that follow",
        first.shown(head)
    ))
    .hint("pass --header to skip it, or --no-header to read it as an edge");
    Some(RowCount::Suspicious(
        edges as u64 + 1,
        error.at(head.place(first.span.start)),
    ))
}

pub fn starts_with_op(row: &SampleRow) -> bool {
    row.fields.len() > 2 && !row.field(0).is_empty() && parse_op(row.field(0)).is_some()
}

/// How an id is built: each run of letters becomes `a`, and each run of digits `9`.
fn pattern(id: &str) -> String {
    let class = |c: char| match c {
        _ if c.is_numeric() => '9',
        _ if c.is_alphabetic() => 'a',
        _ => c,
    };
    let mut classes: Vec<_> = id.chars().map(class).collect();
    classes.dedup();
    classes.into_iter().collect()
}
