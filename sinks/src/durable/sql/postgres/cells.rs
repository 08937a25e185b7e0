//! Values as PostgreSQL takes them.

use std::borrow::Cow;
use std::error::Error;
use std::sync::Once;

use bytes::BytesMut;
use postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use crate::{Column, Kind, Row, Value};

/// An index entry holds 2,704 bytes, and a key can be two ids.
const MAX_ID_BYTES: usize = 1300;
/// How much of an id its stand-in shows.
const SHOWN_BYTES: usize = 200;
const STAND_IN_MARK: &str = "…sha256:";

/// The type of a column, and of an array of its values.
pub(super) fn types(kind: Kind) -> (Type, Type) {
    match kind {
        Kind::Text => (Type::TEXT, Type::TEXT_ARRAY),
        Kind::Integer => (Type::INT8, Type::INT8_ARRAY),
        Kind::Float => (Type::FLOAT8, Type::FLOAT8_ARRAY),
    }
}

/// The id itself or, if PostgreSQL would refuse it, its start and its hash.
///
/// A refusal would stop the sink for good, over one record. An id that looks like a stand-in gets
/// one too, so two ids never share a row.
fn storable(id: &str) -> Cow<'_, str> {
    if id.len() <= MAX_ID_BYTES
        && !id.contains('\0')
        && (id.is_ascii() || !id.contains(STAND_IN_MARK))
    {
        return id.into();
    }
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        tracing::warn!("PostgreSQL cannot index an id with a NUL or over {MAX_ID_BYTES} bytes; such ids are stored as START{STAND_IN_MARK}HASH");
    });
    let start = id[..id.floor_char_boundary(SHOWN_BYTES)].replace('\0', "\u{fffd}");
    let hash = openssl::sha::sha256(id.as_bytes())
        .map(|byte| format!("{byte:02x}"))
        .concat();
    format!("{start}{STAND_IN_MARK}{hash}").into()
}

#[derive(Debug)]
pub(super) struct Cell<'a>(pub Value<'a>);

impl ToSql for Cell<'_> {
    fn to_sql(
        &self,
        sql_type: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self.0 {
            Value::Text(text) => storable(text).to_sql(sql_type, out),
            Value::Integer(number) => number.to_sql(sql_type, out),
            Value::Float(number) => number.to_sql(sql_type, out),
        }
    }

    fn accepts(sql_type: &Type) -> bool {
        matches!(*sql_type, Type::TEXT | Type::INT8 | Type::FLOAT8)
    }

    to_sql_checked!();
}

/// Rows as one array for each column, which `unnest` turns back into rows.
pub(super) struct Arrays<'a>(Vec<(Vec<Cell<'a>>, Type)>);

impl<'a> Arrays<'a> {
    pub fn new(columns: &[Column], rows: &[Row<'a>]) -> Self {
        let array = |(index, column): (usize, &Column)| {
            (
                rows.iter().map(|row| Cell(row.get(index))).collect(),
                types(column.kind).1,
            )
        };
        Self(columns.iter().enumerate().map(array).collect())
    }

    pub fn parameters(&self) -> Vec<(&(dyn ToSql + Sync), Type)> {
        self.0
            .iter()
            .map(|(cells, sql_type)| (cells as _, sql_type.clone()))
            .collect()
    }
}
