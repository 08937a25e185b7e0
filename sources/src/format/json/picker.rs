//! Picks the wanted fields out of a JSON object.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::flat::{Flat, Scalar};
use crate::Error;
use crate::error::quote;
use crate::fields::{Row, Value, same_name};

/// A set of slots, one bit each.
pub type Slots = u64;
/// Bounds the memory and search that objects with ever new keys can cause.
const MAX_REMEMBERED_KEYS: usize = 256;

/// A field that may be wanted.
#[derive(Clone)]
pub struct Wanted {
    /// Its name, with dots between the levels.
    pub path: String,
    /// Whether it also matches in other spellings.
    pub loose: bool,
}

#[derive(Clone, Copy)]
enum Cell {
    /// A range of the object's own text.
    Text(usize, usize),
    /// A range of `Picker::unescaped`.
    Unescaped(usize, usize),
    /// A range of the object's own text that is a list.
    List(usize, usize),
    Other(Value<'static>),
}

#[derive(Clone)]
struct Key {
    /// The position in `Picker::parents` of the object that holds it.
    parent: usize,
    name: String,
    /// The name as JSON.
    quoted: Box<[u8]>,
    target: Target,
}

#[derive(Clone, Copy)]
struct Target {
    slot: Option<usize>,
    /// Its own position in `Picker::parents`, if wanted fields lie inside it.
    inner: Option<usize>,
}

/// Puts each wanted field of an object into its slot.
#[derive(Clone)]
pub struct Picker {
    wanted: Vec<Wanted>,
    /// The paths that lead to wanted fields: the empty one, and others that end in a dot.
    parents: Vec<String>,
    /// The keys met so far. Objects tend to repeat their order, so a search starts at `next_key`.
    keys: Vec<Key>,
    next_key: usize,
    cells: Vec<Cell>,
    unescaped: String,
    /// The slots that the last object filled.
    pub present: Slots,
}

impl Picker {
    pub fn new(wanted: Vec<Wanted>) -> Self {
        let mut parents = vec![String::new()];
        for Wanted { path, .. } in &wanted {
            parents.extend(
                path.match_indices('.')
                    .map(|(dot, _)| path[..=dot].to_owned()),
            );
        }
        let cells = vec![Cell::Other(Value::MISSING); wanted.len()];
        Self {
            wanted,
            parents,
            keys: Vec::new(),
            next_key: 0,
            cells,
            unescaped: String::new(),
            present: 0,
        }
    }

    /// Fills the slots from `text`, which is one object.
    #[inline]
    pub fn pick(&mut self, text: &str) -> Result<(), Error> {
        if self.pick_flat(text) == Some(text.len()) {
            return Ok(());
        }
        self.clear();
        self.pick_inside(0, text, text)
    }

    /// Fills the slots from the object that `text` starts with and gives its length, if it is flat
    /// and its keys have been met before.
    #[inline(always)]
    fn pick_flat(&mut self, text: &str) -> Option<usize> {
        self.clear();
        let mut object = Flat::open(text)?;
        loop {
            let mut is_next = |key: &Key| key.parent == 0 && object.pass_key(&key.quoted);
            if !self.keys.get(self.next_key).is_some_and(&mut is_next) {
                self.next_key = self.keys.iter().position(is_next)?;
            }
            let slot = self.keys[self.next_key].target.slot;
            self.next_key += 1;
            let value = object.value()?;
            if let Some(slot) = slot {
                if self.present & (1 << slot) != 0 {
                    return None;
                }
                self.present |= 1 << slot;
                self.cells[slot] = match value {
                    Scalar::Text(start, end) => Cell::Text(start, end),
                    Scalar::Float(start, end) => {
                        Cell::Other(Value::Number(text[start..end].parse().ok()?))
                    }
                    Scalar::Null => Cell::Other(Value::MISSING),
                };
            }
            if object.closes()? {
                return Some(object.at);
            }
        }
    }

    fn clear(&mut self) {
        (self.present, self.next_key) = (0, 0);
        self.unescaped.clear();
    }

    /// The slots of the last object, whose text is `text`.
    pub fn row<'a>(&'a self, text: &'a str) -> impl Row + 'a {
        Picked { picker: self, text }
    }

    /// The paths of the keys met so far that hold no wanted field inside, each with its slot.
    pub fn keys_met(&self) -> impl Iterator<Item = (String, Option<usize>)> {
        let leaves = self
            .keys
            .iter()
            .filter(|key| key.target.inner.is_none() || key.target.slot.is_some());
        leaves.map(|key| {
            (
                format!("{}{}", self.parents[key.parent], key.name),
                key.target.slot,
            )
        })
    }

