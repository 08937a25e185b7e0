//! How far a sink has come, and whose rows it holds.

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Schema};

/// The log that a sink is to follow.
#[derive(Clone, Copy, Debug)]
pub struct Log<'a> {
    /// Tells this log from every other.
    pub state_id: &'a str,
    /// Its last durable epoch, if it has one.
    pub last_epoch: Option<u64>,
}

/// What a sink has committed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// The log that the rows came from.
    pub state_id: String,
    /// The last epoch delivered, in whole or in part.
    pub epoch: u64,
    /// How much of that epoch.
    pub position: Position,
}

/// How much of an epoch has been delivered. Only a sink with a [`Limit`](crate::Limit) stops midway.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    /// All of it.
    Complete,
    /// This many of its changes.
    InEpoch(u64),
    /// This many rows of the table as that epoch left it.
    InSnapshot(u64),
}

/// What a sink stores beside its rows. It is first written before any row is, as a claim.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Receipt {
    state_id: String,
    columns: Vec<String>,
    delivered: Option<(u64, Position)>,
    /// Whether any row has been written. Kept by the sinks that use [`Self::resume_empty`].
    pub had_rows: bool,
}

impl Receipt {
    /// The claim on an empty destination.
    pub fn claim(schema: &Schema, log: Log<'_>) -> Self {
        Self {
            state_id: log.state_id.to_owned(),
            columns: schema
                .columns
                .iter()
                .map(|column| column.name.clone())
                .collect(),
            delivered: None,
            had_rows: false,
        }
    }

    /// Accepts the receipt `stored` at a destination that already exists, if `log` can continue it.
    pub fn resume(stored: Option<&str>, name: &str, schema: &Schema, log: Log<'_>) -> Result<Self> {
        let stored = Self::parse(stored, name)?;
        let claim = Self::claim(schema, log);
        let ahead = stored
            .delivered
            .filter(|&(epoch, _)| Some(epoch) > log.last_epoch);
        let why = if stored.state_id != claim.state_id {
            format!(
                "it was written from another state ({}; this one is {})",
                stored.state_id, claim.state_id
            )
        } else if stored.columns != claim.columns {
            format!(
                "it has the columns {}, and the view has {}",
                stored.columns.join(","),
                claim.columns.join(",")
            )
        } else if let Some((epoch, _)) = ahead {
            let end = log
                .last_epoch
                .map_or("is empty".into(), |last| format!("ends at epoch {last}"));
            format!(
                "it is ahead of the state, as after restoring a backup: it has epoch {epoch}, and the state {end}"
            )
        } else {
            return Ok(stored);
        };
        Err(refusal(name, &why))
    }

    /// The receipt `stored` for a destination that is empty, if it is so because no row has come yet.
    ///
    /// Any other receipt is left from a destination that was deleted, which is now a new sink.
    pub fn resume_empty(stored: Option<&str>, schema: &Schema, log: Log<'_>) -> Option<Self> {
        Self::resume(stored, "", schema, log)
            .ok()
            .filter(|receipt| !receipt.had_rows)
    }

    /// Reads the receipt of a destination that exists. Without one, it is someone else's.
    pub fn parse(stored: Option<&str>, name: &str) -> Result<Self> {
        let stored = stored
            .ok_or_else(|| refusal(name, "it exists, and graphtide has no record of writing it"))?;
        serde_json::from_str(stored).map_err(|cause| damaged(name, &cause))
    }

    pub fn progress(&self) -> Option<Progress> {
        self.delivered.map(|(epoch, position)| Progress {
            state_id: self.state_id.clone(),
            epoch,
            position,
        })
    }

    /// The receipt to store with the rows that lead to `progress`.
    pub fn advance(&mut self, progress: &Progress) -> &Self {
        self.delivered = Some((progress.epoch, progress.position));
        self
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a receipt is plain data")
    }
}

pub(super) fn refusal(name: &str, why: &str) -> Error {
    Error::fatal(format!("will not write {name}: {why}"))
        .with_hint("give the sink another name, or delete what is there to have it filled afresh")
}

pub(super) fn damaged(name: &str, cause: &serde_json::Error) -> Error {
    refusal(
        name,
        &format!("the record of its progress is damaged ({cause})"),
    )
}

pub(super) fn fenced(name: &str) -> Error {
    Error::fatal(format!(
        "cannot write {name}: another instance of graphtide has taken it over"
    ))
    .with_hint("run one instance of a pipeline at a time")
}
