//! A Kafka topic as a stream.
//!
//! Offsets travel with the batches and are stored by the caller, together with the records. What is
//! committed to the consumer group is only for tools that show lag, and is never read back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::{Message, Offset};

use super::client::Client;
use super::message::MessageDecoder;
use super::partitions::{Partitions, Surveyor};
use super::registry::Fault;
use super::{KafkaConfig, Start};
use crate::format::Decoded;
use crate::stream::Probation;
use crate::{Batch, DeadLetter, Error, Needs, Positions, Share, Stream};

const BATCH_MESSAGES: usize = 16 << 10;
const BATCH_BYTES: usize = 16 << 20;
/// After this many messages, a named field that none of them had is reported.
const REVIEW_AFTER: u64 = 1000;
const COMMIT_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// One process's share of a topic, from saved positions on.
pub struct KafkaStream {
    client: Arc<Client>,
    partitions: Partitions,
    decoder: MessageDecoder,
    probation: Probation,
    /// A message that waits for the schema registry, and when to try it again.
    stalled: Option<(OwnedMessage, Instant)>,
    messages: u64,
    uncommitted: Positions,
    next_commit: Instant,
    next_warning: Instant,
    /// Last, so that it is dropped after the other holders of the client.
    _surveyor: Surveyor,
}

/// A batch in the making.
#[derive(Default)]
struct Gathered {
    decoded: Decoded,
    rejected: Vec<DeadLetter>,
    messages: usize,
    bytes: usize,
}

impl KafkaStream {
    /// Connects, and checks that the topic still holds everything after `saved`.
    /// If no broker answers within about ten seconds, the error is [`Error::is_transient`].
    pub fn open(
        config: &KafkaConfig,
        needs: Needs,
        share: Share,
        saved: &Positions,
    ) -> Result<Self, Error> {
        let decoder = MessageDecoder::new(config, needs, saved.proven)?;
        let client = Arc::new(Client::new(config)?);
        let (partitions, _surveyor) =
            Partitions::assign(client.clone(), share, config.start, saved)?;
        Ok(Self {
            client,
            partitions,
            decoder,
            probation: Probation::new(saved, &config.read),
            stalled: None,
            messages: 0,
            uncommitted: Positions::default(),
            next_commit: Instant::now(),
            next_warning: Instant::now(),
            _surveyor,
        })
    }

    /// Tries the brokers, the schema registry and the oldest messages, and says what it found.
    pub fn check(config: &KafkaConfig, needs: Needs) -> Result<String, Error> {
        let from_earliest = KafkaConfig {
            start: Start::Earliest,
            ..config.clone()
        };
        let mut stream = Self::open(&from_earliest, needs, Share::ALL, &Positions::default())?;
        stream
            .decoder
            .registry
            .as_ref()
            .map_or(Ok(()), |registry| registry.check())?;
        let found = format!(
            "partitions: {}; messages: about {}",
            stream.partitions.len(),
            stream.partitions.lag()
        );
        let deadline = Instant::now() + Duration::from_secs(10);
        let mut sample = Batch::default();
        while stream.messages == 0 && !stream.caught_up() && Instant::now() < deadline {
            sample = stream.poll(RETRY_INTERVAL)?.unwrap_or_default();
        }
        let verdict = sample.verdict()?;
        match stream.decoder.check_fields() {
            Err(doubt) if stream.messages > 0 => {
                Ok(format!("{found}; {verdict}; but {}", doubt.reason()))
            }
            _ => Ok(format!("{found}; {verdict}")),
        }
    }

    /// Waits for a first message, then takes those that have already arrived.
    fn gather(&mut self, timeout: Duration) -> Result<Gathered, Error> {
        let deadline = Instant::now() + timeout;
        let mut gathered = Gathered::default();
        if let Some((message, retry_at)) = self.stalled.take() {
            std::thread::sleep(
                retry_at
                    .min(deadline)
                    .saturating_duration_since(Instant::now()),
            );
            if Instant::now() < retry_at {
                self.stalled = Some((message, retry_at));
            } else if !self.decode(&message, &mut gathered)? {
                self.stalled = Some((message, Instant::now() + RETRY_INTERVAL));
            }
        }
        let client = self.client.clone();
        let mut met_end = false;
        let mut waiting = gathered.messages == 0;
        while self.stalled.is_none()
            && gathered.messages < BATCH_MESSAGES
            && gathered.bytes < BATCH_BYTES
        {
            let wait = if waiting {
                deadline.saturating_duration_since(Instant::now())
            } else {
                Duration::ZERO
            };
            match client.consumer.poll(wait) {
                None if wait.is_zero() => break,
                None => continue,
                Some(Ok(message)) if !self.partitions.is_new(&message)? => continue,
                Some(Ok(message)) if !self.decode(&message, &mut gathered)? => {
                    self.stalled = Some((message.detach(), Instant::now() + RETRY_INTERVAL));
                }
                Some(Ok(_)) => {}
                Some(Err(KafkaError::PartitionEOF(partition))) => {
                    self.partitions.reached_end(partition);
                    met_end = true;
                }
                Some(Err(cause)) => {
                    self.endure(client.explain(&cause))?;
                    continue;
                }
            }
            waiting = false;
        }
        if met_end && self.stalled.is_none() {
            self.partitions.pass_gaps();
        }
        Ok(gathered)
    }

