//! What the user says about a source, and what the run needs from it.

use std::collections::BTreeMap;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// What the records of a source stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Edges from `src` to `dst`.
    Edges,
    /// `src` is a node and `dst` its label, with a weight in [-1, 1]. A delete may omit the label.
    Seeds,
    /// `src` is an id, and `dst` the second column or empty.
    Ids,
    /// `src` is an id, and `vector` its numbers. An empty `src` stands for the next row number.
    Vectors,
}

/// What the run needs from the records.
#[derive(Debug, Clone, Copy)]
pub struct Needs {
    /// What the records stand for.
    pub shape: Shape,
    /// If false, the weight column is never read.
    pub weights: bool,
    /// If false, a negative edge weight is a bad record.
    pub negative_weights: bool,
    /// If false, the time column is never read.
    pub times: bool,
    /// How many threads may decode at once.
    pub threads: usize,
}

/// How records are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Delimited text, Matrix Market or KONECT
    #[value(alias = "tsv", alias = "text")]
    #[serde(alias = "tsv", alias = "text")]
    Csv,
    /// JSON Lines, or a JSON array of objects
    #[value(alias = "jsonl")]
    #[serde(alias = "jsonl")]
    Json,
    /// Parquet (files only)
    Parquet,
    /// Debezium change events in JSON (Kafka only)
    Debezium,
    /// Avro with a schema registry (Kafka only)
    Avro,
}

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Column {
    /// The first end
    #[value(alias = "node")]
    #[serde(alias = "node")]
    Src,
    /// The second end
    #[value(alias = "label")]
    #[serde(alias = "label")]
    Dst,
    /// The weight
    Weight,
    /// The event time
    Time,
    /// insert, set or delete
    Op,
    /// The key of a parallel edge
    Key,
    /// A column to skip
    #[value(name = "_")]
    #[serde(rename = "_")]
    Skip,
}

/// The character between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    /// 1.5
    Point,
    /// 1,5
    Comma,
}

/// One `FIELD=VALUE` condition. A record must match one value of every field that is named.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Filter {
    /// The column or field.
    pub field: String,
    /// A value to keep.
    pub value: String,
}

impl FromStr for Filter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (field, value) = text.split_once('=').ok_or("write it as FIELD=VALUE")?;
        Ok(Self {
            field: field.into(),
            value: value.into(),
        })
    }
}

/// How to read a source. Each field is both a flag and a key of a pipeline's source.
#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Reading the input", about = None, long_about = None)]
pub struct ReadOptions {
    /// What each column is, in order, such as src,dst,weight
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "LIST",
        hide_possible_values = true
    )]
    #[arg(
        long_help = "What each column is, in order: src, dst, weight, time, op, key, or _ to skip"
    )]
    #[serde(deserialize_with = "column_list")]
    pub columns: Vec<Column>,
    /// The column or field of an edge's first end; a.b for a nested field
    #[arg(long, value_name = "FIELD")]
    pub src: Option<String>,
    /// The column or field of an edge's second end
    #[arg(long, value_name = "FIELD")]
    pub dst: Option<String>,
    /// The column or field of the weight
    #[arg(long, value_name = "FIELD")]
    pub weight: Option<String>,
    /// The column or field of the event time
    #[arg(long, value_name = "FIELD")]
    pub time: Option<String>,
    /// The column or field that says insert, set or delete
    #[arg(long, value_name = "FIELD")]
    pub op: Option<String>,
    /// The column or field whose value names one parallel edge
    #[arg(long, value_name = "FIELD")]
    pub key: Option<String>,
    /// Points and features: the id's field, or its column by name or by number from 1
    #[arg(long, value_name = "FIELD")]
    #[serde(deserialize_with = "name_or_number")]
    pub id: Option<String>,
    /// Points and features: no column is an id, so rows are numbered from 0
    #[arg(long, conflicts_with = "id")]
    pub no_id: bool,
    /// Points and features: columns to leave out, by name or by number from 1
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[serde(deserialize_with = "names_or_numbers")]
    pub ignore: Vec<String>,
    /// Points and features: the column or field that lists the numbers
    #[arg(long, value_name = "FIELD")]
    pub vector: Option<String>,
    /// Points and features: how many numbers each has [default: told from the file]
    #[arg(long, value_name = "N")]
    pub dimensions: Option<usize>,
    /// Keep only matching records; repeat it for more values or fields
    #[arg(long = "where", value_name = "FIELD=VALUE")]
    #[serde(rename = "where", with = "filter_table")]
    pub filters: Vec<Filter>,
    /// Write each first end as TYPE:ID
    #[arg(long, value_name = "TYPE")]
    pub src_type: Option<String>,
    /// Write each second end as TYPE:ID
    #[arg(long, value_name = "TYPE")]
    pub dst_type: Option<String>,
    /// Multiply each weight by this
    #[arg(long, value_name = "FACTOR", allow_negative_numbers = true)]
    pub weight_scale: Option<f64>,
    /// How records are written [default: told from a file's content; json for Kafka]
    #[arg(long)]
    pub format: Option<Format>,
    /// The first row is a header
    #[arg(
        long,
        num_args = 0,
        default_missing_value = "true",
        conflicts_with = "no_header"
    )]
    pub header: Option<bool>,
    /// The first row is a record
    #[arg(long)]
    pub no_header: bool,
    /// What separates columns: one character, tab or space [default: told from the content]
    #[arg(long, value_name = "CHAR")]
    pub delimiter: Option<String>,
    /// The decimal mark of weights such as 1,234 [default: told from the content]
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
    /// The text encoding, such as windows-1252 [default: UTF-8, or as a byte-order mark says]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
    /// How times are written: s, ms, us, ns, or a pattern such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT")]
    pub time_format: Option<String>,
    /// Refuse times further than this past the clock [default: 1d]
    #[arg(long, value_name = "DURATION")]
    pub max_future: Option<String>,
    /// Count bad records and go on, instead of stopping at the first
    #[arg(long)]
    pub skip_bad: bool,
}

