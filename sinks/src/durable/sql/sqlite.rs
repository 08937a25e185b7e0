//! A table in a SQLite file.

use std::path::PathBuf;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, params, params_from_iter};
use serde::{Deserialize, Serialize};

use super::{PROGRESS_TABLE, check_name, definition, list, names, on_conflict, quote};
use crate::durable::config::Open;
use crate::durable::progress::{Receipt, fenced};
use crate::files::Place;
use crate::{Batch, Error, Kind, Log, Progress, Result, Schema, Sink, Value};

/// SQLite keeps this in the table's definition, which tells our table from a later one of its name.
const SIGNATURE: &str = "/* kept by graphtide */";
/// Sinks that share a file take turns, and one of them may be loading a snapshot.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// A SQLite sink.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SqliteConfig {
    /// The database file, created if it is missing.
    pub path: PathBuf,
    /// The table, created if it is missing.
    pub table: String,
}

impl SqliteConfig {
    pub(in crate::durable) fn name(&self) -> String {
        format!("table '{}' of '{}'", self.table, self.path.display())
    }

    fn checked<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|cause| {
            let message = format!("cannot write {}: {cause}", self.name());
            match cause.sqlite_error_code() {
                Some(
                    ErrorCode::DatabaseBusy
                    | ErrorCode::DatabaseLocked
                    | ErrorCode::DiskFull
                    | ErrorCode::SystemIoFailure,
                ) => Error::transient(message),
                _ => Error::fatal(message),
            }
        })
    }

    fn validate(&self) -> Result<()> {
        check_name(&self.table)?;
        if Place::new(Some(&self.path))?.is_stream() {
            return Err(Error::usage(format!(
                "cannot write {}: it is not a regular file",
                self.name()
            )));
        }
        Ok(())
    }

    fn connect(&self, flags: OpenFlags) -> rusqlite::Result<Connection> {
        // The dot keeps a file named `:memory:` or `file:x` a file.
        let connection = Connection::open_with_flags(
            PathBuf::from(".").join(&self.path),
            flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(connection)
    }

    /// `None` if the table is missing, and otherwise its receipt, if it has one.
    fn find(&self, connection: &Connection) -> rusqlite::Result<Option<Option<String>>> {
        let text = |query: &str| {
            connection
                .query_row(query, [&self.table], |row| row.get::<_, String>(0))
                .optional()
        };
        let Some(definition) =
            text("SELECT sql FROM sqlite_schema WHERE name = ?1 COLLATE NOCASE")?
        else {
            return Ok(None);
        };
        if !definition.contains(SIGNATURE) || !connection.table_exists(None, PROGRESS_TABLE)? {
            return Ok(Some(None));
        }
        text(&format!(
            "SELECT receipt FROM {PROGRESS_TABLE} WHERE sink = ?1"
        ))
        .map(Some)
    }

    fn create(&self, connection: &Connection, schema: &Schema) -> rusqlite::Result<()> {
        let table = quote(&self.table);
        let columns = definition(schema, |kind| match kind {
            Kind::Text => "TEXT",
            Kind::Integer => "INTEGER",
            Kind::Float => "REAL",
        });
        connection.execute_batch(&format!(
            "CREATE TABLE IF NOT EXISTS {PROGRESS_TABLE} \
                 (sink TEXT PRIMARY KEY COLLATE NOCASE, writer INTEGER NOT NULL, receipt TEXT NOT NULL);
             CREATE TABLE {table} ({SIGNATURE} {columns}) WITHOUT ROWID"
        ))?;
        if let Some(cluster) = schema.cluster.map(|index| &schema.columns[index].name) {
            let index = quote(&format!("{}_by_{cluster}", self.table));
            connection.execute_batch(&format!(
                "CREATE INDEX {index} ON {table} ({})",
                quote(cluster)
            ))?;
        }
        Ok(())
    }
}

pub(in crate::durable) struct Sqlite {
    config: SqliteConfig,
    connection: Connection,
    receipt: Receipt,
    writer: i64,
    key: usize,
    upsert: String,
    delete: String,
}

