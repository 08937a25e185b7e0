//! The one error type of this crate.

use std::fmt;

/// A source that cannot be read, or one bad record: where, why, and what to do about it.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    place: Option<String>,
    cause: String,
    hint: Option<String>,
    kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Failure,
    Usage,
    Transient,
}

impl Error {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            place: None,
            cause: cause.to_string(),
            hint: None,
            kind: Kind::Failure,
        }))
    }

    pub(crate) fn usage(cause: impl fmt::Display) -> Self {
        let mut error = Self::new(cause);
        error.0.kind = Kind::Usage;
        error
    }

    pub(crate) fn transient(cause: impl fmt::Display) -> Self {
        let mut error = Self::new(cause);
        error.0.kind = Kind::Transient;
        error
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Adds another remedy to the hint.
    pub(crate) fn or_else(self, remedy: &str) -> Self {
        let hints: Vec<_> = self.0.hint.as_deref().into_iter().chain([remedy]).collect();
        let hint = hints.join("; ");
        self.hint(hint)
    }

    /// Says where it happened, unless a more exact place is known already.
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.place.get_or_insert_with(|| place.to_string());
        self
    }

    /// Whether the remedy is a different option rather than different data.
    pub fn is_usage(&self) -> bool {
        self.0.kind == Kind::Usage
    }

    /// Whether trying again later may work, as when a broker is down.
    pub fn is_transient(&self) -> bool {
        self.0.kind == Kind::Transient
    }

    /// The cause and hint on one line, without the place.
    pub(crate) fn reason(&self) -> String {
        match &self.0.hint {
            Some(hint) => format!("{}; {hint}", self.0.cause),
            None => self.0.cause.clone(),
        }
    }

    pub(crate) fn place(&self) -> &str {
        self.0.place.as_deref().unwrap_or_default()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.0.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.0.cause)?;
        match &self.0.hint {
            Some(hint) => write!(f, "\n  hint: {hint}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// The user's text for a message: quoted, short, and with control characters escaped.
pub(crate) fn quote(text: &str) -> String {
    const SHOWN: usize = 80;
    match text.char_indices().nth(SHOWN) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// Several names for a message, each as [`quote`] gives it.
pub(crate) fn quote_all(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 40;
    let mut shown: Vec<_> = names
        .iter()
        .take(SHOWN)
        .map(|name| quote(name.as_ref()))
        .collect();
    if names.len() > SHOWN {
        shown.push(format!("and {} more", names.len() - SHOWN));
    }
    shown.join(", ")
}
