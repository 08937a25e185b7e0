//! Where a job's results go.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use graphtide_sinks::{ChangesFile, Schema, Table, TableFile, WriteOptions};

use super::VIEW;
use super::summary::Summary;
use super::validation::Validation;
use crate::engine::{Engine, Epoch};
use crate::failure::{Failure, Result};
use crate::pipeline::{Seeding, Stats};

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct OutputOptions {
    /// The final table; the format follows the extension [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The changelog: epoch, diff (-1 or 1), then the row
    #[arg(long, value_name = "FILE")]
    changes: Option<PathBuf>,
    /// A JSON line for each epoch: epoch, records, rows_changed, millis
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    write: WriteOptions,
}

impl OutputOptions {
    /// Refuses to write over any of the `inputs`.
    pub fn spare(&self, inputs: impl Iterator<Item = PathBuf>) -> Result<()> {
        let inputs: Vec<_> = inputs
            .filter_map(|path| path.canonicalize().ok())
            .filter(|path| path.is_file())
            .collect();
        let mut outputs = [&self.output, &self.changes, &self.stats]
            .into_iter()
            .flatten();
        match outputs.find(|path| path.canonicalize().is_ok_and(|path| inputs.contains(&path))) {
            Some(path) => Err(Failure::Usage(format!(
                "{} is an input, and would be overwritten\nhint: write the results to another file",
                path.display()
            ))),
            None => Ok(()),
        }
    }
}

pub struct Delivery {
    table: Table,
    output: Option<TableFile>,
    changes: Option<ChangesFile>,
    stats: Option<Stats>,
    summary: Summary,
    started: Instant,
    pub validation: Option<Validation>,
}

impl Delivery {
    /// Finds out now whether the results can be written. No earlier result is touched before `finish`.
    pub fn open(options: &OutputOptions, schema: Schema) -> Result<Self> {
        let OutputOptions {
            output,
            changes,
            stats,
            write,
        } = options;
        let paths: Vec<_> = [output, changes, stats]
            .into_iter()
            .flatten()
            .filter(|path| !path.starts_with("/dev"))
            .collect();
        if let Some(path) = paths
            .iter()
            .enumerate()
            .find_map(|(at, path)| paths[..at].contains(path).then_some(path))
        {
            return Err(Failure::Usage(format!(
                "{} is given for two outputs; each needs its own",
                path.display()
            )));
        }
        let changes_take_stdout =
            output.is_none() && changes.as_ref().is_some_and(|path| path.as_os_str() == "-");
        Ok(Self {
            output: (!changes_take_stdout)
                .then(|| TableFile::create(output.as_deref(), &schema, write))
                .transpose()?,
            changes: changes
                .as_deref()
                .map(|path| ChangesFile::create(Some(path), &schema, write))
                .transpose()?,
            stats: stats.as_deref().map(Stats::create).transpose()?,
            summary: Summary::default(),
            started: Instant::now(),
            validation: None,
            table: Table::new(schema),
        })
    }

    pub fn deliver(&mut self, mut epoch: Epoch) -> Result<()> {
        self.summary.count(&epoch);
        if let Some(stats) = &mut self.stats {
            stats.write(&epoch)?;
        }
        let rows = epoch.rows.swap_remove(VIEW);
        if let Some(changes) = &mut self.changes {
            changes.append(epoch.number, &rows)?;
        }
        self.table.apply(rows);
        Ok(())
    }

    /// Lets readers see the changes and stats so far.
    pub fn show_changes(&mut self) -> Result<()> {
        self.stats.as_mut().map(Stats::flush).transpose()?;
        self.changes.as_mut().map(ChangesFile::show).transpose()?;
        Ok(())
    }

    /// Puts the table so far in place, if it goes to a file.
    pub fn show_table(&mut self) -> Result<()> {
        let file = self.output.as_mut().filter(|output| !output.is_stream());
        file.map_or(Ok(()), |file| Ok(file.write(self.table.rows())?))
    }

    /// Puts the results in place and prints the summary, which starts with how the input was read.
    pub fn finish(
        mut self,
        engine: &Engine,
        seedings: &[Seeding],
        reading: Vec<String>,
    ) -> Result<()> {
        self.stats.as_mut().map(Stats::flush).transpose()?;
        self.changes.map(ChangesFile::finish).transpose()?;
        let (schema, mut summary) = (self.table.schema().clone(), self.summary);
        (summary.census, summary.figures, summary.reading) =
            (engine.census(VIEW), engine.figures(VIEW), reading);
        let rows = self.table.rows();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                summary.describe(&schema, rows);
                let judged = self.validation.zip(seedings.first());
                summary.accuracy =
                    judged.map(|(validation, seeding)| validation.score(rows, &seeding.anchors));
            });
            self.output.map_or(Ok(()), |mut output| output.write(rows))
        })?;
        summary.print(self.started.elapsed());
        Ok(())
    }
}
