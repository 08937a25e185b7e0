//! Keyed upserts and tombstones in a Kafka topic.
//!
//! Rows go to the topic and the receipt to its progress topic in one transaction. Opening takes
//! over the topic's transactional id, which makes the broker refuse the earlier writer and settle
//! its last transaction; only then is the receipt trusted.

mod client;
mod config;
mod topics;

use std::thread::sleep;
use std::time::{Duration, Instant};

use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, PurgeConfig};

use super::config::Open;
use super::progress::{Receipt, fenced};
use crate::formats::JsonObject;
use crate::{Batch, Column, Error, Kind, Limit, Log, Progress, Result, Schema, Sink, Value};
use client::{PATIENCE, Witness, error_code};
pub use config::KafkaConfig;
use topics::Topics;

/// A larger epoch is split, so that no transaction comes near the broker's timeout.
const TRANSACTION_ROWS: usize = 250_000;
/// The client's own flush waits in steps of 100 ms.
const POLL_STEP: Duration = Duration::from_micros(250);
const RECEIPT_KEY: &[u8] = b"progress";

pub(super) struct Kafka {
    config: KafkaConfig,
    producer: BaseProducer<Witness>,
    receipt: Receipt,
    transaction_timeout: Duration,
    /// When the open transaction began.
    began: Option<Instant>,
    key_columns: usize,
    key: JsonObject,
    value: JsonObject,
}

impl Open for Kafka {
    type Config = KafkaConfig;

    fn check(config: &KafkaConfig, _: &Schema) -> Result<()> {
        config
            .producer()
            .create_native_config()
            .map_err(|cause| config.failure(&cause, None))?;
        let topics = Topics::connect(config)?;
        if topics.has_rows()? {
            Receipt::parse(topics.last_receipt()?.as_deref(), &config.name())?;
        }
        Ok(())
    }

    fn open(config: &KafkaConfig, schema: &Schema, log: Log<'_>) -> Result<Self> {
        let topics = Topics::connect(config)?;
        let resume = || {
            // In this order: a row is written only after the receipt that claims the topic.
            let (has_rows, stored) = (topics.has_rows()?, topics.last_receipt()?);
            match has_rows {
                true => Receipt::resume(stored.as_deref(), &config.name(), schema, log).map(Some),
                false => Ok(Receipt::resume_empty(stored.as_deref(), schema, log)),
            }
        };
        // Refusing first spares the rightful writer, which the next step would shut out.
        resume()?;
        topics.create_missing()?;
        let mut columns = schema.columns.clone();
        columns.push(Column::new("epoch", Kind::Integer));
        let mut sink = Self {
            config: config.clone(),
            producer: config.create(&config.producer())?,
            receipt: Receipt::claim(schema, log),
            transaction_timeout: config.transaction_timeout(),
            began: None,
            key_columns: schema.key,
            key: JsonObject::new(&columns[..schema.key]),
            value: JsonObject::new(&columns),
        };
        sink.checked(sink.producer.init_transactions(PATIENCE))?;
        topics.wait_until_settled()?;
        match resume()? {
            Some(receipt) => sink.receipt = receipt,
            None => {
                sink.begin()?;
                sink.commit_receipt()?;
                // The next opening looks for this claim as soon as it sees a row.
                topics.wait_until_settled()?;
            }
        }
        Ok(sink)
    }

    fn receipt(&self) -> &Receipt {
        &self.receipt
    }
}

