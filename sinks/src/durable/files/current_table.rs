//! A file that is replaced by each snapshot.
//!
//! The file is renamed into place before its progress is. A crash between the two costs one more
//! snapshot, and a snapshot written twice is the same file.

use super::{FileConfig, Tracked};
use crate::durable::config::Open;
use crate::durable::progress::Receipt;
use crate::files::Draft;
use crate::formats::{Encoder, Layout};
use crate::{Batch, Log, Progress, Result, Schema, Sink};

pub(in crate::durable) struct CurrentTable {
    file: Tracked,
    layout: Layout,
    receipt: Receipt,
    encoder: Option<Encoder<Draft>>,
}

impl Open for CurrentTable {
    type Config = FileConfig;

    fn check(config: &FileConfig, schema: &Schema) -> Result<()> {
        Layout::table(Some(&config.path), schema, &config.options)?;
        Tracked::new(config)?.check_owner()
    }

    fn open(config: &FileConfig, schema: &Schema, log: Log<'_>) -> Result<Self> {
        let layout = Layout::table(Some(&config.path), schema, &config.options)?;
        let file = Tracked::new(config)?;
        let receipt = if file.is_empty()? {
            let claim = Receipt::claim(schema, log);
            file.store(&claim.to_json())?;
            claim
        } else {
            Receipt::resume(file.load()?.as_deref(), &file.name, schema, log)?
        };
        Ok(Self {
            file,
            layout,
            receipt,
            encoder: None,
        })
    }

    fn receipt(&self) -> &Receipt {
        &self.receipt
    }
}

impl Sink for CurrentTable {
    fn begin(&mut self) -> Result<()> {
        let encoder = self
            .file
            .place
            .draft()
            .and_then(|draft| Encoder::new(&self.layout, draft));
        self.encoder = Some(self.file.checked(encoder)?);
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result<()> {
        let encoder = self.encoder.as_mut().expect("a transaction is open");
        self.file.checked(encoder.write(None, batch.changes()))
    }

    fn commit(&mut self, progress: &Progress) -> Result<()> {
        let encoder = self.encoder.take().expect("a transaction is open");
        self.file
            .checked(encoder.finish().and_then(Draft::publish))?;
        self.file.store(&self.receipt.advance(progress).to_json())
    }

    fn takes_only_snapshots(&self) -> bool {
        true
    }
}
