//! Turns one Kafka message into records.

use std::borrow::Cow;
use std::sync::Arc;

use super::KafkaConfig;
use super::registry::{Fault, Registry};
use crate::fields::{Mapper, Value, check_key};
use crate::format::delimited::Delimited;
use crate::format::json::ObjectDecoder;
use crate::format::json::debezium::Debezium;
use crate::format::{Decoded, TextFormat};
use crate::{Column, Error, Format, Needs, Op, Record};

/// The value of `key` that stands for the message's own key.
const MESSAGE_KEY: &str = "$key";

#[derive(Clone, Copy, PartialEq, Eq)]
enum KeyIn {
    Nothing,
    Field,
    Message,
}

enum Body {
    Rows(Box<Delimited>),
    Object(ObjectDecoder),
    Event(ObjectDecoder, Debezium),
}

/// Decodes the messages of one topic.
pub struct MessageDecoder {
    body: Body,
    key_in: KeyIn,
    /// Present if the messages are Avro.
    pub registry: Option<Registry>,
}

impl MessageDecoder {
    /// `proven` says that these options have given good records before.
    pub fn new(config: &KafkaConfig, needs: Needs, proven: bool) -> Result<Self, Error> {
        let mut options = config.read.clone();
        let key_in = match options.key.take_if(|key| key == MESSAGE_KEY) {
            Some(_) => KeyIn::Message,
            None if options.key.is_some() || options.columns.contains(&Column::Key) => KeyIn::Field,
            None => KeyIn::Nothing,
        };
        let registry = config
            .schema_registry
            .as_ref()
            .map(|address| Registry::new(address, config.schema_registry_auth.as_ref()))
            .transpose()?;
        let implied = match (&registry, options.columns.is_empty()) {
            (Some(_), _) => Format::Avro,
            (None, true) => Format::Json,
            (None, false) => Format::Csv,
        };
        let refuse = |cause, hint| Err(Error::usage(cause).hint(hint));
        if options.encoding.is_some() {
            return refuse("Kafka messages are read as UTF-8", "leave encoding out");
        }
        let mut mapper = Mapper::new(&options, needs)?;
        mapper.requires_ids = true;
        let mapper = Arc::new(mapper);
        let objects = || {
            let mut objects = ObjectDecoder::new(mapper.clone())?;
            // Resuming must not change what a record with an omitted end means.
            objects.had_ends = proven;
            Ok::<_, Error>(objects)
        };
        let body = match (options.format.unwrap_or(implied), &registry) {
            (Format::Parquet, _) => {
                return refuse(
                    "Parquet is not a format of messages",
                    "use json, csv, debezium or avro",
                );
            }
            (Format::Avro, None) => {
                return refuse("Avro messages need their schemas", "set schema_registry");
            }
            (Format::Csv | Format::Json, Some(_)) => {
                return refuse(
                    "schema_registry is for Avro",
                    "set format to avro or debezium, or leave schema_registry out",
                );
            }
            (Format::Csv, _) if key_in == KeyIn::Message => {
                return refuse(
                    "CSV messages cannot take their key from the message key",
                    "list key in columns",
                );
            }
            (Format::Debezium, _) if key_in == KeyIn::Field || options.op.is_some() => {
                return refuse(
                    "Debezium events bring their own key and operation",
                    "leave key and op out",
                );
            }
            (Format::Csv, _) => Body::Rows(Box::new(Delimited::of_messages(mapper.clone())?)),
            (Format::Debezium, _) => Body::Event(objects()?, Debezium::default()),
            (Format::Json | Format::Avro, _) => Body::Object(objects()?),
        };
        Ok(Self {
            body,
            key_in,
            registry,
        })
    }

    /// Adds a message's records to `out`. Its bad rows, if it is CSV, go to `out.rejected`.
    pub fn push(
        &mut self,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        out: &mut Decoded,
    ) -> Result<(), Fault> {
        let needs_key = value.is_none()
            || self.key_in == KeyIn::Message
            || matches!(self.body, Body::Event(..));
        let key = key
            .filter(|_| needs_key)
            .map(|key| self.text_of_key(key))
            .transpose()?;
        let value = value.map(|value| self.text_of_value(value)).transpose()?;
        let (key, value) = (key.as_deref(), value.as_deref());
        match (&mut self.body, value) {
            (Body::Event(rows, events), _) => events.push(key, value, rows, out)?,
            (_, None) => self.push_tombstone(key, out)?,
            (Body::Rows(_), Some(value)) if value.starts_with("{\"") => {
                return Err(Error::new("the message is JSON, not CSV")
                    .hint("set format to json")
                    .into());
            }
            (Body::Rows(rows), Some(value)) => rows.decode(value.as_bytes(), out),
            (Body::Object(objects), Some(value)) if self.key_in == KeyIn::Message => {
                objects.push_as(None, Some(&plain_key(key)?), value, out)?
            }
            (Body::Object(objects), Some(value)) => {
                objects.push(value, out).map_err(|error| match value {
                    _ if !value.trim_start().starts_with('{') => {
                        error.or_else("for delimited text, set format to csv")
                    }
                    _ if value.contains("\"after\"") => {
                        error.or_else("for change events, set format to debezium")
                    }
                    _ => error,
                })?
            }
        }
        Ok(())
    }

    fn push_tombstone(&mut self, key: Option<&str>, out: &mut Decoded) -> Result<(), Error> {
        let key = match (self.key_in, &mut self.body, key) {
            (KeyIn::Nothing, ..) => {
                return Err(Error::new("the message has no value")
                    .hint("a tombstone deletes an edge only in a source with a key"));
            }
            (KeyIn::Field, Body::Object(objects), Some(key)) if key.starts_with('{') => {
                objects.key_of(key)?
            }
            _ => plain_key(key)?,
        };
        out.records.push(Record {
            key: Some(&key),
            ..Record::new(Op::Delete, "", "")
        });
        Ok(())
    }

    fn text_of_value<'a>(&mut self, value: &'a [u8]) -> Result<Cow<'a, str>, Fault> {
        match &mut self.registry {
            Some(registry) => Ok(registry.json_of(value)?.into()),
            None if value.starts_with(&[0]) => Err(Error::new(
                "the message starts with a zero byte, as Avro does",
            )
            .hint("set format to avro, and give schema_registry")
            .into()),
            None => Ok(utf8(value)?.into()),
        }
    }

    /// A topic of Avro values may have plain text for keys.
    fn text_of_key<'a>(&mut self, key: &'a [u8]) -> Result<Cow<'a, str>, Fault> {
        if key.starts_with(&[0]) && self.registry.is_some() {
            self.text_of_value(key)
        } else {
            Ok(utf8(key)?.into())
        }
    }

    /// Fails if the user named a field that no message so far has had, which is likely a typing error.
    pub fn check_fields(&self) -> Result<(), Error> {
        let (Body::Object(objects) | Body::Event(objects, _)) = &self.body else {
            return Ok(());
        };
        objects.check_seen(&[Column::Src, Column::Dst, Column::Weight, Column::Time])?;
        objects.check_filters()
    }
}

fn utf8(bytes: &[u8]) -> Result<&str, Error> {
    let text = str::from_utf8(bytes).map_err(|_| {
        Error::new("the message is not UTF-8 text").hint("check the source's format")
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

/// A message key as text, without the quotes of a JSON string.
fn plain_key(key: Option<&str>) -> Result<String, Error> {
    let key = key.unwrap_or_default();
    let key = serde_json::from_str(key).unwrap_or_else(|_| key.to_owned());
    check_key(Value::Text(&key))?;
    Ok(key)
}
