//! Debezium's change events, read as upserts by message key.
//!
//! An event's `before` is never used: under PostgreSQL's default replica identity it is missing
//! from updates, and holds zeros in deletes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::ObjectDecoder;
use super::picker::invalid;

use crate::fields::{Value, check_key, decimal_text};
use crate::format::Decoded;
use crate::{Error, Op, Record};

type Object<'a> = BTreeMap<Cow<'a, str>, &'a RawValue>;

/// An event, or the wrapper that holds one as its `payload`.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow)]
    schema: Option<&'a RawValue>,
    #[serde(borrow)]
    payload: Option<Box<Event<'a>>>,
    op: Option<String>,
    #[serde(borrow)]
    after: Option<&'a RawValue>,
}

/// A Kafka Connect schema.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Schema {
    field: String,
    name: String,
    fields: Vec<Schema>,
    parameters: BTreeMap<String, String>,
}

/// How to read a column whose JSON means nothing without its schema.
#[derive(Clone, Copy)]
enum Encoded {
    Decimal { scale: i32 },
    DecimalWithOwnScale,
    Days,
}

/// Decodes the events of one table.
#[derive(Default)]
pub struct Debezium {
    /// The last event's schema, and the columns that it says are encoded.
    schema: String,
    encoded: Arc<[(String, Encoded)]>,
}

impl Debezium {
    /// Adds the record of one message to `out`. `value` is `None` in a tombstone.
    pub fn push(
        &mut self,
        key: Option<&str>,
        value: Option<&str>,
        rows: &mut ObjectDecoder,
        out: &mut Decoded,
    ) -> Result<(), Error> {
        let event: Option<Event<'_>> =
            value
                .map_or(Ok(None), serde_json::from_str)
                .map_err(|cause| match cause.is_data() {
                    true => not_an_event(),
                    false => invalid(cause),
                })?;
        let (schema, event) = match event {
            Some(Event {
                schema,
                payload: Some(event),
                op: None,
                ..
            }) => (schema, Some(*event)),
            // Older converters wrap a tombstone too.
            Some(Event { op: None, .. }) if value.is_some_and(|value| unwrap(value) == "null") => {
                (None, None)
            }
            event => (None, event),
        };
        let op = event.as_ref().map_or(Ok("d"), |event| {
            event.op.as_deref().ok_or_else(not_an_event)
        })?;
        match (op, event.as_ref().and_then(|event| event.after)) {
            ("r" | "c" | "u", Some(after)) => {
                let row = self.decode_columns(after.get(), schema)?;
                rows.push_as(Some(Op::Set), Some(&row_key(key)?), &row, out).map_err(|error| match schema {
                    None if error.reason().contains("not a number") => error.hint("a numeric column needs the event's schema, or the connector's decimal.handling.mode set to string"),
                    _ => error,
                })?;
            }
            ("d", _) => out.records.push(Record {
                key: Some(&row_key(key)?),
                ..Record::new(Op::Delete, "", "")
            }),
            ("t", _) => out.records.push(Record::new(Op::Truncate, "", "")),
            // A message that an application wrote to the database's log changes no row.
            ("m", _) => {}
            _ => return Err(not_an_event()),
        }
        Ok(())
    }

    /// `row` with its decimals and dates written plainly.
    fn decode_columns<'a>(
        &mut self,
        row: &'a str,
        schema: Option<&RawValue>,
    ) -> Result<Cow<'a, str>, Error> {
        let Some(schema) = schema else {
            return Ok(row.into());
        };
        if schema.get() != self.schema {
            self.encoded =
                encoded_columns(serde_json::from_str(schema.get()).map_err(|_| not_an_event())?)
                    .collect();
            self.schema = schema.get().into();
        }
        if self.encoded.is_empty() {
            return Ok(row.into());
        }
        let mut columns: Object<'_> = serde_json::from_str(row).map_err(invalid)?;
        let plain = |(name, encoded): &(String, Encoded)| {
            RawValue::from_string(encoded.decode(columns.get(name.as_str())?.get())?).ok()
        };
        let plain: Vec<_> = self.encoded.iter().map(plain).collect();
        for ((name, _), plain) in self.encoded.iter().zip(&plain) {
            columns.extend(plain.as_deref().map(|plain| (name.into(), plain)));
        }
        serde_json::to_string(&columns)
            .map(Cow::Owned)
            .map_err(invalid)
    }
}

impl Encoded {
    fn decode(self, json: &str) -> Option<String> {
        let decimal =
            |base64: &str, scale| decimal_text(&BASE64_STANDARD.decode(base64).ok()?, scale);
        match self {
            Self::Decimal { scale } => decimal(&serde_json::from_str::<String>(json).ok()?, scale),
            Self::DecimalWithOwnScale => {
                let parts: serde_json::Value = serde_json::from_str(json).ok()?;
                decimal(
                    parts["value"].as_str()?,
                    parts["scale"].as_i64()?.try_into().ok()?,
                )
            }
            Self::Days => crate::format::date_json(json.parse().ok()?),
        }
    }
}

fn encoded_columns(envelope: Schema) -> impl Iterator<Item = (String, Encoded)> {
    let after = envelope
        .fields
        .into_iter()
        .filter(|field| field.field == "after");
    after.flat_map(|after| after.fields).filter_map(|column| {
        let encoded = match column.name.as_str() {
            "org.apache.kafka.connect.data.Decimal" => Encoded::Decimal {
                scale: column.parameters.get("scale")?.parse().ok()?,
            },
            "io.debezium.data.VariableScaleDecimal" => Encoded::DecimalWithOwnScale,
            "io.debezium.time.Date" | "org.apache.kafka.connect.data.Date" => Encoded::Days,
            _ => return None,
        };
        Some((column.field, encoded))
    })
}

/// The payload of a `schema`/`payload` wrapper, or else `json` itself.
fn unwrap(json: &str) -> &str {
    match serde_json::from_str::<Object<'_>>(json) {
        Ok(object) if object.len() == 2 && object.contains_key("schema") => {
            object.get("payload").map_or(json, |payload| payload.get())
        }
        _ => json,
    }
}

/// The values of a message key's columns, the same with the wrapper and without.
fn row_key(key: Option<&str>) -> Result<String, Error> {
    let key = key
        .map(unwrap)
        .filter(|&key| key != "null")
        .ok_or_else(|| {
            Error::new("the change event has no message key")
                .hint("give the table a primary key, or set the connector's message.key.columns")
        })?;
    let key = match serde_json::from_str::<Object<'_>>(key) {
        Ok(columns) => columns
            .values()
            .map(|value| value.get())
            .collect::<Vec<_>>()
            .join(","),
        Err(_) => key.to_owned(),
    };
    check_key(Value::Text(&key))?;
    Ok(key)
}

fn not_an_event() -> Error {
    Error::new("the message is not a Debezium change event, which has \"op\" and \"after\"")
        .hint("for plain or flattened rows, set format to json")
}
