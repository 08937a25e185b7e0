//! The one place where fields become a record.

use super::number::parse_weight;
use super::time::{TimeReader, calendar};
use super::vector::Dimensions;
use super::{Layout, Row, Value};
use crate::error::quote;
use crate::format::Decoded;
use crate::{Column, Error, MAX_ID_BYTES, Needs, Op, ReadOptions, Record, Shape};

const MAX_WEIGHT: f64 = 1e12;

/// A source's checked options, ready to turn rows into records.
pub struct Mapper {
    pub options: ReadOptions,
    pub needs: Needs,
    /// Whether a point must have an id, as where records come in no one order.
    pub requires_ids: bool,
    pub dimensions: Dimensions,
    pub(super) prefixes: [String; 2],
    scale: f64,
    times: TimeReader,
}

impl Mapper {
    pub fn new(options: &ReadOptions, needs: Needs) -> Result<Self, Error> {
        check_columns(options, needs.shape)?;
        let scale = options.weight_scale.unwrap_or(1.0);
        if !scale.is_finite() {
            return Err(Error::usage(format!(
                "--weight-scale {scale} is not a finite number"
            )));
        }
        let dst_type = options
            .dst_type
            .as_deref()
            .filter(|_| needs.shape == Shape::Edges);
        let mut own = options.clone();
        if needs.shape == Shape::Vectors {
            (own.src, own.dst) = (options.id.clone(), options.vector.clone());
        }
        Ok(Self {
            options: own,
            needs,
            requires_ids: false,
            dimensions: Dimensions::new(options)?,
            prefixes: [prefix(options.src_type.as_deref())?, prefix(dst_type)?],
            scale,
            times: TimeReader::new(options)?,
        })
    }

    /// Adds the record of `row` to `out`, or counts it as filtered.
    #[inline(always)]
    pub fn push(&self, layout: &Layout, row: &impl Row, out: &mut Decoded) -> Result<(), Error> {
        self.push_as(None, None, layout, row, out)
    }

    /// Like [`Self::push`], with any operation and key that come from outside the row.
    #[inline(always)]
    pub fn push_as(
        &self,
        op: Option<Op>,
        key: Option<&str>,
        layout: &Layout,
        row: &impl Row,
        out: &mut Decoded,
    ) -> Result<(), Error> {
        let key = match (key, layout.index(Column::Key)) {
            (None, Some(index)) => Some(check_key(row.get(index))?),
            _ => key,
        };
        let op = op_of(op, layout, row)?;
        if self.needs.shape == Shape::Vectors {
            return self.push_vector(op, key, layout, row, out);
        }
        let mut record = Record {
            key,
            ..Record::new(op, "", "")
        };
        let keyed_delete = key.is_some() && op == Op::Delete;
        if !keyed_delete && !layout.filters.is_empty() && !matches(layout, row) {
            out.counts.filtered += 1;
            if key.is_some() {
                out.records.push(Record {
                    op: Op::Delete,
                    ..record
                });
            }
            return Ok(());
        }
        if !keyed_delete {
            record.src = id(field(layout, row, Column::Src), Column::Src)?;
            record.dst = id(field(layout, row, Column::Dst), Column::Dst)?;
        }
        if record.src.is_empty() || (record.dst.is_empty() && self.needs_dst(op)) {
            if key.is_none() {
                return Err(self.missing_end(record.src.is_empty()));
            }
            record = Record {
                key,
                ..Record::new(Op::Delete, "", "")
            };
        }
        if self.needs.weights && record.op != Op::Delete {
            record.weight = match layout.index(Column::Weight) {
                None if self.scale == 1.0 => 1.0,
                _ => self.weight(field(layout, row, Column::Weight), layout)?,
            };
        }
        if self.needs.times
            && let Some(index) = layout.index(Column::Time)
        {
            record.time = self.time(row.get(index), record.op)?;
        }
        out.records
            .push_prefixed(record, [&self.prefixes[0], &self.prefixes[1]]);
        Ok(())
    }

    fn needs_dst(&self, op: Op) -> bool {
        match self.needs.shape {
            Shape::Edges => true,
            Shape::Seeds => op != Op::Delete,
            Shape::Ids | Shape::Vectors => false,
        }
    }

    #[cold]
    fn missing_end(&self, first: bool) -> Error {
        let (ends, hint) = match self.needs.shape {
            Shape::Edges => (
                ["src", "dst"],
                "an edge needs both ends; --skip-bad passes over such records",
            ),
            Shape::Seeds => (["node", "label"], "a seed is a node and its label"),
            Shape::Ids | Shape::Vectors => (["id", "id"], "give one id a record"),
        };
        Error::new(format!(
            "the {} is missing or empty",
            ends[usize::from(!first)]
        ))
        .hint(hint)
    }

    fn weight(&self, value: Value<'_>, layout: &Layout) -> Result<f64, Error> {
        let weight = self.scale
            * match value {
                Value::Text("") => 1.0,
                Value::Text(text) => parse_weight(text, layout.decimal)?,
                Value::Number(number) => number,
                _ => return Err(unfit(value, Column::Weight)),
            };
        if self.needs.shape == Shape::Seeds {
            if !(-1.0..=1.0).contains(&weight) {
                return Err(Error::new(format!(
                    "the seed weight {weight} is not between -1 and 1"
                ))
                .hint("a seed is node,label or node,label,weight"));
            }
        } else if weight.is_nan() {
            return Err(Error::new("the weight is NaN")
                .hint("leave it empty for a weight of 1, or pass --unweighted"));
        } else if weight.abs() > MAX_WEIGHT {
            return Err(Error::new(format!("the weight {weight:e} is beyond the limit of {MAX_WEIGHT:e}"))
                .hint("shrink the weights with --weight-scale; if this column is a time, say so with --columns"));
        } else if weight < 0.0 && !self.needs.negative_weights {
            return Err(Error::new(format!(
                "the weight {weight} is negative, which this algorithm cannot use"
            ))
            .hint("ignore weights with --unweighted, or hide such edges with --min-weight 0"));
        }
        Ok(weight)
    }

