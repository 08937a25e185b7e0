//! Works out from a table's first rows whether it has a header and what its columns are.
//! Where that could go either way, it asks.

use std::collections::HashSet;
use std::sync::Arc;

use super::Delimited;
use super::declared::{self, Banner};
use super::delimiter::{self, SAMPLE_ROWS};
use super::sample::{SampleRow, rows, texts};
use super::split::Splitter;
use crate::fields::{Layout, Mapper, evident_mark, is_number, is_usual_name, parse_op, same_name};
use crate::format::{Detected, Head, Preamble, RowCount, not_utf8};
use crate::{Column, DecimalMark, Error, Shape};

/// Sets up the decoder of a table, or gives `None` if `head` has no row yet.
pub fn detect(head: Head<'_>, mapper: &Arc<Mapper>) -> Result<Option<Detected>, Error> {
    let banner = declared::banner(head, &mapper.options)?;
    let splitter = match banner {
        Some(_) => Splitter::new(b' '),
        None => delimiter::choose(head, mapper)?,
    };
    let sample: Vec<_> = rows(head, &splitter).take(SAMPLE_ROWS).collect();
    let Some(first) = sample.first() else {
        return Ok(None);
    };
    let table = Table {
        head,
        mapper,
        splitter: &splitter,
        sample: &sample,
    };
    let plan = match banner {
        Some(banner) => table.plan_declared(&banner),
        None => table.plan(),
    };
    let plan = plan.map_err(|error| error.at(head.place(first.span.start)))?;
    Ok(Some(table.decoder(plan)))
}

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
        Shape::Seeds | Shape::Ids => {
            has(Column::Src) || fields.iter().any(|field| same_name(field, "label"))
        }
    };
    fields.iter().any(given) || (usual && !fields.iter().any(|field| is_number(field)))
}

struct Table<'a> {
    head: Head<'a>,
    mapper: &'a Arc<Mapper>,
    splitter: &'a Splitter,
    sample: &'a [SampleRow],
}

struct Plan {
    format: &'static str,
    layout: Layout,
    header: Vec<String>,
    width: usize,
    /// How many rows of the sample come before the first record.
    skipped: usize,
    undirected: Option<bool>,
    row_count: Option<RowCount>,
}

