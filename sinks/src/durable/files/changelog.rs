//! A file that grows by each epoch's changes.
//!
//! Rows are appended and synced, and then the progress file is replaced with the new length. That
//! rename is the commit: opening cuts off whatever lies past the length.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

use serde::{Deserialize, Serialize};

use super::{FileConfig, Tracked};
use crate::durable::config::Open;
use crate::durable::progress::{Receipt, damaged, refusal};
use crate::formats::{Encoder, Layout};
use crate::{Batch, Error, Log, OutputFormat, Progress, Result, Schema, Sink};

/// The end of the committed bytes is checksummed, so that another file is not cut in its place.
const TAIL_BYTES: u64 = 4096;

pub(in crate::durable) struct Changelog {
    tracked: Tracked,
    layout: Layout,
    /// Locked, and open for appending.
    file: File,
    receipt: Receipt,
    extent: Extent,
    encoder: Option<Encoder<File>>,
}

/// The committed part of the file.
#[derive(Serialize, Deserialize)]
struct Extent {
    format: OutputFormat,
    length: u64,
    tail_checksum: u32,
}

#[derive(Serialize)]
struct Stored<'a> {
    #[serde(flatten)]
    receipt: &'a Receipt,
    #[serde(flatten)]
    extent: &'a Extent,
}

fn layout(config: &FileConfig, schema: &Schema) -> Result<Layout> {
    let layout = Layout::changes(Some(&config.path), schema, &config.options)?;
    if layout.format == OutputFormat::Parquet {
        let fact = format!(
            "cannot keep a changelog in {}: a Parquet file cannot be appended to",
            config.name()
        );
        return Err(
            Error::usage(fact).with_hint("use .csv, .tsv or .jsonl, with .gz or .zst if you like")
        );
    }
    Ok(layout)
}

fn tail_checksum(file: &File, length: u64) -> io::Result<u32> {
    let start = length.saturating_sub(TAIL_BYTES);
    let mut tail = vec![0; (length - start) as usize];
    file.read_exact_at(&mut tail, start)?;
    let mut checksum = flate2::Crc::new();
    checksum.update(&tail);
    Ok(checksum.sum())
}

impl Open for Changelog {
    type Config = FileConfig;

    fn check(config: &FileConfig, schema: &Schema) -> Result<()> {
        layout(config, schema)?;
        Tracked::new(config)?.check_owner()
    }

    fn open(config: &FileConfig, schema: &Schema, log: Log<'_>) -> Result<Self> {
        let layout = layout(config, schema)?;
        let tracked = Tracked::new(config)?;
        let file = tracked.checked(
            File::options()
                .read(true)
                .append(true)
                .create(true)
                .open(&config.path),
        )?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(Error::transient(format!(
                    "cannot write {}: another sink or instance of graphtide has it open",
                    tracked.name
                )));
            }
            other => tracked.checked(other.map_err(io::Error::from))?,
        }
        let mut changelog = Self {
            receipt: Receipt::claim(schema, log),
            extent: Extent {
                format: layout.format,
                length: 0,
                tail_checksum: 0,
            },
            tracked,
            layout,
            file,
            encoder: None,
        };
        if changelog.tracked.is_empty()? {
            let stored = changelog.tracked.load()?;
            if let Some(receipt) = Receipt::resume_empty(stored.as_deref(), schema, log) {
                changelog.receipt = receipt;
            }
            changelog.store()?;
        } else {
            changelog.resume(schema, log)?;
        }
        Ok(changelog)
    }

    fn receipt(&self) -> &Receipt {
        &self.receipt
    }
}

impl Changelog {
    fn resume(&mut self, schema: &Schema, log: Log<'_>) -> Result<()> {
        let (tracked, name) = (&self.tracked, &self.tracked.name);
        let stored = tracked.load()?;
        self.receipt = Receipt::resume(stored.as_deref(), name, schema, log)?;
        self.extent = serde_json::from_str(&stored.unwrap_or_default())
            .map_err(|cause| damaged(name, &cause))?;
        let (committed, length) = (
            self.extent.length,
            tracked.checked(self.file.metadata())?.len(),
        );
        if self.extent.format != self.layout.format {
            return Err(refusal(name, "it was begun in another output format"));
        }
        if length < committed {
            return Err(refusal(
                name,
                &format!("it has been cut to {length} of its {committed} bytes"),
            ));
        }
        if tracked.checked(tail_checksum(&self.file, committed))? != self.extent.tail_checksum {
            return Err(refusal(
                name,
                "it has been changed since graphtide wrote it",
            ));
        }
        if length > committed {
            tracked.checked(self.file.set_len(committed))?;
        }
        Ok(())
    }

    fn store(&self) -> Result<()> {
        let stored = Stored {
            receipt: &self.receipt,
            extent: &self.extent,
        };
        self.tracked
            .store(&serde_json::to_string(&stored).expect("progress is plain data"))
    }

    fn encoder(&mut self) -> io::Result<&mut Encoder<File>> {
        let encoder = match self.encoder.take() {
            Some(encoder) => encoder,
            None if self.extent.length == 0 => Encoder::new(&self.layout, self.file.try_clone()?)?,
            None => Encoder::without_header(&self.layout, self.file.try_clone()?)?,
        };
        Ok(self.encoder.insert(encoder))
    }

    fn sync_rows(&mut self) -> io::Result<()> {
        if self.extent.length == 0 {
            // Even a changelog without rows has its header.
            self.encoder()?;
        }
        if let Some(encoder) = self.encoder.take() {
            encoder.finish()?.sync_data()?;
            self.extent.length = self.file.metadata()?.len();
            self.extent.tail_checksum = tail_checksum(&self.file, self.extent.length)?;
        }
        Ok(())
    }
}

impl Sink for Changelog {
    fn begin(&mut self) -> Result<()> {
        // Rows appended to a file that has been rotated or deleted would reach nobody.
        let (named, open) = (
            self.tracked.found(std::fs::metadata(&self.tracked.path))?,
            self.tracked.checked(self.file.metadata())?,
        );
        if named.is_none_or(|named| named.ino() != open.ino()) || open.len() != self.extent.length {
            return Err(Error::transient(format!(
                "{} was moved or changed while graphtide had it open",
                self.tracked.name
            )));
        }
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result<()> {
        self.receipt.had_rows = true;
        let written = self
            .encoder()
            .and_then(|encoder| encoder.write(Some(batch.epoch), batch.changes()));
        self.tracked.checked(written)
    }

    fn commit(&mut self, progress: &Progress) -> Result<()> {
        let synced = self.sync_rows();
        self.tracked.checked(synced)?;
        self.receipt.advance(progress);
        self.store()
    }
}