    fn time(&self, value: Value<'_>, op: Op) -> Result<Option<i64>, Error> {
        match value {
            Value::Text("") if op == Op::Delete => Ok(None),
            Value::Text("") => Err(Error::new("the time is missing or empty")
                .hint("in a window, only a delete may have no time")),
            Value::Text(text) => self.times.parse(text).map(Some),
            Value::Number(number) => self.times.parse(&number.to_string()).map(Some),
            Value::Time(micros) => self.times.check(micros).map(Some),
            _ => Err(unfit(value, Column::Time)),
        }
    }
}

/// The operation that `text` spells. An empty field is an insert.
#[inline]
pub fn parse_op(text: &str) -> Option<Op> {
    const SPELLINGS: [(&str, Op); 9] = [
        ("insert", Op::Insert),
        ("delete", Op::Delete),
        ("+", Op::Insert),
        ("-", Op::Delete),
        ("set", Op::Set),
        ("add", Op::Insert),
        ("remove", Op::Delete),
        ("upsert", Op::Set),
        ("", Op::Insert),
    ];
    SPELLINGS
        .iter()
        .find(|(name, _)| text.eq_ignore_ascii_case(name))
        .map(|&(_, op)| op)
}

#[inline(always)]
fn field<'a>(layout: &Layout, row: &'a impl Row, role: Column) -> Value<'a> {
    match layout.index(role) {
        Some(index) => row.get(index),
        None => Value::MISSING,
    }
}

pub(super) fn matches(layout: &Layout, row: &impl Row) -> bool {
    layout.filters.iter().all(|(index, wanted)| {
        let field = row.get(*index);
        wanted.iter().any(|value| match field {
            Value::Text(text) => value == text,
            Value::Number(number) => value.parse() == Ok(number),
            Value::Time(micros) => calendar(value) == Some(micros),
            _ => false,
        })
    })
}

/// The operation that is `stated`, or else the row's own.
#[inline(always)]
pub fn op_of(stated: Option<Op>, layout: &Layout, row: &impl Row) -> Result<Op, Error> {
    match (stated, layout.index(Column::Op)) {
        (None, Some(index)) => read_op(row.get(index)),
        _ => Ok(stated.unwrap_or_default()),
    }
}

fn read_op(value: Value<'_>) -> Result<Op, Error> {
    let text = id(value, Column::Op)?;
    parse_op(text).ok_or_else(|| {
        Error::new(format!("{} is not an operation", quote(text)))
            .hint("use insert (add, +), set (upsert) or delete (remove, -)")
    })
}

/// Checks a record's key.
pub fn check_key(value: Value<'_>) -> Result<&str, Error> {
    match id(value, Column::Key)? {
        "" => Err(Error::new("the key is missing or empty")
            .hint("every record of a keyed source needs its key")),
        key => Ok(key),
    }
}

#[inline(always)]
pub(super) fn id(value: Value<'_>, role: Column) -> Result<&str, Error> {
    match value {
        Value::Text(text) if text.len() <= MAX_ID_BYTES => Ok(text),
        _ => Err(unfit(value, role)),
    }
}

#[cold]
fn unfit(value: Value<'_>, role: Column) -> Error {
    let part = role.name();
    let (what, hint) = match value {
        Value::Text(text) => (
            format!(
                "{} bytes long, over the limit of 4 KiB: {}",
                text.len(),
                quote(text)
            ),
            "check the delimiter, the quotes and the choice of columns".into(),
        ),
        Value::Number(number) => (
            format!("the floating-point number {number:?}"),
            "write it as text or as an integer".into(),
        ),
        Value::Time(_) => (
            "a time".into(),
            format!("choose another field with --{part}"),
        ),
        Value::List(_) | Value::Numbers(_) => return unfit(Value::Unfit("a list"), role),
        Value::Unfit(what) => (
            what.into(),
            format!("choose another field with --{part}; a.b is the field b inside a"),
        ),
    };
    Error::new(format!("the {part} is {what}")).hint(hint)
}

fn prefix(kind: Option<&str>) -> Result<String, Error> {
    match kind {
        None => Ok(String::new()),
        // Otherwise type `a` with id `b:c` and type `a:b` with id `c` would be one node.
        Some(kind) if kind.is_empty() || kind.contains(':') => Err(Error::usage(format!(
            "the id type {} is empty or holds a colon",
            quote(kind)
        ))
        .hint("use a plain word, such as account")),
        Some(kind) => Ok(format!("{kind}:")),
    }
}

fn check_columns(options: &ReadOptions, shape: Shape) -> Result<(), Error> {
    if shape == Shape::Vectors && !options.columns.is_empty() {
        return Err(
            Error::usage("--columns is for edges, not for points or features")
                .hint("choose their columns with --id and --ignore"),
        );
    }
    for role in Column::ROLES {
        let count = options
            .columns
            .iter()
            .filter(|&&column| column == role)
            .count();
        let required = role == Column::Src || (role == Column::Dst && shape != Shape::Ids);
        let absent = count == 0 && !options.columns.is_empty() && options.name_of(role).is_none();
        if count > 1 || (required && absent) {
            return Err(Error::usage(format!("--columns has {} {count} times", role.name()))
                .hint("list src and dst once each, and _ for a column to skip, such as src,dst,_,time"));
        }
    }
    Ok(())
}
