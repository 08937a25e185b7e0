//! Points and features: which fields hold the id and the numbers, and how those are read.

use std::sync::OnceLock;

use super::mapper::{id, matches};
use super::{Layout, Mapper, Row, Value, is_usual_name, same_name};
use crate::error::{quote, quote_all};
use crate::format::Decoded;
use crate::{Column, DecimalMark, Error, MAX_DIMENSIONS, Op, ReadOptions, Record, Shape};

/// Sums of squares of larger values would overflow.
const MAX_VALUE: f32 = 1e15;

/// Where a row's numbers are.
#[derive(Debug, Clone, Default)]
pub enum Numbers {
    /// In one list, in the field that plays `dst`.
    #[default]
    Listed,
    /// One in each of these fields.
    Columns(Vec<usize>),
    /// As `index:value`, in every field from this one on.
    Sparse(usize),
}

/// What a table's first rows show of one column.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Numbers,
    /// Integers that never repeat, as ids would be.
    Serial,
    Text,
    Lists,
    /// The first of the `index:value` fields.
    Sparse,
}

impl Layout {
    /// Places the columns of a table of points. `names` is its header, or empty.
    pub fn of_vectors(
        names: &[String],
        contents: &[Content],
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let named = |role| {
            names
                .iter()
                .position(|name| is_usual_name(name, role, Shape::Vectors))
        };
        let by_name = ReadOptions {
            src: None,
            dst: None,
            ..options.clone()
        };
        let mut layout = Self::by_position(&[], names, &by_name)?;
        let op = layout.index(Column::Op).or_else(|| named(Column::Op));
        // A file of changes shares its options with the first file, so its op takes no number.
        let others: Vec<_> = (0..contents.len()).filter(|&at| Some(at) != op).collect();
        let find = |wanted: &str, option: &str| {
            let by_number = || {
                others
                    .get(wanted.parse::<usize>().ok()?.checked_sub(1)?)
                    .copied()
            };
            let by_name = names.iter().position(|name| same_name(name, wanted));
            by_name.or_else(by_number).ok_or_else(|| {
                let choices = match names {
                    [] => String::new(),
                    _ => format!(", or one of {}", quote_all(names)),
                };
                Error::usage(format!(
                    "there is no column {} for --{option}",
                    quote(wanted)
                ))
                .hint(format!("give a number from 1 to {}{choices}", others.len()))
            })
        };
        let mut free = others.clone();
        for wanted in &options.ignore {
            match find(wanted, "ignore") {
                Err(_) if op.is_some() => {}
                found => found.map(|found| free.retain(|&at| at != found))?,
            }
        }
        let is_filter = |at| layout.filters.iter().any(|filter| filter.0 == at);
        free.retain(|&at| !is_filter(at) && layout.index(Column::Key) != Some(at));
        let shown = |at: usize| match names.get(at).filter(|name| !name.is_empty()) {
            Some(name) => quote(name),
            None => (others.partition_point(|&other| other <= at)).to_string(),
        };

        let lists: Vec<_> = free
            .iter()
            .filter(|&&at| contents[at] == Content::Lists)
            .collect();
        let list = match (&options.vector, &lists[..]) {
            (Some(wanted), _) => Some(find(wanted, "vector")?),
            (None, []) => None,
            (None, [only]) => Some(**only),
            (None, _) => {
                return Err(Error::usage("more than one column holds lists")
                    .hint(format!("choose one, as in --vector {}", shown(*lists[0]))));
            }
        };
        free.retain(|&at| Some(at) != list);
        let is_sparse = contents.last() == Some(&Content::Sparse);
        let id = match (&options.id, free.first()) {
            (Some(wanted), _) => Some(find(wanted, "id")?),
            (None, Some(&first)) if !options.no_id && layout.index(Column::Key).is_none() => {
                let name = names.get(first).map(|name| name.to_lowercase());
                let is_index = name.is_some_and(|name| name.is_empty() || name.ends_with("_id"));
                match (
                    named(Column::Src).filter(|at| free.contains(at)),
                    contents[first],
                ) {
                    (Some(usual), _) => Some(usual),
                    (None, Content::Serial) if is_sparse || list.is_some() => Some(first),
                    (None, content)
                        if is_index || first == others[0] && content == Content::Text =>
                    {
                        Some(first)
                    }
                    (None, Content::Serial) if first == others[0] => {
                        let first = shown(first);
                        return Err(Error::usage(format!(
                            "column {first} could hold ids or be one of the numbers"
                        ))
                        .hint(format!(
                            "pass --id {first}, or --no-id to number the rows from 0"
                        )));
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        free.retain(|&at| Some(at) != id);
        let is_unfit = |&&at: &&usize| match is_sparse {
            true => contents[at] != Content::Sparse,
            false => contents[at] == Content::Text,
        };
        if let Some(&at) = free.iter().find(is_unfit).filter(|_| list.is_none()) {
            let column = shown(at);
            return Err(
                Error::usage(format!("column {column} does not hold the values")).hint(format!(
                    "leave it out with --ignore {column}, or name it with --id {column}"
                )),
            );
        }
        layout.numbers = match list {
            Some(_) => Numbers::Listed,
            None if is_sparse => Numbers::Sparse(contents.len() - 1),
            None => Numbers::Columns(free),
        };
        for (role, at) in [(Column::Src, id), (Column::Dst, list), (Column::Op, op)] {
            layout.place(role, at);
        }
        Ok(layout)
    }

    /// Says how a table of points is read.
    pub fn describe_vectors(&self, names: &[String]) -> String {
        let name = |at: usize| {
            names
                .get(at)
                .map_or(format!("column {}", at + 1), |name| quote(name))
        };
        let id = self.index(Column::Src).or(self.index(Column::Key));
        let numbers = match &self.numbers {
            Numbers::Listed => self.index(Column::Dst).map(name).unwrap_or_default(),
            Numbers::Sparse(_) => "index:value pairs".into(),
            Numbers::Columns(columns) => match columns[..] {
                [first, .., last] => format!(
                    "{} columns, {} to {}",
                    columns.len(),
                    name(first),
                    name(last)
                ),
                _ => columns.iter().copied().map(name).collect(),
            },
        };
        format!(
            "id = {}, values = {numbers}",
            id.map_or("the row number".into(), name)
        )
    }
}

/// How many numbers each vector of a source has: as stated, or else as its first full vector has.
pub struct Dimensions(pub OnceLock<usize>);

impl Dimensions {
    pub fn new(options: &ReadOptions) -> Result<Self, Error> {
        match options.dimensions {
            None => Ok(Self(OnceLock::new())),
            Some(count @ 1..=MAX_DIMENSIONS) => Ok(Self(count.into())),
            Some(count) => Err(Error::usage(format!(
                "--dimensions is {count}, but must be from 1 to {MAX_DIMENSIONS}"
            ))),
        }
    }

    fn read(&self, layout: &Layout, row: &impl Row, values: &mut Vec<f32>) -> Result<(), Error> {
        match &layout.numbers {
            Numbers::Sparse(first) => self.read_sparse(row, *first, values)?,
            Numbers::Columns(columns) => {
                for &at in columns {
                    values.push(match row.get(at) {
                        Value::Text(text) => number(text, layout.decimal)?,
                        Value::Number(number) => number as f32,
                        _ => return Err(not_a_number(&format!("column {}", at + 1))),
                    });
                }
            }
            Numbers::Listed => match layout.index(Column::Dst).map(|at| row.get(at)) {
                Some(Value::Numbers(numbers)) => values.extend(numbers),
                Some(Value::List(text) | Value::Text(text)) if !text.is_empty() => {
                    let items = text.trim().trim_matches(['[', ']', '{', '}']).split(',');
                    for item in items.take(MAX_DIMENSIONS + 1) {
                        values.push(number(item.trim_ascii(), DecimalMark::Point)?);
                    }
                }
                _ => {}
            },
        }
        if let Some(value) = values
            .iter()
            .find(|value| value.is_nan() || value.abs() > MAX_VALUE)
        {
            return Err(
                Error::new(format!("the value {value:e} is not between -1e15 and 1e15"))
                    .hint("fill in or scale the values, or pass --skip-bad"),
            );
        }
        if matches!(layout.numbers, Numbers::Sparse(_)) {
            return Ok(());
        }
        let count = values.len();
        if !(1..=MAX_DIMENSIONS).contains(&count) {
            return Err(Error::new(format!(
                "the record does not have 1 to {MAX_DIMENSIONS} values"
            ))
            .hint("name the list of numbers with --vector"));
        }
        match *self.0.get_or_init(|| count) {
            expected if expected == count => Ok(()),
            expected => Err(Error::new(format!(
                "the record has {count} values, where {expected} are expected"
            ))
            .hint("every vector needs the same length")),
        }
    }

    fn read_sparse(
        &self,
        row: &impl Row,
        first: usize,
        values: &mut Vec<f32>,
    ) -> Result<(), Error> {
        let known = self.0.get().copied();
        values.resize(known.unwrap_or(1), 0.0);
        for at in first.. {
            let Value::Text(field) = row.get(at) else {
                break;
            };
            if field.is_empty() {
                break;
            }
            let limit = known.unwrap_or(MAX_DIMENSIONS);
            let (index, value) = sparse_pair(field)
                .filter(|pair| pair.0 < limit)
                .ok_or_else(|| {
                    Error::new(format!(
                        "{} is not INDEX:VALUE with an index below {limit}",
                        quote(field)
                    ))
                    .hint("indexes count from 0, and --dimensions sets how many there are")
                })?;
            values.resize(values.len().max(index + 1), 0.0);
            values[index] = number(value, DecimalMark::Point)?;
        }
        Ok(())
    }
}

/// The two parts of `index:value`.
pub fn sparse_pair(field: &str) -> Option<(usize, &str)> {
    let (index, value) = field.split_once(':')?;
    Some((index.parse().ok()?, value))
}

#[inline]
fn number(text: &str, mark: DecimalMark) -> Result<f32, Error> {
    let parsed = match mark {
        DecimalMark::Point => text.parse(),
        DecimalMark::Comma => text.replacen(',', ".", 1).parse(),
    };
    parsed.map_err(|_| not_a_number(&format!("the value {}", quote(text))))
}

#[cold]
fn not_a_number(what: &str) -> Error {
    Error::new(format!("{what} is not a number"))
        .hint("fill it in, leave its column out with --ignore, or set --decimal")
}

impl Mapper {
    /// Adds a point's record to `out`. Without an id its `src` is empty, and even a row that is
    /// passed over leaves a delete, so that the rows after it keep their numbers.
    #[inline(never)]
    pub(super) fn push_vector(
        &self,
        mut op: Op,
        key: Option<&str>,
        layout: &Layout,
        row: &impl Row,
        out: &mut Decoded,
    ) -> Result<(), Error> {
        let at = layout.index(Column::Src).filter(|_| !self.options.no_id);
        let name = at.map_or(Ok(""), |at| id(row.get(at), Column::Src))?;
        let name = Some(name).filter(|name| !name.is_empty()).or(key);
        if name.is_none() && (at.is_some() || op == Op::Delete || self.requires_ids) {
            return Err(Error::new("the id is missing or empty").hint("name its field with --id"));
        }
        if op != Op::Delete && !matches(layout, row) {
            out.counts.filtered += 1;
            op = Op::Delete;
        }
        out.values.clear();
        let read = match op {
            Op::Delete => Ok(()),
            _ => self.dimensions.read(layout, row, &mut out.values),
        };
        let record = match read {
            Ok(()) => Record {
                key,
                vector: &out.values,
                ..Record::new(op, name.unwrap_or_default(), "")
            },
            Err(_) if name.is_none() => Record::new(Op::Delete, "", ""),
            Err(_) => return read,
        };
        out.records.push_prefixed(record, [&self.prefixes[0], ""]);
        read
    }
}
