//! The connection to the brokers, and what to say when it fails.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use super::KafkaConfig;
use crate::Error;
use crate::error::quote;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// Settings on which reading each message exactly once depends.
const FIXED: [(&str, &str); 6] = [
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    // Either other value skips messages in silence.
    ("auto.offset.reset", "error"),
    ("isolation.level", "read_committed"),
    ("enable.partition.eof", "true"),
    ("allow.auto.create.topics", "false"),
];
/// Settings that have a key of their own, or are other names of fixed ones.
const RESERVED: [&str; 4] = [
    "bootstrap.servers",
    "metadata.broker.list",
    "group.id",
    "auto.commit.enable",
];
const DEFAULTS: [(&str, &str); 6] = [
    ("client.id", "graphtide"),
    // The default pauses a backlog for a second whenever the local queue fills.
    ("fetch.queue.backoff.ms", "5"),
    ("fetch.wait.max.ms", "100"),
    ("reconnect.backoff.max.ms", "2000"),
    ("socket.keepalive.enable", "true"),
    ("socket.nagle.disable", "true"),
];

/// Keeps librdkafka's account of the last failure, which its error codes lack.
#[derive(Default)]
pub struct Context {
    last_failure: Mutex<Option<String>>,
}

impl ClientContext for Context {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!("librdkafka {facility}: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let says_nothing_new = matches!(
            error.rdkafka_error_code(),
            Some(Code::AllBrokersDown | Code::PartitionEOF)
        );
        if !says_nothing_new && let Ok(mut last) = self.last_failure.lock() {
            *last = Some(reason.into());
        }
    }
}

impl ConsumerContext for Context {}

/// A consumer of one topic.
pub struct Client {
    pub consumer: BaseConsumer<Context>,
    pub topic: String,
    brokers: String,
}

impl Client {
    pub fn new(config: &KafkaConfig) -> Result<Self, Error> {
        let mut settings = ClientConfig::new();
        for (name, value) in DEFAULTS.into_iter().chain(FIXED) {
            settings.set(name, value);
        }
        for (name, value) in &config.options {
            let plain = name.strip_prefix("topic.").unwrap_or(name);
            if RESERVED.contains(&plain)
                || FIXED
                    .iter()
                    .any(|&(fixed, needed)| fixed == plain && needed != value.0)
            {
                return Err(Error::usage(format!("the Kafka option {} cannot be set", quote(name)))
                    .hint("offsets are kept with the pipeline's state, so that each message counts once; use the keys brokers, group and start"));
            }
            settings.set(name, &value.0);
        }
        settings.set("bootstrap.servers", &config.brokers);
        settings.set(
            "group.id",
            config
                .group
                .clone()
                .unwrap_or_else(|| format!("graphtide-{}", config.topic)),
        );
        if config.brokers.trim().is_empty()
            || config.topic.is_empty()
            || config.topic.contains('\0')
        {
            return Err(Error::usage("a Kafka source needs brokers and a topic"));
        }
        let consumer = settings.create_with_context(Context::default()).map_err(|cause| match cause {
            // The error's own text repeats the value, which may be a password.
            KafkaError::ClientConfig(_, _, name, _) => Error::usage(format!("the Kafka option {} is unknown, or cannot have that value", quote(&name)))
                .hint("options have librdkafka's names and values, which are not all the same as Java's"),
            KafkaError::Nul(_) => Error::usage("a Kafka option holds a zero byte"),
            cause => Error::usage(format!("the Kafka options do not work: {cause}")),
        })?;
        Ok(Self {
            consumer,
            topic: config.topic.clone(),
            brokers: config.brokers.clone(),
        })
    }

    /// Waits for a broker, and gives the topic's number of partitions. Nothing may be assigned yet.
    pub fn connect(&self) -> Result<i32, Error> {
        let started = Instant::now();
        loop {
            match self.partition_count(Duration::from_millis(500) + started.elapsed()) {
                Err(error) if error.is_transient() => {
                    // Only the event queue tells a refused password from a broker that is down.
                    while let Some(event) = self.consumer.poll(Duration::from_millis(10)) {
                        match event.err().map(|cause| self.explain(&cause)) {
                            Some(error) if !error.is_transient() => return Err(error),
                            _ if started.elapsed() > CONNECT_TIMEOUT => break,
                            _ => {}
                        }
                    }
                    if started.elapsed() > CONNECT_TIMEOUT {
                        return Err(error);
                    }
                }
                result => return result,
            }
        }
    }