    /// Deals with a message, or says that it has to wait.
    fn decode(&mut self, message: &impl Message, into: &mut Gathered) -> Result<bool, Error> {
        let (key, value) = (message.key(), message.payload());
        let mut reject = |bytes: &[u8], error: Error| {
            let place = format!(
                "topic {}, partition {}, offset {}",
                message.topic(),
                message.partition(),
                message.offset()
            );
            into.rejected.push(DeadLetter {
                key: key.map(Vec::from),
                ..DeadLetter::new(bytes, &error.at(place))
            });
        };
        let bytes = value.unwrap_or_default();
        match self.decoder.push(key, value, &mut into.decoded) {
            Ok(()) => into
                .decoded
                .rejected
                .drain(..)
                .for_each(|row| reject(bytes.get(row.span).unwrap_or(bytes), row.error)),
            Err(Fault::Message(error)) => reject(bytes, error),
            Err(Fault::Source(error)) => return self.endure(error).map(|()| false),
        }
        self.partitions.passed(message);
        into.messages += 1;
        into.bytes += bytes.len() + key.map_or(0, <[u8]>::len);
        self.messages += 1;
        if self.messages == REVIEW_AFTER
            && let Err(doubt) = self.decoder.check_fields()
        {
            tracing::warn!("{}: {}", self.client.place(), doubt.reason());
        }
        Ok(true)
    }

    /// Logs an outage now and then, and passes on any other error.
    fn endure(&mut self, error: Error) -> Result<(), Error> {
        if !error.is_transient() {
            return Err(error);
        }
        if Instant::now() >= self.next_warning {
            self.next_warning = Instant::now() + WARNING_INTERVAL;
            tracing::warn!("{}: {}; trying again", error.place(), error.reason());
        }
        Ok(())
    }

    fn commit_if_due(&mut self) {
        if self.uncommitted.is_empty() || Instant::now() < self.next_commit {
            return;
        }
        self.next_commit = Instant::now() + COMMIT_INTERVAL;
        let offsets = std::mem::take(&mut self.uncommitted)
            .topics
            .remove(&self.client.topic)
            .unwrap_or_default()
            .offsets;
        let own = offsets
            .into_iter()
            .filter(|(id, _)| self.partitions.contains(*id));
        if let Ok(list) = self
            .client
            .list(own.map(|(id, next)| (id, Offset::Offset(next))))
            && list.count() > 0
            && let Err(cause) = self.client.consumer.commit(&list, CommitMode::Async)
        {
            tracing::debug!(
                "{}: cannot report progress to the consumer group: {cause}",
                self.client.place()
            );
        }
    }
}

impl Stream for KafkaStream {
    fn poll(&mut self, timeout: Duration) -> Result<Option<Batch>, Error> {
        self.commit_if_due();
        if let Err(error) = self.partitions.refresh() {
            self.endure(error)?;
        }
        // The starting offsets go out alone, so that they are stored even if every message is bad.
        let Gathered {
            decoded, rejected, ..
        } = if self.partitions.has_moved() {
            Gathered::default()
        } else {
            self.gather(timeout)?
        };
        if !self.partitions.has_moved() {
            return Ok(None);
        }
        let positions = self.partitions.take_moved();
        self.probation
            .admit(Batch {
                records: decoded.records,
                rejected,
                filtered: decoded.counts.filtered,
                positions,
            })
            .map(Some)
    }

    fn caught_up(&self) -> bool {
        self.stalled.is_none() && self.partitions.lag() == 0 && !self.partitions.has_moved()
    }

    fn lag(&self) -> Option<u64> {
        Some(self.partitions.lag())
    }

    fn committed(&mut self, positions: &Positions) {
        self.uncommitted.merge(positions);
        self.commit_if_due();
    }
}

impl Drop for KafkaStream {
    fn drop(&mut self) {
        self.next_commit = Instant::now();
        self.commit_if_due();
    }
}
