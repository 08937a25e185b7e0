//! Kafka topics. Formats are tested on librdkafka's mock broker, and the rest on Apache Kafka.

mod formats;
mod registry;
mod services;
mod shared_data;

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};

use crate::support::Run;

const TIMEOUT: Duration = Duration::from_secs(30);

struct Topic {
    brokers: String,
    name: String,
    producer: BaseProducer,
    mock: Option<MockCluster<'static, DefaultProducerContext>>,
}

impl Topic {
    fn at(brokers: String, name: String) -> Self {
        let producer = ClientConfig::new()
            .set("bootstrap.servers", &brokers)
            .set("enable.idempotence", "true")
            .create()
            .unwrap();
        Self {
            brokers,
            name,
            producer,
            mock: None,
        }
    }

    fn mock() -> Self {
        let mock = MockCluster::new(1).unwrap();
        mock.create_topic("edges", 1, 1).unwrap();
        let topic = Self::at(mock.bootstrap_servers(), "edges".into());
        Self {
            mock: Some(mock),
            ..topic
        }
    }

    fn queue(&self, partition: i32, key: Option<&[u8]>, value: Option<&[u8]>) {
        self.producer
            .send(BaseRecord {
                key,
                payload: value,
                ..BaseRecord::to(&self.name).partition(partition)
            })
            .unwrap();
    }

    fn flush(&self) {
        self.producer.flush(TIMEOUT).unwrap();
    }

    /// Sends keys and values to partition 0. An empty one stands for none.
    fn send<T: AsRef<[u8]>>(&self, messages: &[(T, T)]) {
        for (key, value) in messages {
            let [key, value] =
                [key, value].map(|bytes| Some(bytes.as_ref()).filter(|bytes| !bytes.is_empty()));
            self.queue(0, key, value);
        }
        self.flush();
    }

    fn table(&self, keys: &str) -> String {
        format!(
            "type = 'kafka'\nbrokers = '{}'\ntopic = '{}'\n{keys}",
            self.brokers, self.name
        )
    }

    fn open(&self, keys: &str) -> Run {
        Run::open(&self.table(keys), &Default::default()).unwrap()
    }
}
