//! Text that must stay out of logs.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A setting that may hold a password. `Debug` hides it; serialising does not.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Scalar")]
pub struct Secret(String);

/// Client options are text, but people write `"linger.ms" = 5`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text, a whole number, true or false")]
enum Scalar {
    Text(String),
    Integer(i64),
    Boolean(bool),
}

impl Secret {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<Scalar> for Secret {
    fn from(scalar: Scalar) -> Self {
        Self(match scalar {
            Scalar::Text(text) => text,
            Scalar::Integer(number) => number.to_string(),
            Scalar::Boolean(flag) => flag.to_string(),
        })
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}
