//! A pipeline file as tables of keys, with messages that name the key at fault.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::failure::{Failure, Result};

/// One table of the file, such as `[sources.payments]`.
#[derive(Clone)]
pub struct Section {
    /// As it is written between brackets; empty for the top of the file.
    pub title: String,
    pub keys: Map<String, Value>,
}

impl Section {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)
            .map_err(|cause| Failure::Usage(format!("cannot read it: {cause}")))?;
        // The parser's own report quotes the line, which may hold a password.
        let table = text.parse::<toml::Table>().map_err(|error| {
            let before =
                &text.as_bytes()[..error.span().map_or(0, |span| span.start).min(text.len())];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            Failure::Usage(format!(
                "line {line} is not valid TOML: {}",
                error.message()
            ))
        })?;
        Ok(Self {
            title: String::new(),
            keys: table
                .into_iter()
                .map(|(key, value)| (key, json(value)))
                .collect(),
        })
    }

    pub fn fault(&self, message: impl std::fmt::Display) -> Failure {
        self.blame(Failure::Usage(message.to_string()))
    }

    pub fn blame(&self, failure: Failure) -> Failure {
        if self.title.is_empty() {
            failure
        } else {
            failure.within(format_args!("[{}]", self.title))
        }
    }

    /// Refuses any key that is not `known`.
    pub fn allow(&self, known: &[impl AsRef<str>]) -> Result<()> {
        let known: Vec<_> = known.iter().map(AsRef::as_ref).collect();
        match self.keys.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(self.fault(unknown("key", key, &known))),
            None => Ok(()),
        }
    }

    /// Takes out the table under `key`, which is empty if there is none.
    pub fn section(&mut self, key: &str) -> Result<Self> {
        let title = if self.title.is_empty() {
            key.to_owned()
        } else {
            format!("{}.{key}", self.title)
        };
        match self.keys.remove(key).unwrap_or(Map::new().into()) {
            Value::Object(keys) => Ok(Self { title, keys }),
            _ => Err(self.fault(format!(
                "{key} must be a table\nhint: start it with [{title}]{}",
                if self.title.is_empty() {
                    ""
                } else {
                    ", under a name of your choice"
                }
            ))),
        }
    }

    /// Takes out the named tables under `key`, such as each `[views.NAME]`.
    pub fn sections(&mut self, key: &str) -> Result<Vec<(String, Self)>> {
        let mut parent = self.section(key)?;
        let names: Vec<_> = parent.keys.keys().cloned().collect();
        names
            .into_iter()
            .map(|name| parent.section(&name).map(|section| (name, section)))
            .collect()
    }

    /// Replaces each `${NAME}` in its text by that variable of the environment.
    pub fn expanded(mut self) -> Result<Self> {
        let outcome = self
            .keys
            .iter_mut()
            .try_for_each(|(key, value)| expand(value).map_err(|cause| format!("{key}: {cause}")));
        outcome
            .map_err(|message| self.fault(message))
            .map(|()| self)
    }

    /// Takes out the value of `key`.
    pub fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        let value = self
            .keys
            .remove(key)
            .map(serde_json::from_value)
            .transpose();
        value.map_err(|cause| self.fault(format!("{key}: {cause}")))
    }

    /// Takes out the value of `key`, which must be one of `choices`, and returns its position.
    pub fn choose(&mut self, key: &str, choices: &[&str]) -> Result<usize> {
        let Some(chosen) = self.take::<String>(key)? else {
            return Err(self.fault(
                match self
                    .keys
                    .keys()
                    .find(|other| nearest(other, &[key]).is_some())
                {
                    Some(misspelt) => unknown("key", misspelt, &[key]),
                    None => format!(
                        "{key} is missing\nhint: it is one of {}",
                        choices.join(", ")
                    ),
                },
            ));
        };
        choices
            .iter()
            .position(|choice| *choice == chosen)
            .ok_or_else(|| self.fault(unknown(key, &chosen, choices)))
    }

    /// Reads the whole table. `known` has the keys that serde cannot list for itself.
    pub fn parse<T: DeserializeOwned>(&self, known: &[&str]) -> Result<T> {
        let attempt = |keys: Map<String, Value>| {
            serde_json::from_value::<T>(keys.into()).map_err(|cause| cause.to_string())
        };
        attempt(self.keys.clone()).map_err(|cause| {
            let quoted: Vec<_> = cause.split('`').skip(1).step_by(2).collect();
            if cause.starts_with("unknown field") {
                return self.fault(unknown("key", quoted[0], &[&quoted[1..], known].concat()));
            }
            if cause.starts_with("missing field") {
                return self.fault(
                    match self
                        .keys
                        .keys()
                        .find(|key| *key != "type" && nearest(key, &quoted).is_some())
                    {
                        Some(misspelt) => unknown("key", misspelt, &quoted),
                        None => format!("{} is missing", quoted[0]),
                    },
                );
            }
            // Serde does not say whose value is wrong: it is the key without which the fault goes.
            let is_culprit = |key: &&String| {
                let mut others = self.keys.clone();
                others.remove(*key);
                attempt(others).err().as_ref() != Some(&cause)
            };
            match self
                .keys
                .keys()
                .filter(|key| *key != "type")
                .find(is_culprit)
            {
                Some(key) if !cause.starts_with('`') => self.fault(format!("{key}: {cause}")),
                _ => self.fault(cause),
            }
        })
    }
}

fn nearest<'a>(given: &str, known: &[&'a str]) -> Option<&'a str> {
    let scored = known
        .iter()
        .map(|name| (strsim::jaro_winkler(&given.to_lowercase(), name), *name));
    scored
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// The message for a `given` name that is none of the `known` ones.
pub fn unknown(what: &str, given: &str, known: &[&str]) -> String {
    match nearest(given, known) {
        Some(name) => format!("unknown {what} {given:?}\nhint: did you mean {name:?}?"),
        None => format!(
            "unknown {what} {given:?}\nhint: the choices are {}",
            known.join(", ")
        ),
    }
}

fn json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        toml::Value::Float(number) => number.to_string().into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(json).collect(),
        toml::Value::Table(table) => table
            .into_iter()
            .map(|(key, value)| (key, json(value)))
            .collect(),
    }
}

/// Variables go in after parsing, so no value of theirs can change the file's structure.
fn expand(value: &mut Value) -> std::result::Result<(), String> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(expand),
        Value::Object(table) => table.values_mut().try_for_each(expand),
        Value::String(text) => {
            let (mut done, mut rest) = (String::new(), text.as_str());
            while let Some((before, after)) = rest.split_once("${") {
                if let Some(before) = before.strip_suffix('$') {
                    done.extend([before, "${"]);
                    rest = after;
                    continue;
                }
                let name;
                (name, rest) = after
                    .split_once('}')
                    .ok_or("a ${ is never closed\nhint: write $${ for those two characters")?;
                let variable = std::env::var(name)
                    .map_err(|_| format!("the environment variable {name} is not set"))?;
                done.extend([before, &variable]);
            }
            *text = done + rest;
            Ok(())
        }
        _ => Ok(()),
    }
}
