//! From the fields of any format to records.

mod layout;
mod mapper;
mod names;
mod number;
mod time;
mod vector;

pub(crate) use layout::{Layout, unknown_ends};
pub(crate) use mapper::{Mapper, check_key, op_of, parse_op};
pub(crate) use names::{is_usual_name, same_name, usual_names};
pub(crate) use number::{evident_mark, is_number};

pub(crate) use time::{MICROS_A_DAY, calendar};
pub(crate) use vector::{Content, Numbers, sparse_pair};

/// One field of a record.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Value<'a> {
    /// Text, or an integer's digits. Empty if the field is missing or null.
    Text(&'a str),
    /// A number that need not be whole, and so cannot be an id.
    Number(f64),
    /// A typed time, in microseconds since 1970.
    Time(i64),
    /// The text of a JSON list.
    List(&'a str),
    /// A typed list of numbers.
    Numbers(&'a [f32]),
    /// Something that no part of a record can be, such as "a list".
    Unfit(&'static str),
}

impl Value<'_> {
    pub const MISSING: Self = Self::Text("");
}

/// The fields of one record, by position.
pub(crate) trait Row {
    /// The field at `index`, or [`Value::MISSING`] past the last one.
    fn get(&self, index: usize) -> Value<'_>;
}

/// The digits of a decimal stored as a big-endian integer, as in Parquet, Avro and Kafka Connect.
pub(crate) fn decimal_text(unscaled: &[u8], scale: i32) -> Option<String> {
    let negative = *unscaled.first()? >= 0x80;
    let push = |sum: i128, &byte: &u8| Some(sum.checked_mul(256)? + i128::from(byte));
    let unscaled = unscaled.iter().try_fold(-i128::from(negative), push)?;
    Some(match scale {
        0 => unscaled.to_string(),
        _ => format!("{unscaled}e{}", -i64::from(scale)),
    })
}