    fn pick_inside(&mut self, parent: usize, object: &str, whole: &str) -> Result<(), Error> {
        let mut parser = serde_json::Deserializer::from_str(object);
        let picked = parser
            .deserialize_map(Entries {
                picker: self,
                parent,
                whole,
            })
            .map_err(invalid)?;
        picked.and_then(|()| parser.end().map_err(invalid))
    }

    #[inline(always)]
    fn target(&mut self, parent: usize, name: &str) -> Target {
        let is_it = |key: &Key| key.parent == parent && key.name == name;
        let found = match self.keys.get(self.next_key) {
            Some(expected) if is_it(expected) => Some(self.next_key),
            _ => self.keys.iter().position(is_it),
        };
        match found {
            Some(index) => {
                self.next_key = index + 1;
                self.keys[index].target
            }
            None => self.learn(parent, name),
        }
    }

    #[cold]
    fn learn(&mut self, parent: usize, name: &str) -> Target {
        let path = format!("{}{name}", self.parents[parent]);
        let exact = self.wanted.iter().position(|wanted| wanted.path == path);
        let loose = || {
            self.wanted
                .iter()
                .position(|wanted| wanted.loose && same_name(&wanted.path, &path))
        };
        let inner = self
            .parents
            .iter()
            .position(|parent| parent.strip_suffix('.') == Some(&path));
        let target = Target {
            slot: exact.or_else(loose),
            inner,
        };
        if self.keys.len() < MAX_REMEMBERED_KEYS && name.len() <= crate::MAX_ID_BYTES {
            self.keys.push(Key {
                parent,
                name: name.into(),
                quoted: serde_json::Value::from(name)
                    .to_string()
                    .into_bytes()
                    .into(),
                target,
            });
        }
        target
    }

    /// Stores a valid JSON value, which is a part of `whole`.
    fn store(&mut self, slot: usize, json: &str, whole: &str) -> Result<(), Error> {
        if self.present & (1 << slot) != 0 {
            return Err(Error::new(format!(
                "the object has more than one field called {}",
                quote(&self.wanted[slot].path)
            )));
        }
        let start = json.as_ptr().addr() - whole.as_ptr().addr();
        self.present |= 1 << slot;
        self.cells[slot] = match json.as_bytes()[0] {
            b'"' if json.contains('\\') => {
                let start = self.unescaped.len();
                self.unescaped += &serde_json::from_str::<String>(json).map_err(invalid)?;
                Cell::Unescaped(start, self.unescaped.len())
            }
            b'"' => Cell::Text(start + 1, start + json.len() - 1),
            b'n' => Cell::Other(Value::MISSING),
            b'[' => Cell::List(start, start + json.len()),
            b'{' => Cell::Other(Value::Unfit("an object")),
            b'-' | b'0'..=b'9' if json.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => {
                Cell::Other(Value::Number(json.parse().unwrap_or(f64::NAN)))
            }
            _ => Cell::Text(start, start + json.len()),
        };
        Ok(())
    }
}

/// The error for text that is not one JSON object.
pub fn invalid(cause: serde_json::Error) -> Error {
    let hint = "each record is one JSON object, such as {\"src\": \"a\", \"dst\": \"b\"}";
    if cause.is_data() {
        return Error::new("the record is not a JSON object").hint(hint);
    }
    let cause = cause.to_string().replace(" at line 1 column", " at column");
    Error::new(format!("the record is not valid JSON: {cause}")).hint(hint)
}

struct Picked<'a> {
    picker: &'a Picker,
    text: &'a str,
}

impl Row for Picked<'_> {
    #[inline(always)]
    fn get(&self, slot: usize) -> Value<'_> {
        match self.picker.cells[slot] {
            _ if self.picker.present & (1 << slot) == 0 => Value::MISSING,
            Cell::Text(start, end) => Value::Text(&self.text[start..end]),
            Cell::Unescaped(start, end) => Value::Text(&self.picker.unescaped[start..end]),
            Cell::List(start, end) => Value::List(&self.text[start..end]),
            Cell::Other(value) => value,
        }
    }
}

struct Entries<'a> {
    picker: &'a mut Picker,
    parent: usize,
    whole: &'a str,
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = Result<(), Error>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut result = Ok(());
        while let Some(Name(name)) = entries.next_key()? {
            let Target { slot, inner } = self.picker.target(self.parent, &name);
            if slot.is_none() && inner.is_none() {
                entries.next_value::<IgnoredAny>()?;
                continue;
            }
            let json = entries.next_value::<&RawValue>()?.get();
            if let Some(slot) = slot {
                result = result.and_then(|()| self.picker.store(slot, json, self.whole));
            }
            if let Some(inner) = inner.filter(|_| json.starts_with('{')) {
                result = result.and_then(|()| self.picker.pick_inside(inner, json, self.whole));
            }
        }
        Ok(result)
    }
}
