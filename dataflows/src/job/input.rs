//! Reads a job's files into the engine, an epoch at a time.

use std::path::PathBuf;

use graphtide_sources::{FileReader, Needs, ReadOptions, Records, Shape};
use indicatif::{ProgressBar, ProgressStyle};

use super::{EDGES, Job};
use crate::engine::{Engine, Epoch};
use crate::failure::{Failure, Result};
use crate::pipeline::Seeding;

pub struct Input {
    edges: FileReader,
    updates: Option<Updates>,
    loaded: bool,
    /// Drawn only on a terminal.
    bar: ProgressBar,
}

/// The file of updates, which opens once the edges are in: a pipe may have nothing to say until then.
struct Updates {
    open: Box<dyn FnMut() -> Result<FileReader> + Send>,
    reader: Option<FileReader>,
    epoch_size: usize,
    /// The last batch read, and how much of it has been fed.
    batch: Records,
    fed: usize,
}

impl Input {
    pub fn open(job: &Job, needs: Needs) -> Result<Self> {
        let updates = job.updates.clone().map(|path| {
            let (is_stream, read) = (
                path.as_os_str() == "-" || path.metadata().is_ok_and(|file| !file.is_file()),
                job.read.clone(),
            );
            let open =
                Box::new(move || Ok(FileReader::open(std::slice::from_ref(&path), &read, needs)?));
            let reader = (!is_stream).then(&open).transpose()?;
            Ok::<_, Failure>(Updates {
                open,
                reader,
                epoch_size: job.epoch_size.get(),
                batch: Records::default(),
                fed: 0,
            })
        });
        let style = ProgressStyle::with_template("{msg:12} {wide_bar} {bytes} in {elapsed}")
            .expect("a valid template");
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_finish(indicatif::ProgressFinish::AndClear);
        Ok(Self {
            edges: FileReader::open(&job.edges, &job.read, needs)?,
            updates: updates.transpose()?,
            loaded: false,
            bar,
        })
    }

    pub fn declared_undirected(&self) -> bool {
        self.edges.declared_undirected() == Some(true)
    }

    /// Feeds and closes the next epoch, if there is one.
    pub fn next_epoch(
        &mut self,
        engine: &mut Engine,
        seedings: &mut [Seeding],
    ) -> Result<Option<Epoch>> {
        if !std::mem::replace(&mut self.loaded, true) {
            self.bar.set_message("reading");
            while let Some(records) = self.edges.next() {
                feed(engine, seedings, records?);
                show(&self.bar, &self.edges);
            }
            self.bar.set_message("computing");
            if !self.bar.is_hidden() {
                self.bar
                    .enable_steady_tick(std::time::Duration::from_millis(200));
            }
            let epoch = close(engine, seedings);
            self.bar.set_message("updating");
            return Ok(Some(epoch));
        }
        let Some(Updates {
            open,
            reader,
            epoch_size,
            batch,
            fed,
        }) = &mut self.updates
        else {
            return Ok(None);
        };
        let reader = match reader {
            Some(reader) => reader,
            None => reader.insert(open()?),
        };
        let mut wanted = *epoch_size;
        while wanted > 0 {
            if *fed == batch.len() {
                let Some(next) = reader.next() else { break };
                (*batch, *fed) = (next?, 0);
                show(&self.bar, reader);
            }
            let end = batch.len().min(fed.saturating_add(wanted));
            feed(engine, seedings, batch.slice(*fed..end));
            wanted -= end - std::mem::replace(fed, end);
        }
        Ok((wanted < *epoch_size).then(|| close(engine, seedings)))
    }

    /// Says how the files were read.
    pub fn finish(self) -> Vec<String> {
        let updates = self
            .updates
            .and_then(|updates| updates.reader)
            .map(|reader| format!("updates: {}", reader.summary()));
        std::iter::once(format!("edges: {}", self.edges.summary()))
            .chain(updates)
            .collect()
    }
}

/// Points go to their view's anchors, and the engine only counts them.
fn feed(engine: &mut Engine, seedings: &mut [Seeding], records: Records) {
    for seeding in seedings
        .iter_mut()
        .filter(|seeding| seeding.source == Some(EDGES))
    {
        seeding.apply(&records);
    }
    engine.feed(EDGES, records);
}

fn close(engine: &mut Engine, seedings: &mut [Seeding]) -> Epoch {
    seedings
        .iter_mut()
        .for_each(|seeding| _ = seeding.flush(engine));
    engine.close_epoch()
}

fn show(bar: &ProgressBar, reader: &FileReader) {
    let (read, total) = reader.progress();
    bar.set_length(total.unwrap_or(read));
    bar.set_position(read);
}

/// Visits each batch of a file of seeds or ids.
pub fn read_all(
    path: PathBuf,
    read: &ReadOptions,
    shape: Shape,
    mut visit: impl FnMut(&Records),
) -> Result<()> {
    for records in FileReader::open(&[path], read, Seeding::needs(shape))? {
        visit(&records?);
    }
    Ok(())
}