impl ReadOptions {
    /// Whether the user said that there is a header.
    pub(crate) fn stated_header(&self) -> Option<bool> {
        if self.no_header {
            Some(false)
        } else {
            self.header
        }
    }

    /// The name that the user gave for a column.
    pub(crate) fn name_of(&self, column: Column) -> Option<&str> {
        match column {
            Column::Src => self.src.as_deref(),
            Column::Dst => self.dst.as_deref(),
            Column::Weight => self.weight.as_deref(),
            Column::Time => self.time.as_deref(),
            Column::Op => self.op.as_deref(),
            Column::Key => self.key.as_deref(),
            Column::Skip => None,
        }
    }

    /// Every column or field name that the user gave.
    pub(crate) fn given_names(&self) -> impl Iterator<Item = &str> {
        let filtered = self.filters.iter().map(|filter| filter.field.as_str());
        Column::ROLES
            .into_iter()
            .filter_map(|role| self.name_of(role))
            .chain(filtered)
    }
}

impl Column {
    pub(crate) const ROLES: [Self; 6] = [
        Self::Src,
        Self::Dst,
        Self::Weight,
        Self::Time,
        Self::Op,
        Self::Key,
    ];

    /// The option that names the field with this role.
    pub(crate) fn option(self, shape: Shape) -> &'static str {
        match (self, shape) {
            (Self::Src, Shape::Vectors) => "id",
            (Self::Dst, Shape::Vectors) => "vector",
            _ => self.name(),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        ["src", "dst", "weight", "time", "op", "key", "_"][self as usize]
    }
}

/// A value of a pipeline file that is one item or a list of them.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected text, a whole number, true, false, or a list of these"
)]
enum Listed {
    Text(String),
    Integer(i64),
    Flag(bool),
    List(Vec<Listed>),
}

impl Listed {
    fn into_texts(self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text],
            Self::Integer(number) => vec![number.to_string()],
            Self::Flag(flag) => vec![flag.to_string()],
            Self::List(items) => items.into_iter().flat_map(Self::into_texts).collect(),
        }
    }
}

fn name_or_number<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let given = Option::<Listed>::deserialize(from)?;
    Ok(given.map(|given| given.into_texts().join(",")))
}

fn names_or_numbers<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Listed::deserialize(from).map(Listed::into_texts)
}

/// Reads `columns` as a list, or as the flag's `src,dst,weight`.
fn column_list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Column>, D::Error> {
    let texts = Listed::deserialize(from)?.into_texts();
    let names = texts.iter().flat_map(|text| text.split(','));
    names
        .map(|name| Column::deserialize(serde::de::value::StrDeserializer::new(name.trim())))
        .collect()
}

/// `where` as a table from each field to its values.
mod filter_table {
    use super::*;

    pub fn serialize<S: Serializer>(filters: &[Filter], to: S) -> Result<S::Ok, S::Error> {
        let mut table = BTreeMap::<_, Vec<_>>::new();
        for filter in filters {
            table.entry(&filter.field).or_default().push(&filter.value);
        }
        table.serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Filter>, D::Error> {
        let mut filters = Vec::new();
        for (field, values) in BTreeMap::<String, Listed>::deserialize(from)? {
            let values = values.into_texts();
            if values.is_empty() {
                return Err(serde::de::Error::custom(format!(
                    "{field:?} lists no value to keep"
                )));
            }
            filters.extend(values.into_iter().map(|value| Filter {
                field: field.clone(),
                value,
            }));
        }
        Ok(filters)
    }
}
