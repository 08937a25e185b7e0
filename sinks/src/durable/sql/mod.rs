//! Database tables that hold a view's current rows.
//!
//! A row of [`PROGRESS_TABLE`] is updated in the same transaction as the view's rows. It also holds
//! a writer number, which each opening raises: an earlier writer's update then matches no row, and
//! it cannot commit.

mod postgres;
mod sqlite;

pub(super) use self::postgres::Postgres;
pub use self::postgres::PostgresConfig;
use crate::{Column, Error, Kind, Result, Schema};
pub(super) use sqlite::Sqlite;
pub use sqlite::SqliteConfig;

const PROGRESS_TABLE: &str = "graphtide_progress";

fn quote(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

fn check_name(table: &str) -> Result<()> {
    if table.is_empty() || table.contains('\0') || table.eq_ignore_ascii_case(PROGRESS_TABLE) {
        return Err(Error::usage(format!(
            "a sink's table cannot be named {table:?}"
        )));
    }
    Ok(())
}

/// What `each` makes of every column's number, from 1, and quoted name, separated by commas.
fn list(columns: &[Column], each: impl Fn(usize, String, Kind) -> String) -> String {
    let items: Vec<_> = (1..)
        .zip(columns)
        .map(|(number, column)| each(number, quote(&column.name), column.kind))
        .collect();
    items.join(", ")
}

fn names(columns: &[Column]) -> String {
    list(columns, |_, name, _| name)
}

/// The inside of `CREATE TABLE`.
fn definition(schema: &Schema, type_name: fn(Kind) -> &'static str) -> String {
    let columns = list(&schema.columns, |_, name, kind| {
        format!("{name} {} NOT NULL", type_name(kind))
    });
    format!(
        "{columns}, PRIMARY KEY ({})",
        names(&schema.columns[..schema.key])
    )
}

/// The clause that makes an `INSERT` replace the row with the same key.
fn on_conflict(schema: &Schema) -> String {
    let (key, rest) = schema.columns.split_at(schema.key);
    let action = match rest {
        [] => "NOTHING".into(),
        _ => format!(
            "UPDATE SET {}",
            list(rest, |_, name, _| format!("{name} = excluded.{name}"))
        ),
    };
    format!("ON CONFLICT ({}) DO {action}", names(key))
}
