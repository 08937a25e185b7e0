//! Decimal numbers, with a point or a comma.

use crate::error::quote;
use crate::{DecimalMark, Error};

/// Reads a weight. The mark that is not `expected` is accepted unless it could group thousands.
#[inline]
pub fn parse_weight(text: &str, expected: DecimalMark) -> Result<f64, Error> {
    if expected == DecimalMark::Point
        && let Ok(number) = text.parse()
    {
        return Ok(number);
    }
    if mark(text).is_some_and(|mark| mark != expected) && could_group_thousands(text) {
        return Err(Error::new(format!("the weight {} could have a decimal mark or a thousands separator", quote(text)))
            .hint("if it is a decimal mark, say so with --decimal point or --decimal comma; otherwise save the numbers without separators"));
    }
    parse(text).ok_or_else(|| {
        Error::new(format!("the weight {} is not a number", quote(text)))
            .hint("write plain numbers such as 1234.5, choose another column with --weight or --columns, or pass --unweighted")
    })
}

/// Whether `text` is a number written in digits.
pub fn is_number(text: &str) -> bool {
    parse(text).is_some_and(f64::is_finite)
}

/// The decimal mark that `text` shows beyond doubt.
pub fn evident_mark(text: &str) -> Option<DecimalMark> {
    mark(text).filter(|_| is_number(text) && !could_group_thousands(text))
}

fn parse(text: &str) -> Option<f64> {
    text.parse()
        .or_else(|_| text.trim().replacen(',', ".", 1).parse())
        .ok()
}

fn mark(text: &str) -> Option<DecimalMark> {
    text.bytes().find_map(|byte| match byte {
        b'.' => Some(DecimalMark::Point),
        b',' => Some(DecimalMark::Comma),
        _ => None,
    })
}

fn could_group_thousands(text: &str) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let parts = text
        .trim()
        .trim_start_matches(['+', '-'])
        .split_once(['.', ',']);
    parts.is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && rest.len() == 3
            && digits(whole)
            && digits(rest)
    })
}
