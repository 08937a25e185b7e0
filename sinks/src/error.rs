//! What went wrong, and whether trying again can help.

use std::{fmt, io};

/// The result of writing rows.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to write rows. Its message names the cause and never holds a password.
#[derive(Debug)]
pub struct Error {
    class: Class,
    message: String,
    hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    Usage,
    BrokenPipe,
    Transient,
    Fatal,
}

impl Error {
    fn new(class: Class, message: String) -> Self {
        Self {
            class,
            message,
            hint: None,
        }
    }

    pub(crate) fn usage(message: String) -> Self {
        Self::new(Class::Usage, message)
    }

    pub(crate) fn transient(message: String) -> Self {
        Self::new(Class::Transient, message)
    }

    pub(crate) fn fatal(message: String) -> Self {
        Self::new(Class::Fatal, message)
    }

    /// A failure to write to `target`, which is already quoted.
    pub(crate) fn io(target: &str, cause: &io::Error) -> Self {
        let class = match cause.kind() {
            io::ErrorKind::BrokenPipe => Class::BrokenPipe,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Class::Transient,
            _ => Class::Fatal,
        };
        Self::new(class, format!("cannot write {target}: {cause}"))
    }

    pub(crate) fn into_usage(self) -> Self {
        Self {
            class: Class::Usage,
            ..self
        }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    /// Whether the options or the configuration are wrong.
    pub fn is_usage(&self) -> bool {
        self.class == Class::Usage
    }

    /// Whether the reader of a pipe has gone away, as `head` does.
    pub fn is_broken_pipe(&self) -> bool {
        self.class == Class::BrokenPipe
    }

    /// Whether the cause may pass, so that opening the sink again is worth a try.
    pub fn is_transient(&self) -> bool {
        self.class == Class::Transient
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match &self.hint {
            Some(hint) => write!(f, "\nhint: {hint}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}
