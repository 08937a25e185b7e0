//! What a state was built with, and whether a changed pipeline can go on from it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use graphtide_sinks::Schema;
use graphtide_sources::{DeadLetter, Positions};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::blueprint::{Blueprint, Filters, SourceId, TableSettings};
use crate::failure::{Failure, Result};

/// Names the rows of one view for as long as they have one history, across restarts.
pub type OutputId = u64;
pub const DEAD_LETTERS: OutputId = 0;

/// The start of a checkpoint.
#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    pub state_id: String,
    /// The first epoch that the checkpoint does not include.
    pub first_epoch: u64,
    pub written_at: SystemTime,
    pub manifest: Manifest,
    /// The greatest event time of each table.
    pub latest_times: Vec<Option<i64>>,
    /// The last epoch that changed each output.
    pub last_changed: BTreeMap<OutputId, u64>,
}

/// How far a source has come, or how much further one epoch took it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub positions: Positions,
    pub records: u64,
    pub rejected: u64,
    pub negative_weights: bool,
    /// Fingerprints of the records that it rejected without moving on, as a source does until its
    /// first good one. A restart reads them again.
    pub unconsumed: BTreeSet<u64>,
}

/// Tells a rejected record from any other of its source.
pub fn fingerprint(letter: &DeadLetter) -> u64 {
    xxh3_64(&bincode::serialize(letter).expect("a letter is plain data"))
}

