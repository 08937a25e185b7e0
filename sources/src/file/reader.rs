//! Reads finite files on several threads, in order.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use super::input::{Chunk, Input, Mode};
use super::{ReadSummary, listing};
use crate::fields::Mapper;
use crate::format::{Decoded, RowCount};
use crate::{Error, Needs, ReadOptions, Records, Shape};

/// The records of files, folders or standard input, as batches in source order.
///
/// One thread reads and cuts chunks, and up to `Needs::threads` others decode them, a bounded
/// distance ahead. No batch is empty, and the first error is the last item.
pub struct FileReader {
    /// `None` once the reader has finished or failed.
    events: Option<Receiver<Event>>,
    skip_bad: bool,
    mapper: Arc<Mapper>,
    undirected: Option<bool>,
    bytes_read: Arc<AtomicU64>,
    total_bytes: Option<u64>,
    rows_in_file: u64,
    summary: ReadSummary,
}

enum Event {
    FileStart {
        name: Arc<str>,
        reading: String,
        undirected: Option<bool>,
    },
    Chunk(Receiver<Decoded>),
    FileEnd {
        name: Arc<str>,
        row_count: Option<RowCount>,
    },
    Failed(Error),
    Finished,
}

impl FileReader {
    /// Opens `paths`, where `-` is standard input, and works out how to read the first file.
    /// On a pipe, this waits for the first row.
    pub fn open(paths: &[PathBuf], options: &ReadOptions, needs: Needs) -> Result<Self, Error> {
        let mapper = Arc::new(Mapper::new(options, needs)?);
        let files = listing::list(paths)?;
        let total_bytes = files.iter().map(|(_, size)| *size).sum();
        let bytes_read = Arc::new(AtomicU64::new(0));
        let (progress, shared) = (bytes_read.clone(), mapper.clone());
        let mut inputs = files.into_iter().filter_map(move |(path, _)| {
            Input::open(&path, &shared, &progress, Mode::Once).transpose()
        });
        let first = inputs.next().transpose()?;
        let undirected = first.as_ref().and_then(|input| input.preamble.undirected);
        let threads = needs.threads.max(1);
        let (sender, events) = sync_channel(2 * threads + 2);
        spawn("read", move || {
            let result = cut(first.map(Ok).into_iter().chain(inputs), threads, &sender);
            // Nobody is left to tell if the reader was dropped.
            let _ = sender.send(result.map_or_else(Event::Failed, |()| Event::Finished));
        })?;
        Ok(Self {
            events: Some(events),
            skip_bad: options.skip_bad,
            mapper,
            undirected,
            bytes_read,
            total_bytes,
            rows_in_file: 0,
            summary: ReadSummary::default(),
        })
    }

    /// How many numbers the vectors in `paths` have, if there are any. It reads up to the first
    /// good record, or to the end if the records are sparse.
    pub fn dimensions(paths: &[PathBuf], options: &ReadOptions) -> Result<Option<usize>, Error> {
        let needs = Needs {
            shape: Shape::Vectors,
            weights: false,
            negative_weights: false,
            times: false,
            threads: 1,
        };
        let mut reader = Self::open(paths, options, needs)?;
        reader.skip_bad = true;
        let mut widest = 0;
        while reader.mapper.dimensions.0.get().is_none()
            && let Some(records) = reader.next()
        {
            widest =
                (records?.iter()).fold(widest, |widest, record| record.vector.len().max(widest));
        }
        match (reader.mapper.dimensions.0.get(), widest) {
            (Some(&count), _) | (None, count @ 1..) => Ok(Some(count)),
            (None, 0) => reader.summary.first_skipped.map_or(Ok(None), Err),
        }
    }

    /// Whether the first file says that its edges are undirected, if it says either.
    pub fn declared_undirected(&self) -> Option<bool> {
        self.undirected
    }

    /// The stored bytes read so far, and their total unless a pipe is among the inputs.
    pub fn progress(&self) -> (u64, Option<u64>) {
        (self.bytes_read.load(Relaxed), self.total_bytes)
    }

    /// How the batches so far were read.
    pub fn summary(&self) -> ReadSummary {
        self.summary.clone()
    }

