//! Rows as bytes, in the format that a file's name or the options ask for.

mod compression;
mod parquet;
mod text;

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use self::parquet::Parquet;
use crate::{Column, Error, Kind, Result, Row, Rows, Schema, Value};
use compression::{Codec, Compressed};
pub(crate) use text::JsonObject;
use text::{Lines, Syntax};

/// A file format for rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum OutputFormat {
    /// Comma-separated values under a header
    Csv,
    /// Tab-separated values under a header
    Tsv,
    /// One JSON object a line
    Jsonl,
    /// Apache Parquet, compressed with Snappy
    Parquet,
}

/// How rows are written to files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct WriteOptions {
    /// Format of the output files [default: by extension, or csv]
    #[arg(long, value_name = "FORMAT")]
    pub output_format: Option<OutputFormat>,
    /// In CSV and TSV, put no apostrophe before an id that a spreadsheet would run as a formula
    #[arg(long)]
    pub verbatim: bool,
}

/// Everything that decides a file's bytes, but for its rows.
#[derive(Clone)]
pub(crate) struct Layout {
    pub format: OutputFormat,
    codec: Option<Codec>,
    verbatim: bool,
    columns: Vec<Column>,
}

impl Layout {
    /// The layout of a current table at `path`.
    pub fn table(path: Option<&Path>, schema: &Schema, options: &WriteOptions) -> Result<Self> {
        let path = path.unwrap_or(Path::new("-"));
        let refuse = |why: &str| Error::usage(format!("cannot write '{}': {why}", path.display()));
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let mut extensions = name
            .trim_start_matches('.')
            .split('.')
            .skip(1)
            .collect::<Vec<_>>();
        let codec = extensions.last().and_then(|last| Codec::by_extension(last));
        if codec.is_some() {
            extensions.pop();
        }
        let format = match (options.output_format, extensions.pop()) {
            (Some(format), _) => format,
            (None, None | Some("csv")) => OutputFormat::Csv,
            (None, Some("tsv" | "tab")) => OutputFormat::Tsv,
            (None, Some("jsonl" | "ndjson")) => OutputFormat::Jsonl,
            (None, Some("parquet")) => OutputFormat::Parquet,
            (None, Some(other)) => {
                return Err(
                    refuse(&format!("'.{other}' names no output format")).with_hint(
                        "end the name in .csv, .tsv, .jsonl or .parquet, or give --output-format",
                    ),
                );
            }
        };
        if format == OutputFormat::Parquet && codec.is_some() {
            return Err(refuse("Parquet compresses itself").with_hint("end the name in .parquet"));
        }
        Ok(Self {
            format,
            codec,
            verbatim: options.verbatim,
            columns: schema.columns.clone(),
        })
    }

    /// The layout of a changelog at `path`: `epoch` and `diff` come first.
    pub fn changes(path: Option<&Path>, schema: &Schema, options: &WriteOptions) -> Result<Self> {
        let mut layout = Self::table(path, schema, options)?;
        layout.columns.splice(
            0..0,
            ["epoch", "diff"].map(|name| Column::new(name, Kind::Integer)),
        );
        Ok(layout)
    }
}

/// Writes one file's bytes to `W`.
pub(crate) enum Encoder<W: Write + Send> {
    Text(Box<Lines<Compressed<W>>>),
    Parquet(Box<Parquet<W>>),
}

impl<W: Write + Send> Encoder<W> {
    /// Starts a file.
    pub fn new(layout: &Layout, out: W) -> io::Result<Self> {
        let mut encoder = Self::without_header(layout, out)?;
        if let Self::Text(lines) = &mut encoder {
            lines.header(&layout.columns)?;
        }
        Ok(encoder)
    }

    /// Continues a text file. Gzip members and zstd frames can follow one another.
    pub fn without_header(layout: &Layout, out: W) -> io::Result<Self> {
        let syntax = match layout.format {
            OutputFormat::Csv => Syntax::delimited(b',', layout.verbatim),
            OutputFormat::Tsv => Syntax::delimited(b'\t', layout.verbatim),
            OutputFormat::Jsonl => Syntax::Json(JsonObject::new(&layout.columns)),
            OutputFormat::Parquet => {
                return Ok(Self::Parquet(Box::new(Parquet::new(&layout.columns, out)?)));
            }
        };
        Ok(Self::Text(Box::new(Lines::new(
            syntax,
            Compressed::new(layout.codec, out)?,
        ))))
    }

    /// Adds all the rows of a table.
    pub fn write_table(&mut self, rows: &Rows) -> io::Result<()> {
        match self {
            Self::Text(lines) => lines.push_all(rows),
            Self::Parquet(_) => self.write(None, rows.iter()),
        }
    }

    /// Adds rows. A changelog gives their epoch.
    pub fn write<'a>(
        &mut self,
        epoch: Option<u64>,
        mut rows: impl Iterator<Item = Row<'a>>,
    ) -> io::Result<()> {
        match epoch {
            None => rows.try_for_each(|row| self.record(row.values())),
            Some(epoch) => rows.try_for_each(|row| {
                let stamp = [epoch.cast_signed(), row.diff().into()].map(Value::Integer);
                self.record(stamp.into_iter().chain(row.values()))
            }),
        }
    }

    #[inline]
    fn record<'a>(&mut self, values: impl Iterator<Item = Value<'a>>) -> io::Result<()> {
        match self {
            Self::Text(lines) => lines.push(values),
            Self::Parquet(parquet) => parquet.push(values),
        }
    }

    /// Hands the lines so far to the reader of a stream. Parquet can be read only once it ends.
    pub fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Text(lines) => lines.flush(),
            Self::Parquet(_) => Ok(()),
        }
    }

    /// Ends the file.
    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::Text(lines) => lines.finish()?.finish(),
            Self::Parquet(parquet) => parquet.finish(),
        }
    }
}

/// How many threads may encode a large table. One writes what they make, and could not keep up with more.
fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4))
}
