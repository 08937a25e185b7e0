//! Works out how to read a table of points or features.

use std::collections::HashSet;
use std::sync::Arc;

use super::Delimited;
use super::delimiter::{self, SAMPLE_ROWS};
use super::sample::{SampleRow, rows};
use super::split::Splitter;
use crate::fields::{
    Content, Layout, Mapper, evident_mark, is_number, is_usual_name, parse_op, sparse_pair,
};
use crate::format::{Detected, Head, Preamble};
use crate::{Column, DecimalMark, Error, MAX_DIMENSIONS, Shape};

/// Sets up the decoder, or gives `None` if `head` has no record yet.
pub fn detect(head: Head<'_>, mapper: &Arc<Mapper>) -> Result<Option<Detected>, Error> {
    let options = &mapper.options;
    let blanks = Splitter::new(b' ');
    let pairs_start = rows(head, &blanks).take(SAMPLE_ROWS).find_map(|row| {
        let is_pair = |field: &String| sparse_pair(field).is_some_and(|pair| is_number(pair.1));
        let start = row.fields.iter().position(is_pair)?;
        row.fields[start..].iter().all(is_pair).then_some(start)
    });
    let splitter = match pairs_start {
        Some(_) => blanks,
        None => delimiter::choose(head, mapper)?,
    };
    let sample: Vec<_> = rows(head, &splitter).take(SAMPLE_ROWS).collect();
    let Some(first) = sample.first() else {
        return Ok(None);
    };
    let here = |error: Error| error.at(head.place(first.span.start));
    let has_header = match options.stated_header() {
        Some(false) => first.field(0) == "op",
        Some(true) => true,
        None => pairs_start.is_none() && is_header(&sample, head).map_err(here)?,
    };
    let records = &sample[usize::from(has_header)..];
    if records.is_empty() && !head.complete {
        return Ok(None);
    }
    let mut names = if has_header {
        first.fields.clone()
    } else {
        Vec::new()
    };
    let is_op = |row: &SampleRow| !row.field(0).is_empty() && parse_op(row.field(0)).is_some();
    if !has_header && records.iter().all(is_op) {
        names.push("op".into());
    }
    let widest = records
        .iter()
        .map(|row| row.fields.len())
        .find(|&width| width > 2);
    let width = match has_header {
        true => names.len(),
        false => widest.unwrap_or(first.fields.len()),
    };
    let mut contents: Vec<_> = (0..pairs_start.unwrap_or(width))
        .map(|column| content(records, column))
        .collect();
    contents.extend(pairs_start.map(|_| Content::Sparse));
    let mut layout = Layout::of_vectors(&names, &contents, options).map_err(here)?;
    let mut fields = records.iter().flat_map(|row| &row.fields);
    let customary = match splitter.delimiter {
        b';' => DecimalMark::Comma,
        _ => DecimalMark::Point,
    };
    layout.decimal = (options.decimal)
        .or_else(|| fields.find_map(|field| evident_mark(field)))
        .unwrap_or(customary);
    let preamble = Preamble {
        length: if has_header { first.span.end } else { 0 },
        reading: layout.describe_vectors(&names),
        ..Preamble::default()
    };
    let decoder = Delimited {
        mapper: mapper.clone(),
        splitter,
        layout,
        width: pairs_start.map_or(width, |start| start + MAX_DIMENSIONS),
        header: if has_header { names } else { Vec::new() },
        direction: None,
    };
    Ok(Some((Arc::new(decoder), preamble)))
}

fn is_list(field: &str) -> bool {
    field.starts_with(['[', '{'])
}

/// A header has a usual name, no value at all, or a word above a number.
fn is_header(sample: &[SampleRow], head: Head<'_>) -> Result<bool, Error> {
    let first = &sample[0];
    let is_value = |field: &str| field.parse::<f64>().is_ok() || is_number(field) || is_list(field);
    let is_heading = |(at, field): (usize, &String)| {
        let is_above_values =
            sample.len() > 1 && sample[1..].iter().all(|row| is_value(row.field(at)));
        is_usual_name(field, Column::Src, Shape::Vectors)
            || is_above_values && !is_value(field) && !field.is_empty()
            || at == 0 && field.is_empty()
    };
    let has_no_value = !first.fields.iter().any(|field| is_value(field));
    if first.fields.iter().enumerate().any(is_heading)
        || has_no_value && parse_op(first.field(0)).is_none()
    {
        return Ok(true);
    }
    // Data frames head their columns with 0, 1, 2 and so on.
    let counts = (0..)
        .zip(&first.fields)
        .all(|(at, field)| field.parse() == Ok::<u32, _>(at));
    if counts && first.fields.len() > 2 {
        let cause = format!(
            "the first row, {}, could be a header or a record",
            first.shown(head)
        );
        return Err(Error::usage(cause).hint("pass --header or --no-header"));
    }
    Ok(false)
}

fn content(records: &[SampleRow], column: usize) -> Content {
    let fields = records.iter().map(|row| row.field(column));
    let fields: Vec<_> = fields.filter(|field| !field.is_empty()).collect();
    let is_integer = |field: &&str| field.bytes().all(|byte| byte.is_ascii_digit());
    if fields.iter().any(|field| is_list(field)) && fields.iter().any(|field| field.contains(',')) {
        Content::Lists
    } else if 2 * fields.iter().filter(|field| is_number(field)).count() < fields.len() {
        Content::Text
    } else if !fields.is_empty()
        && fields.iter().all(is_integer)
        && fields.iter().collect::<HashSet<_>>().len() == fields.len()
    {
        Content::Serial
    } else {
        Content::Numbers
    }
}