impl Open for Sqlite {
    type Config = SqliteConfig;

    fn check(config: &SqliteConfig, _: &Schema) -> Result<()> {
        config.validate()?;
        if config.path.exists() {
            let connection = config.checked(config.connect(OpenFlags::empty()))?;
            if let Some(stored) = config.checked(config.find(&connection))? {
                Receipt::parse(stored.as_deref(), &config.name())?;
            }
        }
        Ok(())
    }

    fn open(config: &SqliteConfig, schema: &Schema, log: Log<'_>) -> Result<Self> {
        config.validate()?;
        let connection = config.checked(config.connect(OpenFlags::SQLITE_OPEN_CREATE))?;
        config.checked(connection.execute_batch("BEGIN IMMEDIATE"))?;
        let receipt = match config.checked(config.find(&connection))? {
            Some(stored) => Receipt::resume(stored.as_deref(), &config.name(), schema, log)?,
            None => {
                config.checked(config.create(&connection, schema))?;
                Receipt::claim(schema, log)
            }
        };
        let take_over = format!(
            "INSERT INTO {PROGRESS_TABLE} VALUES (?1, 1, ?2) \
             ON CONFLICT DO UPDATE SET writer = writer + 1, receipt = ?2 RETURNING writer"
        );
        let writer = config.checked(connection.query_row(
            &take_over,
            [&config.table, &receipt.to_json()],
            |row| row.get(0),
        ))?;
        // With a write-ahead log, readers and the writer never wait for each other. Deleted ids are
        // overwritten, and the log shrinks again after a snapshot.
        config.checked(connection.execute_batch(
            "COMMIT; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
             PRAGMA cache_size = -65536; PRAGMA journal_size_limit = 16777216",
        ))?;
        let (table, key) = (quote(&config.table), &schema.columns[..schema.key]);
        let slots = |columns| list(columns, |number, _, _| format!("?{number}"));
        Ok(Self {
            config: config.clone(),
            connection,
            receipt,
            writer,
            key: schema.key,
            upsert: format!(
                "INSERT INTO {table} ({}) VALUES ({}) {}",
                names(&schema.columns),
                slots(&schema.columns),
                on_conflict(schema)
            ),
            delete: format!(
                "DELETE FROM {table} WHERE ({}) = ({})",
                names(key),
                slots(key)
            ),
        })
    }

    fn receipt(&self) -> &Receipt {
        &self.receipt
    }
}

impl Sink for Sqlite {
    fn begin(&mut self) -> Result<()> {
        self.config
            .checked(self.connection.execute_batch("BEGIN IMMEDIATE"))
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result<()> {
        let apply = || {
            let mut upsert = self.connection.prepare(&self.upsert)?;
            let mut delete = self.connection.prepare(&self.delete)?;
            batch.upserts(self.key).try_for_each(|row| {
                let values = row.values().map(parameter);
                match row.diff() {
                    1 => upsert.execute(params_from_iter(values)),
                    _ => delete.execute(params_from_iter(values.take(self.key))),
                }
                .map(drop)
            })
        };
        self.config.checked(apply())
    }

    fn commit(&mut self, progress: &Progress) -> Result<()> {
        let updated = self.connection.execute(
            &format!("UPDATE {PROGRESS_TABLE} SET receipt = ?1 WHERE sink = ?2 AND writer = ?3"),
            params![
                self.receipt.advance(progress).to_json(),
                self.config.table,
                self.writer
            ],
        );
        if self.config.checked(updated)? == 0 {
            self.config
                .checked(self.connection.execute_batch("ROLLBACK"))?;
            return Err(fenced(&self.config.name()));
        }
        self.config.checked(self.connection.execute_batch("COMMIT"))
    }
}

fn parameter(value: Value<'_>) -> ValueRef<'_> {
    match value {
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
        Value::Integer(number) => ValueRef::Integer(number),
        Value::Float(number) => ValueRef::Real(number),
    }
}
