//! From the fields of any format to records.

mod layout;
mod mapper;
mod names;
mod number;
mod time;

pub(crate) use layout::Layout;
pub(crate) use mapper::{Mapper, parse_op};
pub(crate) use names::{is_usual_name, same_name};
pub(crate) use number::{evident_mark, is_number};

/// One field of a record.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Value<'a> {
    /// Text, or an integer's digits. Empty if the field is missing or null.
    Text(&'a str),
}

impl Value<'_> {
    pub const MISSING: Self = Self::Text("");
}

/// The fields of one record, by position.
pub(crate) trait Row {
    /// The field at `index`, or [`Value::MISSING`] past the last one.
    fn get(&self, index: usize) -> Value<'_>;
}