impl Progress {
    pub fn add(&mut self, later: &Self) {
        self.positions.merge(&later.positions);
        self.records += later.records;
        self.rejected += later.rejected;
        self.unconsumed.extend(&later.unconsumed);
        self.negative_weights |= later.negative_weights;
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub sources: Vec<SourceEntry>,
    pub tables: Vec<TableSettings>,
    pub views: Vec<ViewEntry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceEntry {
    pub name: String,
    /// The settings that decide what its stored records mean.
    pub meaning: BTreeMap<String, Value>,
    /// Whether it may drop all its edges though they have no keys, which needs a table of its own.
    pub reloads: bool,
    pub reads_weights: bool,
    pub takes_negative_weights: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ViewEntry {
    pub name: String,
    pub id: OutputId,
    pub schema: Schema,
    /// Its algorithm and options, by key.
    pub options: Value,
    filters: Filters,
    table: usize,
}

/// What a pipeline takes over from a stored one.
#[derive(Default)]
pub struct Inheritance {
    /// For each stored source, its number now.
    pub sources: Vec<Option<SourceId>>,
    /// For each table, the stored one that fills it.
    pub donors: Vec<Option<usize>>,
    /// For each view, whether its stored rows are still the right answer.
    pub unchanged: Vec<bool>,
    /// For each view, whether its stored cluster ids are of the kind that it gives now.
    pub keeps_ids: Vec<bool>,
}

fn refusal(why: String, remedy: &str) -> Failure {
    Failure::Usage(format!(
        "the stored graph cannot honour this pipeline: {why}\nhint: {remedy}, or start again with an empty state_dir and new sinks"
    ))
}

impl Manifest {
    /// Every view gets a new id.
    pub fn new(blueprint: &Blueprint, sources: Vec<SourceEntry>) -> Self {
        let views = blueprint.views.iter().map(|view| ViewEntry {
            name: view.name.clone(),
            id: fastrand::u64(1..1 << 32),
            schema: view.algorithm.view().schema(),
            options: serde_json::to_value(&view.algorithm).expect("options are plain data"),
            filters: view.filters.clone(),
            table: view.table,
        });
        Self {
            sources,
            tables: blueprint.tables.clone(),
            views: views.collect(),
        }
    }

    /// Takes over the ids of the `stored` views that go on, or says why it cannot follow them.
    pub fn inherit(&mut self, stored: &Self, progress: &[Progress]) -> Result<Inheritance> {
        let mut inheritance = Inheritance::default();
        let mut consumed = BTreeSet::new();
        for (old, progress) in stored.sources.iter().zip(progress) {
            let now = self.sources.iter().position(|new| new.name == old.name);
            if progress.records > 0 {
                consumed.insert(old.name.as_str());
                now.map_or(Ok(()), |now| self.sources[now].follow(old, progress))?;
            }
            inheritance.sources.push(now);
        }
        inheritance.donors.resize(self.tables.len(), None);
        for index in 0..self.views.len() {
            let view = &self.views[index];
            let wanted = self.consumed_by(view.table, &consumed);
            let old = stored.views.iter().find(|old| old.name == view.name);
            if let Some(old) = old
                && let Some(gone) = stored
                    .consumed_by(old.table, &consumed)
                    .difference(&wanted)
                    .next()
            {
                let why = format!(
                    "view {:?} no longer reads source {gone:?}, whose edges it holds",
                    view.name
                );
                return Err(refusal(why, "put the source back under that name"));
            }
            if !wanted.is_empty() {
                inheritance.donors[view.table] = Some(self.donor(view, stored, &consumed)?);
            }
            let old = old.filter(|old| old.schema == view.schema);
            let reading = |table: &TableSettings| (table.undirected, table.repeats, table.window);
            inheritance.unchanged.push(old.is_some_and(|old| {
                (&old.options, &old.filters) == (&view.options, &view.filters)
                    && reading(&stored.tables[old.table]) == reading(&self.tables[view.table])
                    && stored.consumed_by(old.table, &consumed) == wanted
                    && stored.feeders(old.table) == self.feeders(view.table)
            }));
            inheritance.keeps_ids.push(old.is_some_and(|old| {
                ["algorithm", "cluster_ids"]
                    .iter()
                    .all(|key| old.options.get(key) == view.options.get(key))
            }));
            self.views[index].id = old.map_or(view.id, |old| old.id);
        }
        Ok(inheritance)
    }

    /// The options of the views that feed a table.
    fn feeders(&self, table: usize) -> Vec<&Value> {
        let feeders = self.tables[table].feeders.iter();
        feeders
            .map(|feeder| &self.views[feeder.view].options)
            .collect()
    }

    /// The sources of a table that have given records.
    fn consumed_by<'a>(&self, table: usize, consumed: &BTreeSet<&'a str>) -> BTreeSet<&'a str> {
        let names = self.tables[table]
            .sources
            .iter()
            .map(|&source| self.sources[source].name.as_str());
        names
            .filter_map(|name| consumed.get(name).copied())
            .collect()
    }

    /// A stored table that holds all that `view` needs, and nothing else.
    fn donor(&self, view: &ViewEntry, stored: &Self, consumed: &BTreeSet<&str>) -> Result<usize> {
        let wanted = self.consumed_by(view.table, consumed);
        let mut why = format!(
            "no graph was kept of exactly the sources {wanted:?}, which have already been read"
        );
        for (index, old) in stored.tables.iter().enumerate() {
            if stored.consumed_by(index, consumed) == wanted {
                let new = &self.tables[view.table];
                let loses_reload = matches!(old.sources[..], [only] if stored.sources[only].reloads)
                    && new.sources.len() > 1;
                match obstacle(old, new) {
                    None if loses_reload => {
                        why = "a source joins one that was set to reload, which takes a run without on_replace first".into();
                    }
                    Some(obstacle) => why = obstacle,
                    None => return Ok(index),
                }
            }
        }
        Err(refusal(
            format!("for view {:?}, {why}", view.name),
            "undo the change",
        ))
    }
}

/// Why a table with the settings `new` cannot be made from one with the settings `old`.
fn obstacle(old: &TableSettings, new: &TableSettings) -> Option<String> {
    let length = |window: Duration| humantime::format_duration(window);
    match (old.window, new.window) {
        _ if old.undirected != new.undirected => Some(format!(
            "undirected is {}, and the edges were stored with {}",
            new.undirected, old.undirected
        )),
        _ if old.repeats != new.repeats => {
            Some("repeats has changed, and the stored weights were made by the other rule".into())
        }
        (None, Some(_)) => {
            Some("there is a window, and the edges were stored without their times".into())
        }
        (Some(kept), wanted) if wanted.is_none_or(|wanted| wanted > kept) => Some(format!(
            "the window has grown, and edges older than {} are gone",
            length(kept)
        )),
        _ => None,
    }
}

impl SourceEntry {
    /// Checks that new records will mean what the stored ones do.
    fn follow(&self, old: &Self, progress: &Progress) -> Result<()> {
        let name = &self.name;
        let mut keys = self.meaning.keys().chain(old.meaning.keys());
        if let Some(key) = keys.find(|key| self.meaning.get(*key) != old.meaning.get(*key)) {
            let show = |entry: &Self| {
                entry
                    .meaning
                    .get(key)
                    .filter(|value| !value.is_null())
                    .map_or("not set".into(), Value::to_string)
            };
            let why = format!(
                "{key} of source {name:?} is {}, and its stored records were read with {}",
                show(self),
                show(old)
            );
            return Err(refusal(
                why,
                "undo the change, add the new settings as another source",
            ));
        }
        if self.reads_weights && !old.reads_weights {
            let why = format!("a view needs the weights of source {name:?}, which were never read");
            return Err(refusal(why, "set unweighted on that view"));
        }
        if progress.negative_weights && !self.takes_negative_weights {
            let why =
                format!("source {name:?} has given negative weights, which a view cannot use");
            return Err(refusal(why, "set unweighted or min_weight on that view"));
        }
        Ok(())
    }
}
