//! Counts, lengths of time and sizes in a pipeline file.

use std::num::NonZero;
use std::time::Duration;

use serde_json::Value;

use super::document::Section;
use crate::failure::Result;

const LONGEST_INTERVAL: Duration = Duration::from_secs(365 * 24 * 3600);

/// A number may be text, so that it can come from a variable.
fn whole_number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

pub fn count(section: &Section, key: &str) -> Result<Option<NonZero<usize>>> {
    let parse = |value: &Value| {
        let count = whole_number(value).and_then(|count| NonZero::new(count as usize));
        count.ok_or_else(|| {
            section.fault(format!(
                "{key} is {value}, but must be a whole number from 1 up"
            ))
        })
    };
    section.keys.get(key).map(parse).transpose()
}

pub fn duration(section: &Section, key: &str) -> Result<Option<Duration>> {
    let parse = |value: Value| {
        let duration = value
            .as_str()
            .and_then(|text| humantime::parse_duration(text).ok());
        let duration = duration.filter(|duration| *duration <= LONGEST_INTERVAL);
        duration.ok_or_else(|| section.fault(format!("{key} is {value}, but must be a length of time such as \"100ms\" or \"5m\", up to a year")))
    };
    section.keys.get(key).cloned().map(parse).transpose()
}

pub fn size(section: &Section, key: &str) -> Result<Option<u64>> {
    let with_unit = |text: &str| {
        let mut units = [("kB", 1e3), ("MB", 1e6), ("GB", 1e9), ("TB", 1e12)].into_iter();
        units.find_map(|(unit, bytes)| {
            Some(
                text.strip_suffix(unit)?
                    .trim()
                    .parse::<f64>()
                    .ok()
                    .filter(|count| *count >= 0.0)?
                    * bytes,
            )
        })
    };
    let parse = |value: Value| {
        let bytes = whole_number(&value).or_else(|| Some(with_unit(value.as_str()?)? as u64));
        bytes.ok_or_else(|| {
            section.fault(format!(
                "{key} is {value}, but must be a size in kB, MB, GB or TB, such as \"10GB\""
            ))
        })
    };
    section.keys.get(key).cloned().map(parse).transpose()
}
