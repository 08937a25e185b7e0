//! Reads a pipeline file into ready objects.

mod document;
mod quantities;
mod sources;
mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use graphtide_algorithms::ClusterIds;
use graphtide_sinks::{DeadLetters, Secret, SinkConfig};
use graphtide_sources::SourceConfig;

use super::{Pace, Plan, Seeding, Until};
use crate::blueprint::Blueprint;
use crate::failure::{Failure, Result};
use crate::http::Access;
use crate::state::Manifest;
use document::Section;
use quantities::{count, duration, size};
pub use sources::Sources;

const KEYS: [&str; 12] = [
    "state_dir",
    "dead_letters",
    "dead_letter_options",
    "checkpoint_interval",
    "max_backlog",
    "cluster",
    "epochs",
    "sources",
    "graph",
    "views",
    "sinks",
    "http",
];
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(30 * 60);
const MAX_BACKLOG: u64 = 10_000_000_000;

pub struct Pipeline {
    pub plan: Plan,
    pub sources: Sources,
    pub sinks: Vec<SinkPlan>,
    pub dead_letters: DeadLetters,
    pub state_dir: PathBuf,
    pub checkpoint_interval: Duration,
    pub max_backlog: u64,
    pub secret: Option<String>,
    pub http: Option<Access>,
}

pub struct SinkPlan {
    pub name: String,
    /// Its position among the blueprint's views.
    pub view: usize,
    pub config: SinkConfig,
}

impl Pipeline {
    /// Only a process that `leads` reads the sinks, so no other needs their passwords.
    pub fn read(path: &Path, leads: bool) -> Result<Self> {
        let folder = path.parent().unwrap_or(Path::new(""));
        Section::read(path)
            .and_then(|file| Self::interpret(file, folder, leads))
            .map_err(|failure| failure.within(path.display()))
    }

    fn interpret(mut file: Section, folder: &Path, leads: bool) -> Result<Self> {
        file.allow(&KEYS)?;
        let mut sources = Sources::read(file.sections("sources")?, folder)?;
        let mut blueprint = blueprint(&mut file, &mut sources)?;
        let planned = sources.plan(&blueprint)?;
        let sink_sections = file.sections("sinks")?;
        let entries: Vec<_> = sources
            .0
            .iter()
            .zip(&planned)
            .map(|(source, planned)| source.entry(planned.needs))
            .collect();
        let sink_names: Vec<_> = sink_sections.iter().map(|(name, _)| name).collect();
        let fingerprint = serde_json::to_string(&(&blueprint, entries, sink_names))
            .expect("settings are plain data");
        if leads {
            sources.settle_dimensions(&mut blueprint)?;
        }
        let planned = sources.plan(&blueprint)?;

        let mut cluster = file.section("cluster")?.expanded()?;
        cluster.allow(&["secret"])?;
        let pace = pace(file.section("epochs")?.expanded()?)?;
        if !leads {
            file.keys.clear();
        }
        let http = file
            .keys
            .contains_key("http")
            .then(|| http(file.section("http")?.expanded()?))
            .transpose()?;
        let mut file = file.expanded()?;
        let state_dir = match file.take::<String>("state_dir")?.as_deref() {
            Some("") => {
                return Err(
                    file.fault("state_dir is empty\nhint: name a folder, or leave the key out")
                );
            }
            given => folder.join(given.unwrap_or("state")),
        };
        let options: BTreeMap<String, Secret> =
            file.take("dead_letter_options")?.unwrap_or_default();
        let dead_letters = match file.take::<String>("dead_letters")? {
            Some(address) => DeadLetters::new(&address, folder, options),
            None => DeadLetters::new("rejected.jsonl", &state_dir, options),
        };
        let sinks = sink_sections
            .into_iter()
            .filter(|_| leads)
            .map(|(name, section)| sink(name, section, &blueprint, folder));
        let pipeline = Self {
            sinks: sinks.collect::<Result<_>>()?,
            dead_letters: dead_letters?,
            checkpoint_interval: duration(&file, "checkpoint_interval")?
                .unwrap_or(CHECKPOINT_INTERVAL),
            max_backlog: size(&file, "max_backlog")?.unwrap_or(MAX_BACKLOG),
            secret: cluster
                .take::<Secret>("secret")?
                .map(|secret| secret.expose().into()),
            plan: Plan {
                blueprint,
                sources: planned,
                pace,
                until: Until::Stopped,
                is_durable: true,
                fingerprint,
            },
            sources,
            state_dir,
            http,
        };
        if leads {
            pipeline.check_destinations()?;
        }
        Ok(pipeline)
    }

    /// The sinks, and the one for dead letters.
    pub fn destinations(&self) -> impl Iterator<Item = &SinkConfig> {
        self.sinks
            .iter()
            .map(|sink| &sink.config)
            .chain([&self.dead_letters.sink])
    }

