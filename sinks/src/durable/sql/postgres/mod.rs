//! A table in PostgreSQL: `COPY` for the first fill, then one statement for each batch of changes.

mod cells;
mod connect;

use postgres::Client;
use postgres::binary_copy::BinaryCopyInWriter;
use postgres::types::Type;
use serde::{Deserialize, Serialize};

use super::{PROGRESS_TABLE, check_name, definition, list, names, on_conflict, quote};
use crate::durable::config::Open;
use crate::durable::progress::{Receipt, fenced};
use crate::{Batch, Column, Error, Kind, Log, Progress, Result, Schema, Secret, Sink};

use cells::{Arrays, Cell};
use connect::{Server, failure};

/// PostgreSQL cuts a longer name short without an error.
const MAX_NAME_BYTES: usize = 63;
/// The settings are local to the transaction, so that a pooler may sit in between. The timeouts
/// free the locks of a writer that has vanished, and report a wait for someone else's.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '20s'; \
                     SET LOCAL idle_in_transaction_session_timeout = '60s'";

/// A PostgreSQL sink.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PostgresConfig {
    /// `postgres://USER:PASSWORD@HOST:PORT/DATABASE`, with `sslmode` and `sslrootcert` if needed.
    pub url: Secret,
    /// `TABLE` or `SCHEMA.TABLE`, created if it is missing.
    pub table: String,
}

impl PostgresConfig {
    pub(in crate::durable) fn name(&self) -> String {
        let address =
            Server::parse(&self.url).map_or("PostgreSQL".into(), |server| server.address());
        format!("table '{}' of {address}", self.table)
    }
}

/// A connection, and the quoted names of the two tables.
struct Database {
    name: String,
    client: Client,
    table: String,
    progress_table: String,
    may_create: bool,
}

impl Database {
    fn connect(config: &PostgresConfig) -> Result<Self> {
        let (namespace, table) = match config.table.split_once('.') {
            Some((namespace, table)) => (Some(namespace), table),
            None => (None, config.table.as_str()),
        };
        check_name(table)?;
        if table.len() > MAX_NAME_BYTES {
            return Err(Error::usage(format!(
                "the table name '{table}' is longer than PostgreSQL's {MAX_NAME_BYTES} bytes"
            )));
        }
        let name = config.name();
        let mut client = Server::parse(&config.url)?.connect(&name)?;
        let found = client.query_typed_opt(
            "SELECT nspname::text, has_schema_privilege(oid, 'CREATE'), current_setting('server_encoding') \
             FROM pg_namespace WHERE nspname = coalesce($1, current_schema())",
            &[(&namespace, Type::TEXT)],
        );
        let Some(found) = found.map_err(|cause| failure(&name, &cause))? else {
            return Err(Error::fatal(format!(
                "cannot write {name}: its schema does not exist"
            )));
        };
        let (namespace, encoding): (_, &str) = (quote(found.get(0)), found.get(2));
        if !matches!(encoding, "UTF8" | "SQL_ASCII") {
            return Err(Error::fatal(format!(
                "cannot write {name}: the database's encoding is {encoding}, and ids need UTF8"
            )));
        }
        Ok(Self {
            name,
            client,
            table: format!("{namespace}.{}", quote(table)),
            progress_table: format!("{namespace}.{PROGRESS_TABLE}"),
            may_create: found.get(1),
        })
    }

    fn run<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T, postgres::Error>) -> Result<T> {
        step(self).map_err(|cause| failure(&self.name, &cause))
    }

    fn execute(&mut self, statements: &str) -> Result<()> {
        self.run(|database| database.client.batch_execute(statements))
    }

    /// `None` if the table is missing, and otherwise its receipt, if it has one.
    ///
    /// A receipt belongs to a table's identity, so a later table of the same name has none.
    fn find(&mut self, locking: &str) -> Result<Option<Option<String>>> {
        self.run(
            |Self {
                 client,
                 table,
                 progress_table,
                 ..
             }| {
                let exist = client.query_typed_one(
                    "SELECT to_regclass($1) IS NOT NULL, to_regclass($2) IS NOT NULL",
                    &[(table, Type::TEXT), (progress_table, Type::TEXT)],
                )?;
                if !exist.get::<_, bool>(0) {
                    return Ok(None);
                }
                if !exist.get::<_, bool>(1) {
                    return Ok(Some(None));
                }
                let query = format!(
                    "SELECT receipt FROM {progress_table} WHERE sink = to_regclass($1) {locking}"
                );
                Ok(Some(
                    client
                        .query_typed_opt(&query, &[(table, Type::TEXT)])?
                        .map(|row| row.get(0)),
                ))
            },
        )
    }

    fn create(&mut self, schema: &Schema) -> Result<()> {
        let Self {
            table,
            progress_table,
            ..
        } = &*self;
        let index = schema.cluster.map_or(String::new(), |index| {
            format!(
                "CREATE INDEX ON {table} ({})",
                quote(&schema.columns[index].name)
            )
        });
        // The lock is for sinks that start together: IF NOT EXISTS does not settle a race.
        let statements = format!(
            "SELECT pg_advisory_xact_lock(hashtext('{PROGRESS_TABLE}'));
             CREATE TABLE IF NOT EXISTS {progress_table} \
                 (sink regclass PRIMARY KEY, writer bigint NOT NULL, receipt text NOT NULL);
             DELETE FROM {progress_table} WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = sink);
             CREATE TABLE {table} ({}); {index}",
            definition(schema, type_name)
        );
        self.execute(&statements)
    }
}

fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Text => "text",
        Kind::Integer => "bigint",
        Kind::Float => "double precision",
    }
}

pub(in crate::durable) struct Postgres {
    database: Database,
    schema: Schema,
    receipt: Receipt,
    writer: i64,
    upsert: String,
    delete: String,
}

impl Open for Postgres {
    type Config = PostgresConfig;

    fn check(config: &PostgresConfig, _: &Schema) -> Result<()> {
        let mut database = Database::connect(config)?;
        match database.find("")? {
            Some(stored) => Receipt::parse(stored.as_deref(), &database.name).map(drop),
            None if database.may_create => Ok(()),
            None => Err(Error::fatal(format!(
                "cannot write {}: this user may not create tables in its schema",
                database.name
            ))),
        }
    }

    fn open(config: &PostgresConfig, schema: &Schema, log: Log<'_>) -> Result<Self> {
        let mut database = Database::connect(config)?;
        database.execute(BEGIN)?;
        // The lock waits for a commit that an earlier writer has under way.
        let receipt = match database.find("FOR UPDATE")? {
            Some(stored) => Receipt::resume(stored.as_deref(), &database.name, schema, log)?,
            None => {
                database.create(schema)?;
                Receipt::claim(schema, log)
            }
        };
        let writer = database.run(|Database { client, table, progress_table, .. }| {
            let take_over = format!(
                "INSERT INTO {progress_table} AS old VALUES (to_regclass($1), txid_current(), $2) \
                 ON CONFLICT (sink) DO UPDATE SET writer = greatest(old.writer + 1, excluded.writer) RETURNING writer"
            );
            let row = client.query_typed_one(&take_over, &[(table, Type::TEXT), (&receipt.to_json(), Type::TEXT)])?;
            Ok(row.get(0))
        })?;
        database.execute("COMMIT")?;
        let (table, key) = (&database.table, &schema.columns[..schema.key]);
        let unnest = |columns: &[Column]| {
            format!(
                "SELECT * FROM unnest({})",
                list(columns, |number, _, _| format!("${number}"))
            )
        };
        Ok(Self {
            upsert: format!(
                "INSERT INTO {table} ({}) {} {}",
                names(&schema.columns),
                unnest(&schema.columns),
                on_conflict(schema)
            ),
            delete: format!(
                "DELETE FROM {table} WHERE ({}) IN ({})",
                names(key),
                unnest(key)
            ),
            database,
            schema: schema.clone(),
            receipt,
            writer,
        })
    }

    fn receipt(&self) -> &Receipt {
        &self.receipt
    }
}

impl Sink for Postgres {
    fn begin(&mut self) -> Result<()> {
        self.database.execute(BEGIN)
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result<()> {
        let Schema { columns, key, .. } = &self.schema;
        self.database.run(|Database { client, table, .. }| {
            if batch.is_first_fill {
                let copy = client.copy_in(&format!(
                    "COPY {table} ({}) FROM STDIN BINARY",
                    names(columns)
                ))?;
                let types: Vec<_> = columns
                    .iter()
                    .map(|column| cells::types(column.kind).0)
                    .collect();
                let mut writer = BinaryCopyInWriter::new(copy, &types);
                batch
                    .changes()
                    .try_for_each(|row| writer.write_raw(row.values().map(Cell)))?;
                return writer.finish().map(drop);
            }
            let (upserts, deletes): (Vec<_>, Vec<_>) =
                batch.upserts(*key).partition(|row| row.diff() > 0);
            for (statement, rows, columns) in [
                (&self.delete, deletes, &columns[..*key]),
                (&self.upsert, upserts, &columns[..]),
            ] {
                if !rows.is_empty() {
                    client.execute_typed(statement, &Arrays::new(columns, &rows).parameters())?;
                }
            }
            Ok(())
        })
    }

    fn commit(&mut self, progress: &Progress) -> Result<()> {
        let receipt = self.receipt.advance(progress).to_json();
        let updated = self.database.run(|Database { client, table, progress_table, .. }| {
            client.execute_typed(
                &format!("UPDATE {progress_table} SET receipt = $1 WHERE sink = to_regclass($2) AND writer = $3"),
                &[(&receipt, Type::TEXT), (table, Type::TEXT), (&self.writer, Type::INT8)],
            )
        })?;
        if updated == 0 {
            self.database.execute("ROLLBACK")?;
            return Err(match self.database.find("")? {
                Some(_) => fenced(&self.database.name),
                None => Error::transient(format!("{} has been dropped", self.database.name)),
            });
        }
        self.database.execute("COMMIT")
    }
}
