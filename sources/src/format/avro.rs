//! Avro in Confluent's framing: a zero byte, a schema id, and one datum.
//!
//! A datum is rewritten as JSON, so that it goes the same way as any other object.

use std::collections::HashMap;
use std::fmt::Write;

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::{NamesRef, ResolvedSchema};
use apache_avro::types::Value;

use super::{date_json, time_json};
use crate::fields::decimal_text;
use crate::{Error, MAX_RECORD_BYTES};

/// Splits a message into its schema's id and its datum.
pub fn unframe(message: &[u8]) -> Result<(u32, &[u8]), Error> {
    match message {
        [0, a, b, c, d, datum @ ..] => Ok((u32::from_be_bytes([*a, *b, *c, *d]), datum)),
        _ => Err(Error::new("the message does not start with a zero byte and a schema id, as Avro from a schema registry does")
            .hint("check the format; JSON needs format = \"json\" and no schema_registry")),
    }
}

/// A writer's schema, after the schemas that it refers to.
pub struct WriterSchema(Vec<Schema>);

impl WriterSchema {
    pub fn parse(schema: &str, references: &[String]) -> Result<Self, Error> {
        apache_avro::util::max_allocation_bytes(MAX_RECORD_BYTES);
        let (schema, mut all) = Schema::parse_str_with_list(schema, references)
            .map_err(|cause| Error::new(format!("its schema is not valid Avro: {cause}")))?;
        all.push(schema);
        Ok(Self(all))
    }

    pub fn to_json(&self, mut datum: &[u8]) -> Result<String, Error> {
        let unfit =
            |cause| Error::new(format!("the Avro message does not fit its schema: {cause}"));
        let root = self.0.last().expect("the writer's own schema comes last");
        let resolved = ResolvedSchema::new_with_schemata(self.0.iter().collect()).map_err(unfit)?;
        let names = resolved.get_names().clone();
        let reader = GenericDatumReader::builder(root)
            .resolved_writer_schemata(resolved)
            .build()
            .map_err(unfit)?;
        let value = reader.read_value(&mut datum).map_err(unfit)?;
        if !datum.is_empty() {
            return Err(
                Error::new("the Avro message is longer than its schema allows")
                    .hint("check that schema_registry is the one that its producer uses"),
            );
        }
        let mut json = String::new();
        write_json(&value, root, &names, &mut json);
        Ok(json)
    }
}

/// Writes `value`. What no part of a record can be becomes an empty list, which is refused if read.
fn write_json(value: &Value, schema: &Schema, names: &NamesRef<'_>, json: &mut String) {
    let text = |text: &str| serde_json::to_string(text).ok();
    // Quoted, so that a weight that is not finite is refused for that, and only if it is read.
    let float = |digits: String, finite: bool| if finite { Some(digits) } else { text(&digits) };
    let scalar = match (value, schema) {
        (_, Schema::Ref { name }) if names.contains_key(name) => {
            return write_json(value, names[name], names, json);
        }
        (Value::Union(index, inner), Schema::Union(union)) => {
            return write_json(inner, &union.variants()[*index as usize], names, json);
        }
        (Value::Record(values), Schema::Record(record)) => {
            let fields = values
                .iter()
                .zip(&record.fields)
                .map(|((name, value), field)| (name, value, &field.schema));
            return write_object(fields, names, json);
        }
        (Value::Map(values), Schema::Map(map)) => {
            return write_map(values, &map.types, names, json);
        }
        (Value::Array(items), Schema::Array(array)) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                write_json(item, &array.items, names, json);
            }
            return json.push(']');
        }
        (Value::Null, _) => Some("null".into()),
        (Value::Boolean(flag), _) => Some(flag.to_string()),
        (Value::Int(number), _) => Some(number.to_string()),
        (Value::Long(number), _) => Some(number.to_string()),
        (Value::Float(number), _) => float(format!("{number:?}"), number.is_finite()),
        (Value::Double(number), _) => float(format!("{number:?}"), number.is_finite()),
        (Value::String(string) | Value::Enum(_, string), _) => text(string),
        (Value::Uuid(uuid), _) => text(&uuid.to_string()),
        (Value::Decimal(decimal), Schema::Decimal(kind)) => Vec::try_from(decimal)
            .ok()
            .and_then(|bytes| decimal_text(&bytes, kind.scale.try_into().ok()?)),
        (Value::Date(days), _) => date_json((*days).into()),
        (Value::TimestampMillis(time) | Value::LocalTimestampMillis(time), _) => {
            time_json(time.saturating_mul(1000))
        }
        (Value::TimestampMicros(time) | Value::LocalTimestampMicros(time), _) => time_json(*time),
        (Value::TimestampNanos(time) | Value::LocalTimestampNanos(time), _) => {
            time_json(time / 1000)
        }
        _ => None,
    };
    json.push_str(scalar.as_deref().unwrap_or("[]"));
}

fn write_map(
    values: &HashMap<String, Value>,
    schema: &Schema,
    names: &NamesRef<'_>,
    json: &mut String,
) {
    write_object(
        values.iter().map(|(name, value)| (name, value, schema)),
        names,
        json,
    );
}

fn write_object<'a>(
    fields: impl Iterator<Item = (&'a String, &'a Value, &'a Schema)>,
    names: &NamesRef<'_>,
    json: &mut String,
) {
    json.push('{');
    for (index, (name, value, schema)) in fields.enumerate() {
        let comma = if index == 0 { "" } else { "," };
        write!(json, "{comma}{}:", serde_json::Value::from(name.as_str()))
            .expect("writing to a string cannot fail");
        write_json(value, schema, names, json);
    }
    json.push('}');
}
