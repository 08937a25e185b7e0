//! An algorithm command over followed files or topics: a pipeline with one view and no state.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use graphtide_algorithms::ClusterIds;
use graphtide_sinks::{ChangesFile, DeadLetters, WriteOptions};
use graphtide_sources::{
    Batch, Error, FileConfig, FileReader, FileStream, KafkaConfig, Needs, OnReplace, Positions,
    ReadOptions, SourceConfig, Stream,
};

use super::delivery::Delivery;
use super::{EDGES, Job};
use crate::blueprint::Blueprint;
use crate::cluster::supervisor;
use crate::engine::Engine;
use crate::failure::{Failure, Result};
use crate::http::Feed;
use crate::pipeline::{
    self, Closed, Leader, Outlet, Pace, Plan, Receipts, Seeding, Source, Throttle, Until,
};
use crate::state::Progress;
use crate::views::Algorithm;

#[derive(Args)]
#[command(next_help_heading = "Changes")]
pub struct StreamOptions {
    /// Keep reading as files grow or appear, until interrupted
    #[arg(long)]
    follow: bool,
    /// Stop once every topic and followed file has been read to its present end
    #[arg(long)]
    once: bool,
    /// Keep the records that a topic or followed file rejects in this file
    #[arg(long, value_name = "FILE")]
    dead_letters: Option<PathBuf>,
}

fn topic(edges: &Path, read: &ReadOptions) -> Option<std::result::Result<KafkaConfig, Error>> {
    KafkaConfig::from_address(edges.to_str()?, read)
}

impl Job {
    pub(super) fn is_stream(&self) -> bool {
        self.stream.follow
            || self.stream.dead_letters.is_some()
            || self
                .edges
                .iter()
                .any(|edges| topic(edges, &self.read).is_some())
    }

    pub(super) fn run_stream(mut self, name: &str, mut algorithm: Algorithm) -> Result<()> {
        if self.updates.is_some() {
            return Err(Failure::Usage("--updates cannot follow a stream, which has no end\nhint: give that file among the EDGES".into()));
        }
        supervisor::supervise(false)?;
        let topics = self
            .edges
            .iter()
            .filter_map(|edges| topic(edges, &self.read))
            .collect::<std::result::Result<Vec<_>, _>>()?;
        let files: Vec<_> = self
            .edges
            .iter()
            .filter(|edges| topic(edges, &self.read).is_none())
            .cloned()
            .collect();
        let mut blueprint = Blueprint::new();
        let edge_sources = (0..usize::from(!files.is_empty()) + topics.len()).collect();
        blueprint.add_view(
            name,
            algorithm.clone(),
            &self.graph,
            edge_sources,
            ClusterIds::Sticky,
        )?;
        let needs = super::needs(&blueprint);

        let reads_files = !files.is_empty() && !files.iter().any(|path| is_pipe(path));
        let fingerprint = format!(
            "{blueprint:?} {:?} {:?}",
            self.read,
            topics.iter().map(|topic| &topic.topic).collect::<Vec<_>>()
        );
        if self.cluster.leads() {
            self.settle_dimensions(&mut algorithm, &mut blueprint)?;
        }
        let mut sources: Vec<_> = (!files.is_empty())
            .then(|| self.files("edges", files, self.read.clone(), needs, OnReplace::Stop))
            .into_iter()
            .collect();
        sources.extend(topics.into_iter().map(|topic| {
            Source::configured(&topic.topic.clone(), SourceConfig::Kafka(topic), needs)
        }));
        let spec = algorithm.view().anchors();
        let makes_graph = algorithm.view().makes_graph();
        if makes_graph && sources.len() > 1 {
            return Err(Failure::Usage(format!(
                "{name} reads files or one topic, not several"
            )));
        }
        let anchors = spec.as_ref().and_then(|spec| {
            if makes_graph {
                return Some(EDGES);
            }
            let (path, needs) = (spec.source?, Seeding::needs(spec.shape));
            sources.push(self.files(
                path,
                vec![path.into()],
                self.like_edges(&spec.read),
                needs,
                OnReplace::Reload,
            ));
            Some(sources.len() - 1)
        });
        let until = if self.stream.once {
            Until::CaughtUp
        } else if self.http.listen.is_some() {
            Until::Stopped
        } else {
            Until::Ended
        };
        let mut plan = Plan {
            blueprint,
            sources,
            pace: Pace::default(),
            until,
            is_durable: false,
            fingerprint,
        };
        if !self.cluster.leads() {
            return pipeline::follow(plan, &self.cluster);
        }

        if reads_files {
            plan.heed_declared_direction(EDGES)?;
        }
        let mut delivery = Delivery::open(&self.output, algorithm.view().schema())?;
        let seedings = spec
            .iter()
            .map(|spec| self.seeding(spec, anchors, &mut delivery))
            .collect::<Result<_>>()?;
        let letters = |path: &PathBuf| {
            let file =
                ChangesFile::create(Some(path), &DeadLetters::schema(), &WriteOptions::default())?;
            Ok::<_, Failure>((DeadLetters::new("", path, Default::default())?, file))
        };
        let letters = self.stream.dead_letters.as_ref().map(letters).transpose()?;
        let totals = plan
            .sources
            .iter()
            .map(|source| (source.name.clone(), Progress::default()))
            .collect();
        let saved = vec![Positions::default(); plan.sources.len()];
        let leader = Leader::new(&plan);
        let feed = self
            .http
            .access(None)?
            .map(|access| leader.serve(access, &mut plan))
            .transpose()?;
        leader.run(
            plan,
            &self.cluster,
            saved,
            seedings,
            move |_, _, receipts| {
                Ok(Live {
                    delivery,
                    letters,
                    totals,
                    receipts,
                    feed,
                    is_stale: false,
                    rewrites: Throttle::new(Throttle::REWRITES),
                })
            },
        )
    }