    pub fn partition_count(&self, timeout: Duration) -> Result<i32, Error> {
        let metadata = self
            .consumer
            .fetch_metadata(Some(&self.topic), timeout)
            .map_err(|cause| self.explain(&cause))?;
        let topic = metadata.topics().first();
        match topic.map(|topic| (topic.error(), topic.partitions().len())) {
            Some((None, count @ 1..)) => Ok(count as i32),
            Some((Some(code), _)) => Err(self.explain(&KafkaError::MetadataFetch(code.into()))),
            _ => Err(self.explain(&KafkaError::MetadataFetch(Code::LeaderNotAvailable))),
        }
    }

    /// The offset of each partition at `point`: its beginning, its end, or a time in milliseconds.
    /// A partition with nothing as late as that time is left out.
    pub fn offsets_at(
        &self,
        partitions: impl IntoIterator<Item = i32>,
        point: Offset,
    ) -> Result<BTreeMap<i32, i64>, Error> {
        let asked = self.list(partitions.into_iter().map(|partition| (partition, point)))?;
        if asked.count() == 0 {
            return Ok(BTreeMap::new());
        }
        let found = self
            .consumer
            .offsets_for_times(asked, REQUEST_TIMEOUT)
            .map_err(|cause| self.explain(&cause))?;
        let mut offsets = BTreeMap::new();
        for element in found.elements() {
            element.error().map_err(|cause| self.explain(&cause))?;
            if let Offset::Offset(offset) = element.offset() {
                offsets.insert(element.partition(), offset);
            }
        }
        Ok(offsets)
    }

    pub fn list(
        &self,
        offsets: impl IntoIterator<Item = (i32, Offset)>,
    ) -> Result<TopicPartitionList, Error> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in offsets {
            list.add_partition_offset(&self.topic, partition, offset)
                .map_err(|cause| self.explain(&cause))?;
        }
        Ok(list)
    }

    pub fn place(&self) -> String {
        format!("topic {} at {}", quote(&self.topic), self.brokers)
    }

    /// Names the cause of a failure, and whether waiting can mend it.
    pub fn explain(&self, cause: &KafkaError) -> Error {
        let last_failure = self
            .consumer
            .context()
            .last_failure
            .lock()
            .ok()
            .and_then(|last| last.clone());
        let detail = last_failure.unwrap_or_else(|| cause.to_string());
        let error = match cause.rdkafka_error_code() {
            Some(Code::UnknownTopicOrPartition | Code::UnknownTopic | Code::InvalidTopic) => {
                Error::usage("the topic does not exist").hint("check its name, or create it")
            }
            Some(Code::Authentication | Code::SaslAuthenticationFailed) => Error::usage(format!("authentication failed: {detail}"))
                .hint("check sasl.username, sasl.password and sasl.mechanism in the source's options"),
            Some(Code::SSL) if detail.contains("certificate") => Error::usage(format!("TLS failed: {detail}"))
                .hint("set ssl.ca.location to the certificate of the brokers' authority, and use the host name that their certificates have"),
            Some(Code::TopicAuthorizationFailed) => Error::usage("this user may not read the topic").hint("grant it Read and Describe on the topic"),
            Some(Code::AutoOffsetReset | Code::OffsetOutOfRange) => offsets_lost(&detail),
            Some(Code::BadCompression | Code::BadMessage | Code::NotImplemented | Code::Fatal) => Error::new(format!("cannot read on: {detail}")),
            _ if matches!(cause, KafkaError::MessageConsumptionFatal(_)) => Error::new(format!("cannot read on: {detail}")),
            _ => Error::transient(format!("cannot reach Kafka: {detail}"))
                .hint("check that the brokers are up, and that security.protocol in the source's options is what they expect"),
        };
        error.at(self.place())
    }
}

/// The error for a position that the topic no longer has.
pub fn offsets_lost(detail: &str) -> Error {
    Error::new(format!("messages that were never read are gone, to retention or because the topic was recreated: {detail}"))
        .hint("the graph would be missing their changes; restore them, or start again with an empty state folder")
}
