//! Making Kafka clients, and explaining their failures.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};

use super::KafkaConfig;
use crate::{Error, Result};

/// How long the brokers may stay silent before that counts as an outage.
pub(super) const PATIENCE: Duration = Duration::from_secs(15);

/// Remembers what a client reports in the background, since its calls only say that they timed out.
#[derive(Default)]
pub(super) struct Witness {
    connection: Mutex<Option<Complaint>>,
    undelivered: Mutex<Option<KafkaError>>,
}

#[derive(Clone)]
pub(super) struct Complaint {
    reason: String,
    /// The credentials or the certificate were refused, as opposed to the connection being lost.
    pub is_refusal: bool,
    /// No broker is left to try.
    pub all_down: bool,
    at: Instant,
}

impl Witness {
    /// The latest trouble with a connection, unless it is too old to explain anything.
    pub fn complaint(&self) -> Option<Complaint> {
        self.connection
            .lock()
            .unwrap()
            .clone()
            .filter(|complaint| complaint.at.elapsed() < 2 * PATIENCE)
    }

    /// Why a record was first given up on.
    pub fn undelivered(&self) -> Option<KafkaError> {
        self.undelivered.lock().unwrap().clone()
    }
}

impl ClientContext for Witness {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "{message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let mut latest = self.connection.lock().unwrap();
        let is_refusal = match (error_code(&error), latest.as_mut()) {
            (Some(Code::PartitionEOF), _) => return,
            (Some(Code::AllBrokersDown), Some(latest)) => return latest.all_down = true,
            // "Local:" marks a connection that broke in the middle of logging in.
            (Some(Code::Authentication), _) => !reason.contains("Local:"),
            _ => reason.contains("certificate verify failed"),
        };
        *latest = Some(Complaint {
            reason: reason.to_owned(),
            is_refusal,
            all_down: false,
            at: Instant::now(),
        });
    }
}

impl ConsumerContext for Witness {}

impl ProducerContext for Witness {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        if let Err((cause, _)) = result {
            self.undelivered
                .lock()
                .unwrap()
                .get_or_insert_with(|| cause.clone());
        }
    }
}

pub(super) fn error_code(error: &KafkaError) -> Option<Code> {
    match error {
        KafkaError::AdminOp(code) => Some(*code),
        other => other.rdkafka_error_code(),
    }
}

/// Whether the same request would be refused again.
pub(super) fn is_permanent(error: &KafkaError) -> bool {
    matches!(
        error_code(error),
        Some(
            Code::TopicAuthorizationFailed
                | Code::ClusterAuthorizationFailed
                | Code::TransactionalIdAuthorizationFailed
                | Code::MessageSizeTooLarge
                | Code::MessageBatchTooLarge
                | Code::InvalidTopic
                | Code::InvalidRecord
                | Code::InvalidConfig
                | Code::InvalidPartitions
                | Code::InvalidTransactionTimeout
                | Code::PolicyViolation
                | Code::UnsupportedFeature
        )
    )
}

impl KafkaConfig {
    pub(super) fn create<T: FromClientConfigAndContext<Witness>>(
        &self,
        client: &ClientConfig,
    ) -> Result<T> {
        client
            .create_with_context(Witness::default())
            .map_err(|cause| self.failure(&cause, None))
    }

    pub(super) fn failure(&self, cause: &KafkaError, witness: Option<&Witness>) -> Error {
        let message = |cause: &str| format!("cannot write {}: {cause}", self.name());
        match (cause, witness.and_then(Witness::complaint)) {
            // Displayed whole, the first would show the option's value.
            (KafkaError::ClientConfig(_, why, ..) | KafkaError::ClientCreation(why), _) => {
                Error::usage(message(why))
            }
            _ if is_permanent(cause) => Error::fatal(message(&cause.to_string())),
            (_, Some(complaint)) if complaint.is_refusal => {
                Error::fatal(message(&complaint.reason))
            }
            (_, Some(complaint)) => Error::transient(message(&complaint.reason)),
            (_, None) => Error::transient(message(&cause.to_string())),
        }
    }
}
