//! Turns one JSON object into a record.

use std::sync::Arc;

use super::framing::check_depth;
use super::picker::{Picker, Slots, Wanted};
use crate::error::{quote, quote_all};
use crate::fields::{Layout, Mapper, Row, check_key, op_of, unknown_ends, usual_names};
use crate::format::{Decoded, too_long};
use crate::{Column, Error, MAX_RECORD_BYTES, Op, Shape};

const MAX_REMEMBERED_LAYOUTS: usize = 64;

/// Decodes objects, each of which may have other fields than the last.
#[derive(Clone)]
pub struct ObjectDecoder {
    mapper: Arc<Mapper>,
    picker: Picker,
    /// The name of each slot. Those that the user gave come first.
    names: Vec<String>,
    given: Slots,
    /// The slots that any object has filled.
    seen: Slots,
    /// Whether any object has had a field for each end, which shows that their names are right.
    pub had_ends: bool,
    layouts: Vec<(Slots, Layout)>,
}

impl ObjectDecoder {
    pub fn new(mapper: Arc<Mapper>) -> Result<Self, Error> {
        let (options, shape) = (&mapper.options, mapper.needs.shape);
        let mut wanted = Vec::<Wanted>::new();
        let usual = Column::ROLES
            .into_iter()
            .filter(|&role| options.name_of(role).is_none())
            .flat_map(|role| usual_names(role, shape));
        let mut given = 0;
        for (name, loose) in options
            .given_names()
            .map(|name| (name, false))
            .chain(usual.map(|name| (name, true)))
        {
            if wanted.iter().all(|known| known.path != name) {
                wanted.push(Wanted {
                    path: name.into(),
                    loose,
                });
                given += usize::from(!loose);
            }
        }
        if wanted.len() >= Slots::BITS as usize {
            return Err(Error::usage("--where names too many fields").hint("use at most 30"));
        }
        let names = wanted.iter().map(|wanted| wanted.path.clone()).collect();
        Ok(Self {
            mapper,
            picker: Picker::new(wanted),
            names,
            given: (1 << given) - 1,
            seen: 0,
            had_ends: false,
            layouts: Vec::new(),
        })
    }

    /// Adds the record of the object `text` to `out`.
    #[inline]
    pub fn push(&mut self, text: &str, out: &mut Decoded) -> Result<(), Error> {
        self.push_as(None, None, text, out)
    }

    /// Like [`Self::push`], with any operation and key that come from outside the object.
    pub fn push_as(
        &mut self,
        op: Option<Op>,
        key: Option<&str>,
        text: &str,
        out: &mut Decoded,
    ) -> Result<(), Error> {
        let layout = self.pick(text)?;
        let (layout, row) = (&self.layouts[layout].1, self.picker.row(text));
        // Under a mistyped name, every keyed record would pass for one that removes its edge.
        if !self.had_ends && op_of(op, layout, &row)? != Op::Delete {
            self.check_ends()?;
        }
        self.mapper.push_as(op, key, layout, &row, out)
    }

    /// The key field of an object.
    pub fn key_of(&mut self, text: &str) -> Result<String, Error> {
        let layout = self.pick(text)?;
        let slot = self.layouts[layout]
            .1
            .index(Column::Key)
            .expect("the source is keyed");
        check_key(self.picker.row(text).get(slot)).map(String::from)
    }

    /// Picks the fields of `text`, and gives the position of their layout.
    #[inline(always)]
    pub fn pick(&mut self, text: &str) -> Result<usize, Error> {
        if text.len() > MAX_RECORD_BYTES {
            return Err(too_long());
        }
        check_depth(text.as_bytes())?;
        self.picker.pick(text)?;
        let present = self.picker.present;
        self.seen |= present;
        match self.layouts.iter().position(|(slots, _)| *slots == present) {
            Some(index) => Ok(index),
            None => {
                self.layouts.truncate(MAX_REMEMBERED_LAYOUTS - 1);
                let layout = self.layout(present)?;
                self.had_ends |= self.has_ends(&layout, present);
                self.layouts.push((present, layout));
                Ok(self.layouts.len() - 1)
            }
        }
    }

    fn layout(&self, present: Slots) -> Result<Layout, Error> {
        let name = |(slot, name): (usize, &String)| match (present | self.given) & (1 << slot) {
            0 => String::new(),
            _ => name.clone(),
        };
        let names: Vec<_> = self.names.iter().enumerate().map(name).collect();
        Layout::by_name(&names, &self.mapper.options, self.mapper.needs.shape)
    }

    fn has_ends(&self, layout: &Layout, slots: Slots) -> bool {
        let has = |end| {
            layout
                .index(end)
                .is_some_and(|slot| slots & (1 << slot) != 0)
        };
        let shape = self.mapper.needs.shape;
        (has(Column::Src) || shape == Shape::Vectors) && (has(Column::Dst) || shape == Shape::Ids)
    }

    /// Fails unless some object so far has had fields for the ends.
    pub fn check_ends(&self) -> Result<(), Error> {
        if self.had_ends {
            return Ok(());
        }
        self.check_seen(&[Column::Src, Column::Dst])?;
        let error = unknown_ends(&self.keys_met(), self.mapper.needs.shape);
        Err(error
            .or_else("a.b is the field b inside a, and each edge must be an object of its own"))
    }

    /// Fails unless some object so far has had each field that the user named for `roles`.
    pub fn check_seen(&self, roles: &[Column]) -> Result<(), Error> {
        let options = &self.mapper.options;
        roles
            .iter()
            .filter_map(|&role| {
                Some((options.name_of(role)?, role.option(self.mapper.needs.shape)))
            })
            .try_for_each(|(name, option)| self.require(name, option))
    }

    /// Fails unless some object so far has had each field that `--where` names.
    pub fn check_filters(&self) -> Result<(), Error> {
        self.mapper
            .options
            .filters
            .iter()
            .try_for_each(|filter| self.require(&filter.field, "where"))
    }

    fn require(&self, name: &str, option: &str) -> Result<(), Error> {
        if self.has_seen(name) {
            return Ok(());
        }
        Err(Error::usage(format!(
            "no record so far has the field {} for --{option}",
            quote(name)
        ))
        .hint(format!("choose among {}", quote_all(&self.keys_met()))))
    }

    /// Whether some object so far has had the field `name`.
    pub fn has_seen(&self, name: &str) -> bool {
        self.names
            .iter()
            .position(|known| known == name)
            .is_some_and(|slot| self.seen & (1 << slot) != 0)
    }

    fn keys_met(&self) -> Vec<String> {
        self.picker.keys_met().map(|(path, _)| path).collect()
    }

    /// Makes a field that some object has had for `role` count as missing, not unused, from the others.
    pub fn expect(&mut self, role: Column) {
        for name in usual_names(role, self.mapper.needs.shape) {
            if let Some(slot) = self
                .names
                .iter()
                .position(|known| known == name && self.has_seen(name))
            {
                self.given |= 1 << slot;
                self.layouts.clear();
                return;
            }
        }
    }

    /// Says how the fields met so far are read.
    pub fn describe(&self) -> String {
        let names = self.keys_met();
        let layout = Layout::by_name(&names, &self.mapper.options, self.mapper.needs.shape);
        layout.map_or_else(
            |_| format!("fields {}", quote_all(&names)),
            |layout| layout.describe(&names, names.len(), self.mapper.needs),
        )
    }
}
