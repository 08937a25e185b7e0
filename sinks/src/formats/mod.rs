//! Rows as bytes, in the format that a file's name or the options ask for.

mod text;

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Column, Error, Kind, Result, Rows, Schema};
use text::Lines;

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
    format: OutputFormat,
    verbatim: bool,
    columns: Vec<Column>,
}

impl Layout {
    /// The layout of a current table at `path`.
    pub fn table(path: Option<&Path>, schema: &Schema, options: &WriteOptions) -> Result<Self> {
        let path = path.unwrap_or(Path::new("-"));
        let extension = path
            .extension()
            .map(|text| text.to_string_lossy().to_lowercase());
        let format = match (options.output_format, extension.as_deref()) {
            (Some(format), _) => format,
            (None, None | Some("csv")) => OutputFormat::Csv,
            (None, Some("tsv" | "tab")) => OutputFormat::Tsv,
            (None, Some("jsonl" | "ndjson")) => OutputFormat::Jsonl,
            (None, Some(other)) => {
                let fact = format!(
                    "cannot write '{}': '.{other}' names no output format",
                    path.display()
                );
                return Err(Error::usage(fact)
                    .with_hint("end the name in .csv, .tsv or .jsonl, or give --output-format"));
            }
        };
        Ok(Self {
            format,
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
pub(crate) struct Encoder<W: Write> {
    lines: Lines,
    out: W,
}

impl<W: Write> Encoder<W> {
    /// Starts a file.
    pub fn new(layout: &Layout, out: W) -> io::Result<Self> {
        let mut lines = Lines::new(layout);
        lines.header(&layout.columns);
        Ok(Self { lines, out })
    }

    /// Adds rows. A changelog gives their epoch.
    pub fn write(&mut self, epoch: Option<u64>, rows: &Rows) -> io::Result<()> {
        self.lines.write(epoch, rows, &mut self.out)
    }

    /// Hands everything written so far to the reader of a stream.
    pub fn flush(&mut self) -> io::Result<()> {
        self.lines.drain(&mut self.out)?;
        self.out.flush()
    }

    /// Ends the file.
    pub fn finish(mut self) -> io::Result<W> {
        self.flush()?;
        Ok(self.out)
    }
}
