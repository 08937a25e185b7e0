//! `graphtide evaluate`: scores a clustering, with code that shares nothing with the search.

mod groups;
mod scores;

use std::path::PathBuf;

use clap::Args;
use graphtide_algorithms::{ClusterIds, Coconductance, Modularity};
use graphtide_sinks::{Kind, Value};
use graphtide_sources::{FileReader, ReadOptions};

use crate::blueprint::{Blueprint, GraphOptions};
use crate::cluster::{ClusterOptions, cores};
use crate::engine;
use crate::failure::{Failure, Result};
use crate::plain_table::write;
use crate::side_files::SideFiles;
use crate::views::{Algorithm, Edges};
use groups::{Groups, Ids};
use scores::WeightedEdge;

#[derive(Args)]
pub struct Evaluate {
    /// Files or folders of edges, followed by any files of changes
    #[arg(required = true)]
    edges: Vec<PathBuf>,
    /// The clustering: node,cluster or node,level,cluster
    clusters: PathBuf,
    /// True classes: node,label. A node may have several
    #[arg(long, value_name = "FILE", group = "truth")]
    classes: Option<PathBuf>,
    /// True communities, which may overlap: the members of one on each line
    #[arg(long, value_name = "FILE", group = "truth")]
    communities: Option<PathBuf>,
    /// The scores, a row for each level [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write each class or community with its best-matching cluster
    #[arg(long, value_name = "FILE", requires = "truth")]
    matches: Option<PathBuf>,
    #[command(flatten)]
    coconductance: Coconductance,
    #[command(flatten)]
    modularity: Modularity,
    #[command(flatten)]
    graph: GraphOptions,
    #[command(flatten)]
    read: ReadOptions,
    #[command(flatten)]
    side_files: SideFiles,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        self.coconductance.check()?;
        self.modularity.check()?;
        let mut ids = Ids::default();
        let edges = self.read_graph(&mut ids)?;
        let in_graph = ids.len();
        let levels = groups::read_clusters(&self.clusters, &mut ids)?;
        let truth = match (&self.classes, &self.communities) {
            (Some(path), _) => Some(groups::read_classes(
                path,
                &self.side_files.options(&ReadOptions::default(), &self.read),
                &mut ids,
            )?),
            (_, Some(path)) => Some(groups::read_communities(path, &mut ids)?),
            _ => None,
        };
        for (path, groups) in [
            (Some(&self.clusters), levels.values().next()),
            (
                self.classes.as_ref().or(self.communities.as_ref()),
                truth.as_ref(),
            ),
        ] {
            if let Some(path) =
                path.filter(|_| !groups.is_some_and(|groups| groups.covers_any_below(in_graph)))
            {
                return Err(Failure::Run(format!(
                    "no node of {} is in the graph\nhint: ids match as text, with any TYPE: prefix",
                    path.display()
                )));
            }
        }

        let (mut report, mut matches) = (Vec::new(), Vec::new());
        for (&level, clusters) in &levels {
            let mut row = vec![
                ("level", Value::Integer(level)),
                ("clusters", Value::Integer(clusters.len() as i64)),
            ];
            let partition = clusters.as_partition(ids.len());
            if let Some(partition) = &partition {
                row.push((
                    "coconductance",
                    Value::Float(scores::coconductance(
                        &edges,
                        partition,
                        self.coconductance.exponent,
                    )),
                ));
                row.push((
                    "modularity",
                    Value::Float(scores::modularity(
                        &edges,
                        partition,
                        self.modularity.resolution,
                    )),
                ));
            }
            if let Some(truth) = &truth {
                if let Some(partition) =
                    partition.filter(|_| truth.as_partition(ids.len()).is_some())
                {
                    row.push((
                        "adjusted_rand",
                        Value::Float(scores::adjusted_rand(truth, &partition)),
                    ));
                }
                let best = scores::best_matches(truth, clusters, ids.len());
                let mean = |of: fn(&scores::Match) -> f64| {
                    Value::Float(best.iter().map(of).sum::<f64>() / best.len() as f64)
                };
                row.extend([
                    ("precision", mean(|best| best.precision)),
                    ("recall", mean(|best| best.recall)),
                ]);
                matches.extend(best.into_iter().enumerate().map(|(community, best)| {
                    let cluster = best.cluster.map_or("", |cluster| clusters.name(cluster));
                    let (precision, recall) =
                        (Value::Float(best.precision), Value::Float(best.recall));
                    [
                        Value::Integer(level),
                        Value::Text(truth.name(community)),
                        Value::Text(cluster),
                        precision,
                        recall,
                    ]
                }));
            }
            report.push(row);
        }
        if let Some(path) = &self.matches {
            let columns = [
                ("level", Kind::Integer),
                ("community", Kind::Text),
                ("cluster", Kind::Text),
                ("precision", Kind::Float),
                ("recall", Kind::Float),
            ];
            write(Some(path), &columns, |push| {
                matches.iter().for_each(|row| push(row))
            })?;
        }
        self.write_report(report, &levels, in_graph)
    }

    /// Writes the scores that every level has: overlapping clusters have no objective.
    fn write_report(
        &self,
        report: Vec<Vec<(&str, Value<'_>)>>,
        levels: &std::collections::BTreeMap<i64, Groups>,
        in_graph: usize,
    ) -> Result<()> {
        let unclustered = levels
            .values()
            .map(|clusters| clusters.missing_below(in_graph))
            .max()
            .unwrap_or(0);
        if unclustered > 0 {
            eprintln!(
                "{unclustered} of the graph's {in_graph} nodes are not in {}; each counts as a cluster of its own",
                self.clusters.display()
            );
        }
        let everywhere = |name| {
            report
                .iter()
                .all(|row| row.iter().any(|cell| cell.0 == name))
        };
        let kind = |value| {
            if matches!(value, Value::Integer(_)) {
                Kind::Integer
            } else {
                Kind::Float
            }
        };
        let columns: Vec<_> = report[0]
            .iter()
            .filter(|cell| everywhere(cell.0))
            .map(|&(name, value)| (name, kind(value)))
            .collect();
        write(self.output.as_deref(), &columns, |push| {
            for row in &report {
                push(
                    &row.iter()
                        .filter(|cell| everywhere(cell.0))
                        .map(|cell| cell.1)
                        .collect::<Vec<_>>(),
                );
            }
        })
    }

    /// The edges as the algorithms see them.
    fn read_graph(&self, ids: &mut Ids) -> Result<Vec<WeightedEdge>> {
        let mut blueprint = Blueprint::new();
        blueprint.add_view(
            "edges",
            Algorithm::Edges(Edges {}),
            &self.graph,
            vec![0],
            ClusterIds::Smallest,
        )?;
        let mut needs = blueprint.needs(0, cores());
        needs.negative_weights = self.graph.filters.dispose_of_negative();
        let mut read = self.read.clone();
        self.graph.type_ends(&mut read);
        let reader = FileReader::open(&self.edges, &read, needs)?;
        blueprint.tables[0].undirected |= reader.declared_undirected() == Some(true);
        let rows = engine::lead(
            ClusterOptions::default().lead(&blueprint, "")?,
            blueprint,
            move |engine| {
                for records in reader {
                    engine.feed(0, records?);
                }
                Ok(engine.close_epoch().rows.swap_remove(0))
            },
        )?;
        let edges = rows
            .iter()
            .filter_map(|row| match (row.get(0), row.get(1), row.get(2)) {
                (Value::Text(src), Value::Text(dst), Value::Float(weight)) => {
                    Some((ids.number(src), ids.number(dst), weight))
                }
                _ => None,
            });
        Ok(edges.collect())
    }
}
