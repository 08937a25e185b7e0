//! Text ids, their order and their fixed hash.

use std::cmp::Ordering;
use std::fmt;

use compact_str::{CompactString, ToCompactString};
use serde::{Deserialize, Serialize};

use crate::operators::prefetch;

/// The text of a node, label or cluster id.
///
/// Plain non-negative integers come first, by value, then all other names by bytes.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Name(CompactString);

impl Name {
    /// The text, exactly as given.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Starts loading the text, which a long name keeps apart.
    #[inline]
    pub fn prefetch(&self) {
        let text = self.0.as_bytes();
        prefetch(text, 0);
        prefetch(text, text.len().saturating_sub(1));
    }

    /// A hash that is the same in every build and on every machine, for breaking ties.
    #[inline]
    pub fn fingerprint(&self) -> u64 {
        Self::fingerprint_of(&self.0)
    }

    /// The fingerprint that a name with this text has.
    #[inline]
    pub fn fingerprint_of(text: &str) -> u64 {
        xxhash_rust::xxh3::xxh3_64(text.as_bytes())
    }

    /// Orders names in one word: plain integers below 2^63 by value, then the rest by fingerprint.
    pub fn rank(&self) -> u64 {
        let value = (self.magnitude() <= 19).then(|| self.0.parse::<i64>().ok());
        value
            .flatten()
            .map_or_else(|| self.fingerprint() | 1 << 63, i64::cast_unsigned)
    }

    /// The number of digits of a plain integer; other names rank after every integer.
    fn magnitude(&self) -> usize {
        match self.0.as_bytes() {
            [b'0'] => 1,
            [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => 1 + rest.len(),
            _ => usize::MAX,
        }
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_magnitude = self.magnitude().cmp(&other.magnitude());
        // Names mostly differ early, where a loop beats a call to `memcmp`.
        by_magnitude.then_with(|| self.0.bytes().cmp(other.0.bytes()))
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<&str> for Name {
    #[inline]
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<u32> for Name {
    fn from(number: u32) -> Self {
        Self(number.to_compact_string())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::Name;

    #[test]
    fn integers_come_first_by_value() {
        let ordered = ["0", "7", "10", "1234567890123456789012", "-1", "007", "a"].map(Name::from);
        assert!(ordered.is_sorted_by(|a, b| a < b));
    }
}