impl Table<'_> {
    fn plan(&self) -> Result<Plan, Error> {
        let options = &self.mapper.options;
        if let Some(at) = find_header(self.sample, self.mapper) {
            return self.plan_header_row(at);
        }
        if options.stated_header() == Some(false) {
            return self.plan_headerless(0);
        }
        if let Some(names) = self.commented_header() {
            return self.plan_named(names, 0);
        }
        if options.stated_header() == Some(true) || options.given_names().next().is_some() {
            let titles = self
                .sample
                .iter()
                .position(|row| row.filled() > 1)
                .unwrap_or(0);
            return match &self.sample[titles] {
                row if options.header.is_some()
                    && row.fields.iter().all(|field| is_number(field)) =>
                {
                    self.plan_headerless(titles + 1)
                }
                _ => self.plan_header_row(titles),
            };
        }
        if self.first_row_is_record() {
            let mut plan = self.plan_headerless(0)?;
            plan.row_count = self.suspected_counts();
            return Ok(plan);
        }
        let first = &self.sample[0];
        let names_a_column = |field: &String| {
            [Column::Weight, Column::Time, Column::Op]
                .iter()
                .any(|&role| is_usual_name(field, role, Shape::Edges))
        };
        if first.fields.len() > 2
            && (options.columns.is_empty() || first.fields.iter().any(names_a_column))
        {
            return self.plan_header_row(0).map_err(|error| {
                error.or_else("if this row is a record, pass --no-header and --columns")
            });
        }
        Err(Error::usage(format!(
            "the first row, {}, could be a header or a record",
            first.shown(self.head)
        ))
        .hint("pass --header or --no-header"))
    }

    fn plan_declared(&self, banner: &Banner) -> Result<Plan, Error> {
        let options = &self.mapper.options;
        let columns = if options.columns.is_empty() {
            banner.columns
        } else {
            &options.columns
        };
        let entries = banner
            .size_line
            .then(|| declared::entries(&self.sample[0], options))
            .transpose()?;
        Ok(Plan {
            format: banner.format,
            layout: Layout::by_position(columns, &[], options)?,
            header: Vec::new(),
            width: columns.len().max(banner.columns.len()),
            skipped: usize::from(banner.size_line),
            undirected: Some(banner.undirected),
            row_count: entries.map(RowCount::Announced),
        })
    }

    fn plan_header_row(&self, at: usize) -> Result<Plan, Error> {
        let row = &self.sample[at];
        let plan = match str::from_utf8(&self.head.bytes[row.span.clone()]) {
            Ok(_) => self.plan_named(row.fields.clone(), at + 1),
            Err(_) => Err(not_utf8()),
        };
        plan.map_err(|error| error.at(self.head.place(row.span.start)))
    }

    fn plan_named(&self, header: Vec<String>, skipped: usize) -> Result<Plan, Error> {
        let options = &self.mapper.options;
        Ok(Plan {
            format: "header",
            layout: Layout::of_table(&header, options, self.mapper.needs.shape)?,
            width: header.len().max(options.columns.len()),
            header,
            skipped,
            undirected: None,
            row_count: None,
        })
    }

    fn plan_headerless(&self, skipped: usize) -> Result<Plan, Error> {
        let options = &self.mapper.options;
        let first = self.sample.get(skipped).unwrap_or(&self.sample[0]);
        let columns = match (
            &options.columns[..],
            self.mapper.needs.shape,
            first.fields.len(),
        ) {
            ([], Shape::Seeds, ..=3) if !starts_with_op(first) => {
                &[Column::Src, Column::Dst, Column::Weight][..]
            }
            ([], _, ..=2) => &[Column::Src, Column::Dst],
            ([], _, _) => return Err(self.ask_for_columns(first)),
            (columns, _, _) => columns,
        };
        Ok(Plan {
            format: if skipped == 0 {
                "no header"
            } else {
                "first row skipped"
            },
            layout: Layout::by_position(columns, &[], options)?,
            header: Vec::new(),
            width: columns.len().max(first.fields.len()),
            skipped,
            undirected: None,
            row_count: None,
        })
    }

    fn ask_for_columns(&self, row: &SampleRow) -> Error {
        let is_time = |field: &str| {
            field
                .parse::<f64>()
                .map_or(field.contains(['-', ':']), |number| number > 1e8)
        };
        let (start, answers): (usize, &[&str]) = match row.fields.len() {
            3 if starts_with_op(row) => (3, &["op,src,dst"]),
            _ if starts_with_op(row) => (4, &["op,src,dst,weight", "op,src,dst,time"]),
            3 if is_time(row.field(2)) => (3, &["src,dst,time", "src,dst,weight", "src,dst,_"]),
            3 => (3, &["src,dst,weight", "src,dst,time", "src,dst,_"]),
            _ => (4, &["src,dst,weight,time", "src,dst,_,_"]),
        };
        let rest = ",_".repeat((row.fields.len() - start).min(20));
        let answers: Vec<_> = answers
            .iter()
            .map(|answer| format!("--columns {answer}{rest}"))
            .collect();
        Error::usage(format!(
            "{} has {} columns, and no header says what they are",
            row.shown(self.head),
            row.fields.len()
        ))
        .hint(format!("pass {}", answers.join(" or ")))
    }

    /// A header in the comment just above the first row, as in `# src dst weight`.
    fn commented_header(&self) -> Option<Vec<String>> {
        let first = &self.sample[0];
        let above = String::from_utf8_lossy(&self.head.bytes[..first.span.start]);
        let comment = above
            .trim_end()
            .rsplit(['\n', '\r'])
            .next()?
            .trim_start_matches(['#', '%']);
        let fits = |names: &Vec<String>| {
            let placed = Layout::by_name(names, &self.mapper.options, self.mapper.needs.shape);
            names.len() == first.fields.len()
                && placed.is_ok_and(|layout| layout.has_ends(self.mapper.needs.shape))
        };
        [self.splitter, &Splitter::new(b' ')]
            .into_iter()
            .map(|splitter| texts(comment.trim(), splitter))
            .find(fits)
    }

    /// Whether anything shows that the first row is a record: a number, an operation, an id that
    /// comes again, or an id built like those below it.
    fn first_row_is_record(&self) -> bool {
        let (first, rest) = (&self.sample[0], &self.sample[1..]);
        let like_one_below = |index: usize| {
            let own = pattern(first.field(index));
            own.contains(['9', '@', '.', ':', '/'])
                && (rest.is_empty() || rest.iter().any(|row| pattern(row.field(index)) == own))
        };
        let only_letters = |row: &SampleRow| {
            row.fields
                .iter()
                .take(2)
                .all(|field| field.chars().count() == 1 && !is_number(field))
        };
        let plain_list = self.mapper.needs.shape == Shape::Ids
            && self
                .sample
                .iter()
                .all(|row| row.fields.len() == 1 && pattern(row.field(0)).starts_with('a'))
            && !first.field(0).to_lowercase().ends_with("_id");
        let comes_again = |row: SampleRow| {
            row.fields != first.fields
                && row.fields.iter().any(|field| {
                    !field.is_empty() && first.fields.iter().take(4).any(|own| own == field)
                })
        };
        first.fields.is_empty()
            || first.fields.iter().any(|field| is_number(field))
            || starts_with_op(first)
            || (0..first.fields.len()).any(like_one_below)
            || self.sample.iter().all(only_letters)
            || plain_list
            || rows(self.head, self.splitter).any(comes_again)
    }

    /// The question to ask if the first row turns out to count the nodes and edges of the rest.
    fn suspected_counts(&self) -> Option<RowCount> {
        let first = &self.sample[0];
        let counts: Result<Vec<u32>, _> = first.fields.iter().map(|field| field.parse()).collect();
        let (nodes, edges) = match (counts.ok()?.as_slice(), self.mapper.needs.shape) {
            (&[nodes, edges], Shape::Edges) => (nodes as usize, edges as usize),
            (&[nodes, columns, edges], Shape::Edges) if nodes == columns => {
                (nodes as usize, edges as usize)
            }
            _ => return None,
        };
        if edges == 0 || nodes == 0 {
            return None;
        }
        // In a long file, the exact number of rows is evidence enough.
        if self.head.complete {
            let rest = || rows(self.head, self.splitter).skip(1).take(edges + 1);
            let ids = || {
                rest()
                    .flat_map(|row| row.fields.into_iter().take(2))
                    .collect::<HashSet<_>>()
            };
            if rest().count() != edges || (edges < 100 && ids().len() != nodes) {
                return None;
            }
        }
        let error = Error::usage(format!(
            "the first row, {}, could be an edge or the numbers of nodes and edges that follow",
            first.shown(self.head)
        ))
        .hint("pass --header to skip it, or --no-header to read it as an edge");
        Some(RowCount::Suspicious(
            edges as u64 + 1,
            error.at(self.head.place(first.span.start)),
        ))
    }

    fn decoder(&self, mut plan: Plan) -> Detected {
        let options = &self.mapper.options;
        let records = &self.sample[plan.skipped..];
        let weights = plan
            .layout
            .index(Column::Weight)
            .into_iter()
            .flat_map(|index| records.iter().map(move |row| row.field(index)));
        let customary = if self.splitter.delimiter == b';' {
            DecimalMark::Comma
        } else {
            DecimalMark::Point
        };
        plan.layout.decimal = options
            .decimal
            .or_else(|| weights.filter_map(evident_mark).next())
            .unwrap_or(customary);
        let direction = records
            .first()
            .and_then(|first| declared::direction_column(&plan.header, first))
            .filter(|(index, _)| options.columns.get(*index) != Some(&Column::Skip));
        let shown = match records.first() {
            Some(first) if plan.header.is_empty() => first.fields.len(),
            _ => plan.header.len(),
        };
        let mut reading = format!(
            "{}; {}",
            plan.format,
            plan.layout.describe(&plan.header, shown, self.mapper.needs)
        );
        if let Some((_, direction)) = &direction {
            reading += &format!("; its Type is {direction}");
        }
        if plan.skipped > 1 {
            reading += &format!("; title rows skipped: {}", plan.skipped - 1);
        }
        let preamble = Preamble {
            length: self.sample[..plan.skipped]
                .last()
                .map_or(0, |row| row.span.end),
            reading,
            undirected: plan.undirected.or(direction
                .as_ref()
                .map(|(_, direction)| direction == "undirected")),
            row_count: plan.row_count,
        };
        let decoder = Delimited {
            mapper: self.mapper.clone(),
            splitter: self.splitter.clone(),
            layout: plan.layout,
            width: plan.width,
            header: plan.header,
            direction,
        };
        (Arc::new(decoder), preamble)
    }
}

fn starts_with_op(row: &SampleRow) -> bool {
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
