//! Works out from a table's first rows where its records start and what its columns are.
//! Where that could go either way, it asks.

use std::sync::Arc;

use super::Delimited;
use super::declared::{self, Banner};
use super::delimiter::{self, SAMPLE_ROWS};
use super::first_row::{find_header, is_record, starts_with_op, suspected_counts};
use super::sample::{SampleRow, rows, texts};
use super::split::Splitter;
use crate::error::quote;
use crate::fields::{Layout, Mapper, evident_mark, is_number, is_usual_name};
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
    table.check_times(&plan)?;
    Ok(Some(table.decoder(plan)))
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
                    // Below a title, a row of numbers is the first record.
                    self.plan_headerless(titles.max(1))
                }
                _ => self.plan_header_row(titles),
            };
        }
        if is_record(
            self.head,
            self.splitter,
            self.sample,
            self.mapper.needs.shape,
        ) {
            let mut plan = self.plan_headerless(0)?;
            if self.mapper.needs.shape == Shape::Edges {
                plan.row_count = suspected_counts(self.head, self.splitter, &self.sample[0]);
            }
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
        .hint(match self.mapper.needs.shape {
            Shape::Seeds | Shape::Ids => {
                "pass --nodes-header yes or no; in a pipeline, set header to true or false"
            }
            _ => "pass --header or --no-header",
        }))
    }

    fn plan_declared(&self, banner: &Banner) -> Result<Plan, Error> {
        let options = &self.mapper.options;
        // Only some KONECT files have times, and their first line does not say which.
        let own = &banner.columns[..banner.columns.len().min(self.sample[0].fields.len().max(3))];
        let columns = if options.columns.is_empty() {
            own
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

    /// Refuses times that look like a spreadsheet's count of days, which would pass for seconds.
    fn check_times(&self, plan: &Plan) -> Result<(), Error> {
        const DAYS_1970_TO_2100: std::ops::Range<f64> = 25_569.0..73_051.0;
        let guessed = self.mapper.needs.times && self.mapper.options.time_format.is_none();
        let (Some(index), [first, ..]) = (
            plan.layout.index(Column::Time).filter(|_| guessed),
            &self.sample[plan.skipped..],
        ) else {
            return Ok(());
        };
        let is_days = |row: &SampleRow| {
            row.field(index)
                .replace(',', ".")
                .parse()
                .is_ok_and(|days| DAYS_1970_TO_2100.contains(&days))
        };
        if !self.sample[plan.skipped..].iter().all(is_days) {
            return Ok(());
        }
        Err(Error::usage(format!(
            "the time {} could be seconds or a spreadsheet's count of days",
            quote(first.field(index))
        ))
        .hint("pass --time-format s, or save the column as YYYY-MM-DD HH:MM:SS")
        .at(self.head.place(first.span.start)))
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
