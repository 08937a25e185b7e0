//! Seeded graphs and change streams, for trying and timing.

mod churn;
mod models;
mod payments;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use fastrand::Rng;
use foldhash::HashMap;
use graphtide_algorithms::Name;
use graphtide_sinks::{Kind, Value};
use graphtide_sources::{FileReader, Needs, ReadOptions, Shape};

pub use payments::Payments;

use crate::failure::{Failure, Result};
use crate::plain_table::write;
use churn::Churn;
use models::Sample;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Model {
    /// Power-law degrees and planted communities
    Social,
    /// Recursive-matrix edges with very uneven degrees
    Rmat,
    /// A grid with gaps: low degrees and long paths
    Road,
    /// Timed payments between accounts, with planted fraud rings
    Payments,
    /// The edges of --from, some held back to arrive as changes
    File,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum IdStyle {
    Integer,
    Uuid,
}

#[derive(Args)]
pub struct Generate {
    model: Model,
    /// The edge file that the file model reads
    #[arg(long, value_name = "FILE", required_if_eq("model", "file"))]
    from: Option<PathBuf>,
    /// Nodes to draw from; some may get no edge
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(2..1 << 31))]
    nodes: u32,
    /// Edges [default: 7 for each node, or 1.4 for roads]
    #[arg(long)]
    edges: Option<usize>,
    /// The same seed gives the same files
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How ids are written
    #[arg(long, value_enum, default_value_t = IdStyle::Integer)]
    ids: IdStyle,
    /// The edges [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write a stream of changes, half inserts and half deletes
    #[arg(long, value_name = "FILE")]
    updates: Option<PathBuf>,
    /// Records in that stream
    #[arg(long, value_name = "N", default_value_t = 10_000, requires = "updates")]
    update_count: usize,
    /// Which edges change
    #[arg(long, value_enum, default_value_t = Churn::Random, requires = "updates")]
    churn: Churn,
    /// Also write seeds for `labels`
    #[arg(long, value_name = "FILE")]
    seeds: Option<PathBuf>,
    /// Labels among the seeds
    #[arg(long, value_name = "N", default_value_t = 5, requires = "seeds", value_parser = clap::value_parser!(u32).range(1..))]
    classes: u32,
    /// The share of nodes that are seeds
    #[arg(long, value_name = "SHARE", default_value_t = 0.01, requires = "seeds")]
    seed_share: f64,
}

impl Generate {
    pub fn run(self) -> Result<()> {
        let mut random = Rng::with_seed(self.seed);
        let per_node = if self.model == Model::Road { 1.4 } else { 7.0 };
        let edges = self
            .edges
            .unwrap_or((f64::from(self.nodes) * per_node) as usize);
        // Inserts draw on edges that the model has made beyond those of the first epoch.
        let spare = if self.updates.is_some() {
            self.update_count.div_ceil(2).min(edges / 5 + 1)
        } else {
            0
        };
        let mut names = Vec::new();
        let sample = match self.model {
            Model::Social => models::social(self.nodes, edges + spare, &mut random),
            Model::Rmat => models::rmat(self.nodes, edges + spare, &mut random),
            Model::Road => models::road(self.nodes, edges + spare, &mut random),
            Model::File => read(self.from.as_slice(), &mut names, &mut random)?,
            Model::Payments => return payments::write_files(&self, edges),
        };
        let present = if self.model == Model::File {
            sample.edges.len() - sample.edges.len() / 50 * usize::from(spare > 0)
        } else {
            edges
        };
        if present > sample.edges.len() {
            return Err(Failure::Usage(format!(
                "this model fits only about {} edges on {} nodes; ask for fewer edges or more nodes",
                sample.edges.len(),
                self.nodes
            )));
        }
        if self.model != Model::File {
            names = (0..self.nodes).map(|node| self.name(node)).collect();
        }

        let id = |node: u32| Value::Text(names[node as usize].as_str());
        let text = |name| (name, Kind::Text);
        write(
            self.output.as_deref(),
            &[text("src"), text("dst")],
            |push| {
                sample.edges[..present]
                    .iter()
                    .for_each(|&(src, dst)| push(&[id(src), id(dst)]));
            },
        )?;
        if let Some(path) = &self.seeds {
            let (mut random, mut seen) = (random.fork(), vec![false; names.len()]);
            let ends = sample.edges[..present]
                .iter()
                .flat_map(|&(src, dst)| [src, dst]);
            let nodes = ends.filter(|&node| !std::mem::replace(&mut seen[node as usize], true));
            write(Some(path), &[text("node"), text("label")], |push| {
                for node in nodes.filter(|_| random.f64() < self.seed_share) {
                    let community = sample.communities.get(node as usize).unwrap_or(&node);
                    push(&[
                        id(node),
                        Value::Text(&format!("class{}", community % self.classes)),
                    ]);
                }
            })?;
        }
        if let Some(path) = &self.updates {
            let changes = self.churn.changes(
                sample.edges,
                present,
                self.update_count,
                Rng::with_seed(!self.seed),
            );
            write(
                Some(path),
                &[text("op"), text("src"), text("dst")],
                |push| {
                    for (insert, (src, dst)) in changes {
                        push(&[
                            Value::Text(if insert { "insert" } else { "delete" }),
                            id(src),
                            id(dst),
                        ]);
                    }
                },
            )?;
        }
        Ok(())
    }

    fn name(&self, node: u32) -> Name {
        if self.ids == IdStyle::Integer {
            return node.into();
        }
        let bits = Rng::with_seed(u64::from(node) ^ self.seed << 32).u128(..);
        let hex = format!("{bits:032x}");
        format!(
            "{}-{}-4{}-a{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[13..16],
            &hex[17..20],
            &hex[20..]
        )
        .as_str()
        .into()
    }
}

/// The edges of a file, shuffled, with their ids in `names`.
fn read(paths: &[PathBuf], names: &mut Vec<Name>, random: &mut Rng) -> Result<Sample> {
    let needs = Needs {
        shape: Shape::Edges,
        weights: false,
        negative_weights: true,
        times: false,
        threads: 1,
    };
    let (mut numbers, mut edges) = (HashMap::default(), Vec::new());
    let mut number = |id: &str| {
        *numbers.entry(Name::from(id)).or_insert_with(|| {
            names.push(id.into());
            names.len() as u32 - 1
        })
    };
    for records in FileReader::open(paths, &ReadOptions::default(), needs)? {
        edges.extend(
            records?
                .iter()
                .map(|record| (number(record.src), number(record.dst))),
        );
    }
    edges.sort_unstable();
    edges.dedup();
    random.shuffle(&mut edges);
    Ok(Sample {
        edges,
        communities: Vec::new(),
    })
}
