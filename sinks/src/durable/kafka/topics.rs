//! Looking at a sink's two topics, and creating them.

use std::time::{Duration, Instant};

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::KafkaConfig;
use super::client::{PATIENCE, Witness, is_permanent};
use crate::{Error, Result};

/// Asks for the broker's default number of partitions or replicas.
const BROKER_DEFAULT: i32 = -1;
/// Only closed segments are compacted, and by default one stays open for a week.
const SEGMENT_MILLIS: &str = "3600000";
/// A request's first timeout. It doubles, so a refusal shows at once and a slow link still works.
const FIRST_TIMEOUT: Duration = Duration::from_millis(250);

pub(super) struct Topics<'a> {
    config: &'a KafkaConfig,
    /// Its partitions end at the last record.
    uncommitted: BaseConsumer<Witness>,
    /// Its partitions end where the first open transaction begins.
    committed: BaseConsumer<Witness>,
}

impl<'a> Topics<'a> {
    pub fn connect(config: &'a KafkaConfig) -> Result<Self> {
        config.validate()?;
        let uncommitted =
            config.create(&config.client(&[("isolation.level", "read_uncommitted")]))?;
        // The client needs a group to be assigned a partition, but never joins it.
        let committed = config.create(&config.client(&[
            ("isolation.level", "read_committed"),
            ("group.id", &format!("graphtide-{}", config.topic)),
            ("enable.auto.commit", "false"),
            ("enable.partition.eof", "true"),
            ("auto.offset.reset", "earliest"),
            ("fetch.wait.max.ms", "10"),
        ]))?;
        Ok(Self {
            config,
            uncommitted,
            committed,
        })
    }

    /// Whether anything was ever written to the topic, committed or not.
    pub fn has_rows(&self) -> Result<bool> {
        let topic = &self.config.topic;
        for partition in 0..self.partitions(topic)? {
            if self.watermarks(&self.uncommitted, topic, partition)?.1 > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn create_missing(&self) -> Result<()> {
        let (config, progress_topic) = (self.config, self.config.progress_topic());
        let partitions = config
            .partitions
            .map_or(BROKER_DEFAULT, |count| count.get().into());
        let mut missing = Vec::new();
        for (topic, partitions) in [(&config.topic, partitions), (&progress_topic, 1)] {
            if self.partitions(topic)? == 0 {
                let topic =
                    NewTopic::new(topic, partitions, TopicReplication::Fixed(BROKER_DEFAULT));
                missing.push(
                    topic
                        .set("cleanup.policy", "compact")
                        .set("segment.ms", SEGMENT_MILLIS),
                );
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        let admin: AdminClient<Witness> = config.create(&config.client(&[]))?;
        let options = AdminOptions::new().request_timeout(Some(PATIENCE));
        let results = pollster::block_on(admin.create_topics(&missing, &options))
            .map_err(|cause| config.failure(&cause, None))?;
        for result in results {
            match result {
                // Asking for its offsets waits until it has a leader.
                Ok(topic) | Err((topic, Code::TopicAlreadyExists)) => {
                    self.watermarks(&self.uncommitted, &topic, 0)?;
                }
                Err((topic, code)) => {
                    let hint = format!(
                        "the topic '{topic}' is missing; it can be created by hand, with cleanup.policy=compact"
                    );
                    return Err(config
                        .failure(&KafkaError::AdminOp(code), None)
                        .with_hint(hint));
                }
            }
        }
        Ok(())
    }

    /// Waits until every transaction that has written a receipt is visibly committed or aborted.
    pub fn wait_until_settled(&self) -> Result<()> {
        let (topic, started) = (self.config.progress_topic(), Instant::now());
        let end = self.watermarks(&self.uncommitted, &topic, 0)?.1;
        while self.watermarks(&self.committed, &topic, 0)?.1 < end {
            if started.elapsed() > PATIENCE {
                return Err(Error::transient(format!(
                    "cannot write {}: a transaction on '{topic}' is still open",
                    self.config.name()
                )));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }

    /// The last committed receipt. The topic is read from near its end, and further back if need be.
    pub fn last_receipt(&self) -> Result<Option<String>> {
        let topic = self.config.progress_topic();
        if self.partitions(&topic)? == 0 {
            return Ok(None);
        }
        let (first, end) = self.watermarks(&self.committed, &topic, 0)?;
        let (mut start, mut reach) = (end, 64);
        while start > first {
            start = first.max(end - reach);
            reach *= 16;
            let last = self
                .read_last(&topic, start)
                .map_err(|cause| self.config.failure(&cause, Some(self.committed.context())))?;
            if last.is_some() {
                return Ok(last);
            }
        }
        Ok(None)
    }

    fn read_last(&self, topic: &str, start: i64) -> KafkaResult<Option<String>> {
        let mut assignment = TopicPartitionList::new();
        assignment.add_partition_offset(topic, 0, Offset::Offset(start))?;
        self.committed.assign(&assignment)?;
        let (mut last, mut heard) = (None, Instant::now());
        while heard.elapsed() < PATIENCE {
            match self.committed.poll(FIRST_TIMEOUT) {
                Some(Ok(message)) => {
                    last = message
                        .payload()
                        .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
                    heard = Instant::now();
                }
                Some(Err(KafkaError::PartitionEOF(_))) => {
                    return self.committed.unassign().map(|()| last);
                }
                Some(Err(cause)) if is_permanent(&cause) => return Err(cause),
                Some(Err(_)) | None => {}
            }
        }
        Err(KafkaError::MessageConsumption(Code::OperationTimedOut))
    }

    /// 0 if the topic does not exist.
    fn partitions(&self, topic: &str) -> Result<i32> {
        self.ask(&self.uncommitted, |timeout| {
            let metadata = self.uncommitted.fetch_metadata(Some(topic), timeout)?;
            let found = metadata
                .topics()
                .first()
                .ok_or(KafkaError::MetadataFetch(Code::Partial))?;
            match found.error().map(Code::from) {
                None => Ok(found.partitions().len() as i32),
                Some(Code::UnknownTopicOrPartition) => Ok(0),
                Some(code) => Err(KafkaError::MetadataFetch(code)),
            }
        })
    }

    fn watermarks(
        &self,
        client: &BaseConsumer<Witness>,
        topic: &str,
        partition: i32,
    ) -> Result<(i64, i64)> {
        self.ask(client, |timeout| {
            client.fetch_watermarks(topic, partition, timeout)
        })
    }

    /// Repeats a request while the brokers may only be slow, or electing a leader.
    fn ask<T>(
        &self,
        client: &BaseConsumer<Witness>,
        request: impl Fn(Duration) -> KafkaResult<T>,
    ) -> Result<T> {
        let (started, mut timeout) = (Instant::now(), FIRST_TIMEOUT);
        loop {
            let cause = match request(timeout) {
                Ok(answer) => return Ok(answer),
                Err(cause) => cause,
            };
            // Polling is what tells the witness about connections.
            while client.poll(Duration::from_millis(20)).is_some() && started.elapsed() < PATIENCE {
            }
            let is_hopeless = client
                .context()
                .complaint()
                .is_some_and(|complaint| complaint.is_refusal || complaint.all_down);
            if is_hopeless || is_permanent(&cause) || started.elapsed() > PATIENCE {
                return Err(self.config.failure(&cause, Some(client.context())));
            }
            timeout = (timeout * 2).min(PATIENCE / 2);
        }
    }
}
