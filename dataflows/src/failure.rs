//! Why a run stops, and the exit status that says so.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Failure {
    /// Wrong usage or configuration.
    Usage(String),
    Run(String),
    /// Whoever read our output has had enough, which is no error.
    OutputClosed,
}

impl Failure {
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Usage(_) => 2,
            Self::Run(_) => 1,
            Self::OutputClosed => 0,
        }
    }

    /// Says which part of a pipeline failed.
    pub fn within(self, part: impl fmt::Display) -> Self {
        match self {
            Self::Usage(message) => Self::Usage(format!("{part}: {message}")),
            Self::Run(message) => Self::Run(format!("{part}: {message}")),
            Self::OutputClosed => self,
        }
    }

    fn of(error: impl fmt::Display, is_usage: bool) -> Self {
        if is_usage {
            Self::Usage(error.to_string())
        } else {
            Self::Run(error.to_string())
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage(message) | Self::Run(message) => message.fmt(formatter),
            Self::OutputClosed => "the output was closed".fmt(formatter),
        }
    }
}

impl From<graphtide_sources::Error> for Failure {
    fn from(error: graphtide_sources::Error) -> Self {
        Self::of(&error, error.is_usage())
    }
}

impl From<graphtide_sinks::Error> for Failure {
    fn from(error: graphtide_sinks::Error) -> Self {
        if error.is_broken_pipe() {
            Self::OutputClosed
        } else {
            Self::of(&error, error.is_usage())
        }
    }
}

impl From<graphtide_algorithms::BadOption> for Failure {
    fn from(error: graphtide_algorithms::BadOption) -> Self {
        Self::of(error, true)
    }
}

/// Says what was being attempted when an I/O error struck.
pub trait Attempting<T> {
    fn attempting(self, action: impl fmt::Display) -> Result<T>;
}

impl<T> Attempting<T> for std::io::Result<T> {
    fn attempting(self, action: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Failure::Run(format!("cannot {action}: {cause}")))
    }
}
