//! `--stats`: a JSON line for each epoch.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use graphtide_sinks::Rows;

use super::Closed;
use super::durable::Observer;
use crate::cluster::supervisor;
use crate::engine::Epoch;
use crate::failure::{Attempting, Result};

pub struct Stats(BufWriter<File>);

impl Stats {
    pub fn create(path: &Path) -> Result<Self> {
        let resumes = supervisor::generation() > 0;
        let file = File::options()
            .create(true)
            .write(true)
            .append(resumes)
            .truncate(!resumes)
            .open(path);
        Ok(Self(BufWriter::new(
            file.attempting(format_args!("write {}", path.display()))?,
        )))
    }

    pub fn write(&mut self, epoch: &Epoch) -> Result<()> {
        let Epoch {
            number,
            records,
            rows,
            elapsed,
            rounds,
            bytes,
            ..
        } = epoch;
        let (rows, millis) = (
            rows.iter().map(Rows::len).sum::<usize>(),
            elapsed.as_secs_f64() * 1e3,
        );
        writeln!(
            self.0,
            r#"{{"epoch":{number},"records":{records},"rows_changed":{rows},"millis":{millis:.3},"rounds":{rounds},"bytes":{bytes}}}"#
        )
        .attempting("write the stats")
    }

    pub fn flush(&mut self) -> Result<()> {
        self.0.flush().attempting("write the stats")
    }
}

impl Observer for Stats {
    fn committed(&mut self, closed: &Closed) -> Result<()> {
        self.write(&closed.epoch)?;
        self.flush()
    }
}
