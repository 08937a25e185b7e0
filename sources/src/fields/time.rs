//! Event times, as microseconds since 1970.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use jiff::fmt::{strtime, temporal::Pieces};
use jiff::tz::Offset;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil};

use crate::error::quote;
use crate::{Error, ReadOptions};

/// Each unit's name, its nanoseconds, and the count below which a bare number is taken to be in it.
/// Each limit is the year 5138, and the next unit starts in 1973.
const UNITS: [(&str, i128, i128); 4] = [
    ("s", 1_000_000_000, 10_i128.pow(11)),
    ("ms", 1_000_000, 10_i128.pow(14)),
    ("us", 1_000, 10_i128.pow(17)),
    ("ns", 1, i128::MAX),
];

pub const MICROS_A_DAY: i64 = 86_400_000_000;

enum Spelling {
    Usual,
    Unit { nanos: i128 },
    Pattern(String),
}

/// Reads times and refuses those too far ahead.
pub struct TimeReader {
    spelling: Spelling,
    max_future: i64,
    /// The latest time allowed when the clock was last read; it spares a clock reading a record.
    allowed: AtomicI64,
}

impl TimeReader {
    pub fn new(options: &ReadOptions) -> Result<Self, Error> {
        let spelling = match options.time_format.as_deref() {
            None => Spelling::Usual,
            Some(pattern) if pattern.contains('%') => Spelling::Pattern(pattern.into()),
            Some(name) => match UNITS.iter().find(|unit| unit.0 == name) {
                Some(&(_, nanos, _)) => Spelling::Unit { nanos },
                None => {
                    return Err(Error::usage(format!(
                        "--time-format {} is neither a unit nor a pattern",
                        quote(name)
                    ))
                    .hint("use s, ms, us, ns, or a pattern such as \"%d/%m/%Y %H:%M\""));
                }
            },
        };
        let text = options.max_future.as_deref().unwrap_or("1d");
        let max_future: SignedDuration = text
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
            .map_err(|_| {
                Error::usage(format!("--max-future {} is not a duration", quote(text)))
                    .hint("write it like 90s, 12h or 30d")
            })?;
        Ok(Self {
            spelling,
            max_future: max_future.as_micros() as i64,
            allowed: AtomicI64::new(i64::MIN),
        })
    }

    pub fn parse(&self, text: &str) -> Result<i64, Error> {
        let text = text.trim();
        let micros = match &self.spelling {
            Spelling::Usual if is_compact_date(text) => {
                return Err(Error::new(format!(
                    "the time {} could be a date or Unix seconds",
                    quote(text)
                ))
                .hint("pass --time-format %Y%m%d or --time-format s"));
            }
            Spelling::Usual => count(text, None).or_else(|| calendar(text)),
            Spelling::Unit { nanos } => count(text, Some(*nanos)),
            Spelling::Pattern(pattern) => patterned(text, pattern),
        };
        let micros = micros.ok_or_else(|| {
            Error::new(format!("cannot read {} as a time", quote(text))).hint(match self.spelling {
                Spelling::Usual => "Unix times, RFC 3339 and YYYY-MM-DD[ HH:MM:SS] are read as they are; describe anything else with --time-format, such as \"%d/%m/%Y %H:%M\"",
                _ => "it does not fit --time-format",
            })
        })?;
        self.check(micros)
    }

    /// Passes a time on, unless it is too far ahead.
    pub fn check(&self, micros: i64) -> Result<i64, Error> {
        if micros > self.allowed.load(Relaxed) {
            let allowed = Timestamp::now()
                .as_microsecond()
                .saturating_add(self.max_future);
            self.allowed.store(allowed, Relaxed);
            if micros > allowed {
                let shown = Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX);
                return Err(Error::new(format!("the time {shown} is in the future, and would push other edges out of the window"))
                    .hint("correct it, give its unit with --time-format, or raise --max-future"));
            }
        }
        Ok(micros)
    }
}

fn is_compact_date(text: &str) -> bool {
    text.len() == 8
        && (text.starts_with("19") || text.starts_with("20"))
        && text.parse::<u32>().is_ok()
        && text.parse::<civil::Date>().is_ok()
}

/// A count of some unit since 1970. The whole part is read exactly, which a float would not do.
fn count(text: &str, unit: Option<i128>) -> Option<i64> {
    let (whole, fraction) = match text.parse::<i64>() {
        Ok(whole) => (whole, 0.0),
        Err(_) => {
            let number = text
                .parse::<f64>()
                .or_else(|_| text.replacen(',', ".", 1).parse());
            let number = number
                .ok()
                .filter(|number| number.abs() < i64::MAX as f64)?;
            (number as i64, number.fract())
        }
    };
    let whole = i128::from(whole);
    let nanos = unit.or_else(|| {
        UNITS
            .iter()
            .find(|unit| whole.abs() < unit.2)
            .map(|unit| unit.1)
    })?;
    let micros = match nanos {
        1 => whole / 1000,
        _ => whole * (nanos as i64 / 1000) as i128,
    };
    i64::try_from(micros)
        .ok()?
        .checked_add((fraction * nanos as f64 / 1000.0).round() as i64)
}

/// RFC 3339, or a date with an optional time, in UTC unless it has an offset.
pub fn calendar(text: &str) -> Option<i64> {
    let pieces = Pieces::parse(text.strip_suffix(" UTC").unwrap_or(text)).ok()?;
    let moment = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    at_offset(moment, pieces.to_numeric_offset())
}

fn patterned(text: &str, pattern: &str) -> Option<i64> {
    let parts = strtime::parse(pattern, text).ok()?;
    match parts.timestamp() {
        Some(timestamp) => Some(timestamp.as_microsecond()),
        None => at_offset(parts.to_datetime().ok()?, parts.offset()),
    }
}

fn at_offset(moment: civil::DateTime, offset: Option<Offset>) -> Option<i64> {
    Some(
        offset
            .unwrap_or(Offset::UTC)
            .to_timestamp(moment)
            .ok()?
            .as_microsecond(),
    )
}