    /// Refuses a destination that is written twice, or read back in.
    fn check_destinations(&self) -> Result<()> {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_default();
        let mut seen = Vec::new();
        for destination in self.destinations() {
            let name = destination.to_string();
            let is_read = self
                .sources
                .0
                .iter()
                .any(|source| match (&source.config, destination) {
                    (SourceConfig::Kafka(source), SinkConfig::Kafka(sink)) => {
                        (&source.brokers, &source.topic) == (&sink.brokers, &sink.topic)
                    }
                    (SourceConfig::File(source), _) => path_of(destination)
                        .is_some_and(|path| absolute(path).starts_with(absolute(&source.path))),
                    _ => false,
                });
            if is_read {
                return Err(Failure::Usage(format!(
                    "{name} is written by the pipeline, and a source would read it back\nhint: keep sinks and state_dir apart from the input"
                )));
            }
            if seen.contains(&name) {
                return Err(Failure::Usage(format!(
                    "{name} is given for two sinks; each needs its own"
                )));
            }
            seen.push(name);
        }
        Ok(())
    }

    /// What the state is to remember. This looks at the input files, which may declare their edges
    /// undirected.
    pub fn manifest(&mut self) -> Result<Manifest> {
        for (id, settings) in self.sources.0.iter().enumerate() {
            if matches!(settings.config, SourceConfig::File(_)) {
                self.plan.heed_declared_direction(id)?;
            }
        }
        let Plan {
            blueprint, sources, ..
        } = &self.plan;
        let entries = self
            .sources
            .0
            .iter()
            .zip(sources)
            .map(|(settings, source)| settings.entry(source.needs));
        Ok(Manifest::new(blueprint, entries.collect()))
    }

    pub fn seedings(&self) -> Vec<Seeding> {
        let views = self.plan.blueprint.views.iter().enumerate();
        let seedings = views.filter_map(|(index, view)| {
            let spec = view.algorithm.view().anchors()?;
            let source = self
                .plan
                .sources
                .iter()
                .position(|source| Some(source.name.as_str()) == spec.source);
            Some(Seeding::new(index, &spec, source, Default::default()))
        });
        seedings.collect()
    }
}

/// The file of a sink that has one.
pub fn path_of(sink: &SinkConfig) -> Option<&Path> {
    match sink {
        SinkConfig::File(file) | SinkConfig::Changes(file) => Some(&file.path),
        SinkConfig::Sqlite(database) => Some(&database.path),
        SinkConfig::Kafka(_) | SinkConfig::Postgres(_) => None,
    }
}

fn blueprint(file: &mut Section, sources: &mut Sources) -> Result<Blueprint> {
    let graph = file.section("graph")?.expanded()?;
    views::check_graph(&graph)?;
    let mut all = Vec::new();
    for (name, section) in file.sections("views")? {
        let view = views::view(&graph, section.clone().expanded()?)?;
        view.algorithm
            .view()
            .anchors()
            .map_or(Ok(()), |spec| sources.for_anchors(&spec, &section))?;
        all.push((name, section, view));
    }
    if all.is_empty() {
        return Err(file.fault("there is no view\nhint: add a table such as [views.rings] with algorithm = \"components\""));
    }
    let mut blueprint = Blueprint::new();
    let makers: BTreeMap<_, _> = (all.iter().zip(0..))
        .filter(|((.., view), _)| view.algorithm.view().makes_graph())
        .map(|((name, ..), index)| (name.clone(), index))
        .collect();
    for (name, section, mut view) in all {
        let speaker = if section.keys.contains_key("edges") || view.edges.is_none() {
            &section
        } else {
            &graph
        };
        let made = |names: &mut Vec<String>| -> BTreeSet<usize> {
            let made = names.extract_if(.., |name| makers.contains_key(name));
            made.map(|name| makers[&name]).collect()
        };
        let feeders = Vec::from_iter(view.edges.as_mut().map(made).unwrap_or_default());
        let edges = match view.edges.as_deref() {
            _ if makers.contains_key(&name) => Default::default(),
            Some([]) if !feeders.is_empty() => (Vec::new(), feeders),
            names => (sources.for_edges(names, &view.graph, speaker)?, feeders),
        };
        blueprint
            .add_fed_view(
                &name,
                view.algorithm,
                &view.graph,
                edges,
                ClusterIds::Sticky,
            )
            .map_err(|failure| section.blame(failure))?;
    }
    Ok(blueprint)
}

fn sink(name: String, section: Section, blueprint: &Blueprint, folder: &Path) -> Result<SinkPlan> {
    let mut section = section.expanded()?;
    let views: Vec<_> = blueprint
        .views
        .iter()
        .map(|view| view.name.as_str())
        .collect();
    let view = if views.len() == 1 && !section.keys.contains_key("view") {
        0
    } else {
        section.choose("view", &views)?
    };
    section
        .clone()
        .choose("type", &["kafka", "postgres", "sqlite", "file", "changes"])?;
    let mut config: SinkConfig = section.parse(&["view", "path", "output_format", "verbatim"])?;
    config.resolve_paths(folder);
    Ok(SinkPlan { name, view, config })
}

fn http(mut http: Section) -> Result<Access> {
    http.allow(&["listen", "token"])?;
    let (listen, token) = (http.take::<Secret>("listen")?, http.take("token")?);
    Access::new(listen.as_ref().map(Secret::expose), token).map_err(|failure| http.blame(failure))
}

fn pace(epochs: Section) -> Result<Pace> {
    epochs.allow(&["interval", "max_records"])?;
    Ok(Pace {
        interval: duration(&epochs, "interval")?.unwrap_or(Pace::default().interval),
        max_records: count(&epochs, "max_records")?,
    })
}