    fn files(
        &self,
        name: &str,
        paths: Vec<PathBuf>,
        read: ReadOptions,
        needs: Needs,
        on_replace: OnReplace,
    ) -> Source {
        if paths.iter().any(|path| is_pipe(path)) {
            let reads_to_end = self.stream.once;
            return Source::local(name, needs, move |_| {
                Ok(Piped {
                    reader: FileReader::open(&paths, &read, needs)?,
                    reads_to_end,
                    ended: false,
                })
            });
        }
        let config = FileConfig {
            follow: self.stream.follow,
            on_replace,
            read,
            ..FileConfig::default()
        };
        Source::local(name, needs, move |saved| {
            FileStream::open_paths(&paths, &config, needs, saved)
        })
    }
}

fn is_pipe(path: &Path) -> bool {
    path.as_os_str() == "-"
        || path
            .metadata()
            .is_ok_and(|file| !file.is_file() && !file.is_dir())
}

/// A pipe, whose records are passed on as they come.
struct Piped {
    reader: FileReader,
    reads_to_end: bool,
    ended: bool,
}

impl Stream for Piped {
    fn poll(&mut self, _: Duration) -> std::result::Result<Option<Batch>, Error> {
        let records = self.reader.next().transpose()?;
        self.ended = records.is_none();
        Ok(records.map(|records| Batch {
            records,
            ..Batch::default()
        }))
    }

    fn caught_up(&self) -> bool {
        self.ended || !self.reads_to_end
    }

    fn ended(&self) -> bool {
        self.ended
    }

    fn lag(&self) -> Option<u64> {
        None
    }
}

/// Keeps the output files current.
struct Live {
    delivery: Delivery,
    letters: Option<(DeadLetters, ChangesFile)>,
    totals: Vec<(String, Progress)>,
    receipts: Receipts,
    feed: Option<Feed>,
    is_stale: bool,
    rewrites: Throttle,
}

impl Outlet for Live {
    fn close(&mut self, _: &Engine, closed: Closed) -> Result<()> {
        self.totals
            .iter_mut()
            .zip(&closed.progress)
            .for_each(|((_, total), progress)| total.add(progress));
        if let Some((format, file)) = &mut self.letters {
            file.append(
                closed.epoch.number,
                &closed.letters(format, |source| &self.totals[source].0),
            )?;
            file.show()?;
        }
        self.receipts.send(&closed);
        self.feed
            .iter()
            .for_each(|feed| feed.publish(&closed.epoch));
        self.is_stale |=
            closed.epoch.number == 0 || closed.epoch.rows.iter().any(|rows| !rows.is_empty());
        self.delivery.deliver(closed.epoch)?;
        self.delivery.show_changes()
    }

    fn tend(&mut self, _: &mut Engine) -> Result<bool> {
        if self.is_stale {
            self.is_stale = self
                .rewrites
                .run(|| self.delivery.show_table())
                .transpose()?
                .is_none();
        }
        Ok(true)
    }

    fn finish(self, engine: &Engine, seedings: &[Seeding], verdict: Result<()>) -> Result<()> {
        verdict?;
        self.letters.map(|(_, file)| file.finish()).transpose()?;
        let describe = |(name, total): &(String, Progress)| {
            format!(
                "{name}: {} records, {} rejected",
                total.records, total.rejected
            )
        };
        self.delivery
            .finish(engine, seedings, self.totals.iter().map(describe).collect())
    }
}
