//! What a reader has to say when it is done.

use std::fmt;

use crate::Error;

/// How the files were read, and what was left out.
#[derive(Debug, Clone, Default)]
pub struct ReadSummary {
    /// Records handed over.
    pub records: u64,
    /// Bad records passed over under `skip_bad`.
    pub skipped: u64,
    /// Records that did not match `where`.
    pub filtered: u64,
    /// Comment lines.
    pub comments: u64,
    /// The first bad record that was passed over.
    pub first_skipped: Option<Error>,
    readings: Vec<Reading>,
}

/// Files that were read in the same way.
#[derive(Debug, Clone)]
struct Reading {
    first_file: String,
    more_files: usize,
    columns: String,
}

impl ReadSummary {
    pub(crate) fn add_file(&mut self, file: &str, columns: &str) {
        match self
            .readings
            .iter_mut()
            .find(|reading| reading.columns == columns)
        {
            Some(reading) => reading.more_files += 1,
            None => self.readings.push(Reading {
                first_file: file.into(),
                more_files: 0,
                columns: columns.into(),
            }),
        }
    }
}

/// One line for each way of reading, then one for each count that is not zero.
impl fmt::Display for ReadSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for Reading {
            first_file,
            more_files,
            columns,
        } in &self.readings
        {
            lines.push(match more_files {
                0 => format!("read {first_file}: {columns}"),
                _ => format!("read {first_file} and {more_files} more: {columns}"),
            });
        }
        if lines.is_empty() {
            lines.push("the input holds no records".into());
        }
        if self.comments > 0 {
            lines.push(format!(
                "comment lines, starting with # or %: {}",
                self.comments
            ));
        }
        if self.filtered > 0 {
            lines.push(format!(
                "records that did not match --where: {}",
                self.filtered
            ));
        }
        if let Some(first) = &self.first_skipped {
            lines.push(format!(
                "bad records skipped: {}; the first was {first}",
                self.skipped
            ));
        }
        f.write_str(&lines.join("\n"))
    }
}