impl Sink for Kafka {
    fn begin(&mut self) -> Result<()> {
        self.checked(self.producer.begin_transaction())?;
        self.began = Some(Instant::now());
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result<()> {
        self.receipt.had_rows = true;
        let (mut composite, mut value) = (Vec::new(), Vec::new());
        for row in batch.upserts(self.key_columns) {
            let key = match row.get(0) {
                // A bare id lands on the partition where other topics keyed by it have it.
                Value::Text(id) if self.key_columns == 1 => id.as_bytes(),
                _ => {
                    composite.clear();
                    self.key.encode(row.values(), &mut composite);
                    &composite
                }
            };
            let mut record = BaseRecord::to(&self.config.topic).key(key);
            if row.diff() > 0 {
                value.clear();
                self.value.encode(
                    row.values()
                        .chain([Value::Integer(batch.epoch.cast_signed())]),
                    &mut value,
                );
                record = record.payload(value.as_slice());
            }
            self.send(record)?;
        }
        Ok(())
    }

    fn commit(&mut self, progress: &Progress) -> Result<()> {
        self.receipt.advance(progress);
        self.commit_receipt()
    }

    fn limit(&self) -> Option<Limit> {
        Some(Limit {
            rows: TRANSACTION_ROWS,
            age: self.transaction_timeout / 4,
        })
    }
}

impl Kafka {
    fn commit_receipt(&mut self) -> Result<()> {
        let (topic, receipt) = (self.config.progress_topic(), self.receipt.to_json());
        self.send(
            BaseRecord::to(&topic)
                .partition(0)
                .key(RECEIPT_KEY)
                .payload(receipt.as_bytes()),
        )?;
        self.wait_for_fewer_than(1)?;
        self.checked(self.producer.commit_transaction(PATIENCE))?;
        self.began = None;
        Ok(())
    }

    fn send(&self, mut record: BaseRecord<'_, [u8], [u8]>) -> Result<()> {
        loop {
            match self.producer.send(record) {
                Ok(()) => return Ok(()),
                Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), returned)) => {
                    record = returned;
                    self.wait_for_fewer_than(self.producer.in_flight_count().max(1))?;
                }
                Err((cause, _)) => return Err(self.failure(cause)),
            }
        }
    }

    /// Waits for the brokers to acknowledge records, for as long as they keep doing so.
    fn wait_for_fewer_than(&self, in_flight: i32) -> Result<()> {
        let (mut fewest, mut since) = (i32::MAX, Instant::now());
        loop {
            self.producer.poll(Duration::ZERO);
            if let Some(cause) = self.producer.context().undelivered() {
                return Err(self.failure(cause));
            }
            match self.producer.in_flight_count() {
                count if count < in_flight => return Ok(()),
                count if count < fewest => (fewest, since) = (count, Instant::now()),
                _ if since.elapsed() > PATIENCE => {
                    return Err(
                        self.failure(KafkaError::Flush(RDKafkaErrorCode::OperationTimedOut))
                    );
                }
                _ => sleep(POLL_STEP),
            }
        }
    }

    fn checked(&self, result: Result<(), KafkaError>) -> Result<()> {
        result.map_err(|cause| self.failure(cause))
    }

    fn failure(&self, cause: KafkaError) -> Error {
        use RDKafkaErrorCode::{Fenced, InvalidProducerEpoch, ProducerFenced};
        // Events that are still queued hold the cause of what the call reports.
        self.producer.poll(Duration::from_millis(20));
        let fatal = self.producer.client().fatal_error().map(|(code, _)| code);
        let cause = self.producer.context().undelivered().unwrap_or(cause);
        let is_fenced = [fatal, error_code(&cause)]
            .iter()
            .any(|code| matches!(code, Some(Fenced | ProducerFenced | InvalidProducerEpoch)));
        // A broker ends an overdue transaction by fencing its writer, and no rival is involved.
        let is_overdue = self
            .began
            .is_some_and(|began| began.elapsed() >= self.transaction_timeout);
        if is_fenced && is_overdue {
            let (name, timeout) = (self.config.name(), self.transaction_timeout);
            return Error::transient(format!(
                "cannot write {name}: the broker aborted a transaction that was open for over {timeout:?}"
            ));
        }
        if is_fenced {
            return fenced(&self.config.name());
        }
        self.config.failure(
            &fatal.map_or(cause, KafkaError::Global),
            Some(self.producer.context()),
        )
    }
}

impl Drop for Kafka {
    /// An open transaction holds up every `read_committed` reader until it times out.
    fn drop(&mut self) {
        if self.began.is_some() {
            self.producer.purge(PurgeConfig::default().queue());
            _ = self.producer.flush(Duration::from_secs(1));
            _ = self.producer.abort_transaction(Duration::from_secs(1));
        }
    }
}
