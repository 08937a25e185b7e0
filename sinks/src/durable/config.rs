//! A sink as a pipeline file describes it.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files::{Changelog, CurrentTable};
use super::kafka::Kafka;
use super::progress::Receipt;
use super::sql::{Postgres, Sqlite};
use crate::{
    Delivery, FileConfig, KafkaConfig, Log, PostgresConfig, Result, Schema, Sink, SqliteConfig,
};

/// Where a view goes. It displays as its destination, without secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum SinkConfig {
    /// Keyed upserts and tombstones in a Kafka topic.
    Kafka(KafkaConfig),
    /// The current rows in a PostgreSQL table.
    Postgres(PostgresConfig),
    /// The current rows in a SQLite table.
    Sqlite(SqliteConfig),
    /// The current rows in a file, replaced as a whole.
    File(FileConfig),
    /// Every change, appended to a file.
    Changes(FileConfig),
}

/// How each kind of sink starts.
pub(super) trait Open: Sink + Sized + 'static {
    type Config;

    /// Connects and sees that the destination is new or graphtide's, changing nothing.
    fn check(config: &Self::Config, schema: &Schema) -> Result<()>;

    /// Claims the destination, shuts out any earlier writer and discards what it left uncommitted.
    fn open(config: &Self::Config, schema: &Schema, log: Log<'_>) -> Result<Self>;

    fn receipt(&self) -> &Receipt;

    fn deliver(config: &Self::Config, schema: &Schema, log: Log<'_>) -> Result<Delivery> {
        let sink = Self::open(config, schema, log)?;
        let progress = sink.receipt().progress();
        Ok(Delivery::new(Box::new(sink), log.state_id, progress))
    }
}

impl SinkConfig {
    /// Makes a relative path start at `folder`.
    pub fn resolve_paths(&mut self, folder: &Path) {
        match self {
            Self::Sqlite(SqliteConfig { path, .. })
            | Self::File(FileConfig { path, .. })
            | Self::Changes(FileConfig { path, .. }) => {
                if path != Path::new("-") {
                    *path = folder.join(&path);
                }
            }
            Self::Kafka(_) | Self::Postgres(_) => {}
        }
    }

    /// Tries the connection and sees that the destination is not someone else's. Changes nothing.
    pub fn check(&self, schema: &Schema) -> Result<()> {
        match self {
            Self::Kafka(config) => Kafka::check(config, schema),
            Self::Postgres(config) => Postgres::check(config, schema),
            Self::Sqlite(config) => Sqlite::check(config, schema),
            Self::File(config) => CurrentTable::check(config, schema),
            Self::Changes(config) => Changelog::check(config, schema),
        }
    }

    /// Opens the sink, creating its destination if that is missing, and shuts out any earlier writer.
    ///
    /// A destination is refused, and left as it is, if it is someone else's, follows another log,
    /// has other columns or is ahead of `log`. One that has been deleted is a new sink.
    pub fn open(&self, schema: &Schema, log: Log<'_>) -> Result<Delivery> {
        match self {
            Self::Kafka(config) => Kafka::deliver(config, schema, log),
            Self::Postgres(config) => Postgres::deliver(config, schema, log),
            Self::Sqlite(config) => Sqlite::deliver(config, schema, log),
            Self::File(config) => CurrentTable::deliver(config, schema, log),
            Self::Changes(config) => Changelog::deliver(config, schema, log),
        }
    }
}

impl fmt::Display for SinkConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Kafka(config) => config.name(),
            Self::Postgres(config) => config.name(),
            Self::Sqlite(config) => config.name(),
            Self::File(config) | Self::Changes(config) => config.name(),
        })
    }
}
