//! The error for an option that is out of range.

/// An option whose value an algorithm cannot work with.
#[derive(Debug, thiserror::Error)]
#[error("{option} is {value}, but must be {allowed}")]
pub struct BadOption {
    option: &'static str,
    value: f64,
    allowed: &'static str,
}

pub(crate) fn require(
    holds: bool,
    option: &'static str,
    value: f64,
    allowed: &'static str,
) -> Result<(), BadOption> {
    holds.then_some(()).ok_or(BadOption {
        option,
        value,
        allowed,
    })
}

pub(crate) fn check_damping(damping: f64) -> Result<(), BadOption> {
    require(
        (0.0..=0.999).contains(&damping),
        "damping",
        damping,
        "from 0 to 0.999",
    )
}

pub(crate) fn check_top(top: usize) -> Result<(), BadOption> {
    require(top > 0, "top", top as f64, "at least 1")
}
