//! Where a job's results go.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use clap::Args;
use graphtide_sinks::{ChangesFile, Rows, Schema, Table, TableFile, WriteOptions};

use crate::engine::Epoch;
use crate::failure::{Attempting, Failure, Result};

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

pub struct Delivery {
    table: Table,
    output: Option<TableFile>,
    changes: Option<ChangesFile>,
    stats: Option<BufWriter<File>>,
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
        let create_stats = |path: &PathBuf| {
            File::create(path)
                .map(BufWriter::new)
                .attempting(format_args!("write {}", path.display()))
        };
        Ok(Self {
            output: (!changes_take_stdout)
                .then(|| TableFile::create(output.as_deref(), &schema, write))
                .transpose()?,
            changes: changes
                .as_deref()
                .map(|path| ChangesFile::create(Some(path), &schema, write))
                .transpose()?,
            stats: stats.as_ref().map(create_stats).transpose()?,
            table: Table::new(schema),
        })
    }

    pub fn deliver(&mut self, mut epoch: Epoch) -> Result<()> {
        let rows = epoch.rows.swap_remove(super::VIEW);
        if let Some(stats) = &mut self.stats {
            let (number, records, rows, millis) = (
                epoch.number,
                epoch.records,
                rows.len(),
                epoch.elapsed.as_secs_f64() * 1e3,
            );
            writeln!(stats, r#"{{"epoch":{number},"records":{records},"rows_changed":{rows},"millis":{millis:.3}}}"#).attempting("write the stats")?;
        }
        if let Some(changes) = &mut self.changes {
            changes.append(epoch.number, &rows)?;
        }
        self.table.apply(rows);
        Ok(())
    }

    /// Puts the results in place, while `inspect` reads the final table.
    pub fn finish(mut self, inspect: impl FnOnce(&Schema, &Rows) + Send) -> Result<()> {
        self.stats
            .as_mut()
            .map(BufWriter::flush)
            .transpose()
            .attempting("write the stats")?;
        self.changes.map(ChangesFile::finish).transpose()?;
        let schema = self.table.schema().clone();
        let rows = self.table.rows();
        std::thread::scope(|scope| {
            scope.spawn(|| inspect(&schema, rows));
            self.output
                .map_or(Ok(()), |mut output| Ok(output.write(rows)?))
        })
    }
}