    fn next_batch(&mut self, events: &Receiver<Event>) -> Result<Option<Records>, Error> {
        let crashed = |_| Error::new("a thread that reads the input stopped unexpectedly");
        loop {
            match events.recv().map_err(crashed)? {
                Event::FileStart {
                    name,
                    reading,
                    undirected,
                } => {
                    if undirected.is_some_and(|own| own != self.undirected.unwrap_or(false)) {
                        return Err(Error::usage(
                            "it declares another direction for its edges than the first file",
                        )
                        .hint("directed and undirected files cannot be read as one source")
                        .at(name));
                    }
                    self.rows_in_file = 0;
                    self.summary.add_file(&name, &reading);
                }
                Event::Chunk(decoded) => {
                    let records = self.accept(decoded.recv().map_err(crashed)?)?;
                    if !records.is_empty() {
                        return Ok(Some(records));
                    }
                }
                Event::FileEnd { name, row_count } => {
                    row_count
                        .map_or(Ok(()), |count| count.check(self.rows_in_file))
                        .map_err(|error| error.at(name))?;
                }
                Event::Failed(error) => return Err(error),
                Event::Finished => return Ok(None),
            }
        }
    }

    fn accept(&mut self, decoded: Decoded) -> Result<Records, Error> {
        if let Some(first) = decoded.rejected.first() {
            if !self.skip_bad {
                return Err(first.error.clone());
            }
            self.summary
                .first_skipped
                .get_or_insert_with(|| first.error.clone());
        }
        self.rows_in_file += decoded.counts.rows;
        self.summary.records += decoded.records.len() as u64;
        self.summary.skipped += decoded.rejected.len() as u64;
        self.summary.filtered += decoded.counts.filtered;
        self.summary.comments += decoded.counts.comments;
        Ok(decoded.records)
    }
}

impl Iterator for FileReader {
    type Item = Result<Records, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let events = self.events.take()?;
        let batch = self.next_batch(&events).transpose();
        if matches!(batch, Some(Ok(_))) {
            self.events = Some(events);
        }
        batch
    }
}

/// Cuts each input into chunks for the decoders, and queues their results in order.
fn cut(
    inputs: impl Iterator<Item = Result<Input, Error>>,
    threads: usize,
    events: &SyncSender<Event>,
) -> Result<(), Error> {
    let send = |event| {
        events
            .send(event)
            .map_err(|_| Error::new("the reader was dropped"))
    };
    let mut decoders = Decoders::new(threads);
    for input in inputs {
        let mut input = input?;
        let (name, preamble) = (input.name.clone(), std::mem::take(&mut input.preamble));
        send(Event::FileStart {
            name: name.clone(),
            reading: preamble.reading,
            undirected: preamble.undirected,
        })?;
        while let Some(chunk) = input.next_chunk()? {
            send(Event::Chunk(decoders.decode(chunk)?))?;
        }
        send(Event::FileEnd {
            name,
            row_count: preamble.row_count,
        })?;
    }
    Ok(())
}

type Job = (Chunk, SyncSender<Decoded>);

/// Threads that decode chunks. Each of the first chunks starts one, so a tiny file starts only one.
struct Decoders {
    jobs: Sender<Job>,
    queue: Arc<Mutex<Receiver<Job>>>,
    unstarted: usize,
}

impl Decoders {
    fn new(threads: usize) -> Self {
        let (jobs, queue) = channel();
        Self {
            jobs,
            queue: Arc::new(Mutex::new(queue)),
            unstarted: threads,
        }
    }

    fn decode(&mut self, chunk: Chunk) -> Result<Receiver<Decoded>, Error> {
        if self.unstarted > 0 {
            self.unstarted -= 1;
            let queue = self.queue.clone();
            spawn("decode", move || {
                let next_job = || queue.lock().ok()?.recv().ok();
                while let Some((chunk, result)) = next_job() {
                    let _ = result.send(chunk.decode());
                }
            })?;
        }
        let (result, decoded) = sync_channel(1);
        self.jobs
            .send((chunk, result))
            .expect("the queue lives as long as its sender");
        Ok(decoded)
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    let started = thread::Builder::new().name(name.into()).spawn(work);
    started.map(drop).map_err(|cause| {
        Error::new(format!(
            "cannot start a thread to {name} the input: {cause}"
        ))
    })
}
