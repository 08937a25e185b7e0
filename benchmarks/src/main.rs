//! Runs one peer on one graph, or checks a result, and prints its figures as JSON.

#[path = "../../dataflows/src/allocator.rs"]
mod allocator;
mod check;
mod input;
mod sequential;
mod stock;

use std::path::PathBuf;
use std::time::Instant;

use clap::{Parser, ValueEnum};
use serde_json::json;

use input::Graph;
use sequential::Row;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Algorithm {
    Components,
    Pagerank,
    Ppr,
    Labels,
    Affinity,
    Coconductance,
    Modularity,
    Correlation,
}

#[derive(Parser)]
struct Options {
    algorithm: Algorithm,
    /// `src,dst` or `src,dst,weight` lines under a header, each pair once
    edges: PathBuf,
    /// `op,src,dst` lines under a header. A sequential peer applies them all before it starts
    #[arg(long)]
    updates: Option<PathBuf>,
    #[arg(long, default_value_t = 100)]
    epoch_size: usize,
    #[arg(long)]
    undirected: bool,
    /// Use differential's stock operators on two workers, not a sequential program
    #[arg(long)]
    stock: bool,
    /// `node,label` lines under a header
    #[arg(long, alias = "sources")]
    seeds: Option<PathBuf>,
    #[arg(long, default_value_t = 1e-7)]
    epsilon: f64,
    #[arg(long, default_value_t = 5)]
    levels: usize,
    #[arg(long, default_value_t = 1.0)]
    exponent: f64,
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// Judge these results, instead of running a peer
    #[arg(long, num_args = 1..)]
    check: Vec<PathBuf>,
}

fn main() {
    let options = Options::parse();
    let started = Instant::now();
    let mut graph = Graph::read(&options.edges);
    let changes = options
        .updates
        .as_ref()
        .map_or_else(Vec::new, |path| graph.read_changes(path));
    let seeds = options
        .seeds
        .as_ref()
        .map_or_else(Vec::new, |path| graph.read_seeds(path));
    if options.stock {
        return println!("{}", stock::run(&options, graph, changes));
    }
    graph.apply(&changes);
    if !options.check.is_empty() {
        return println!("{}", json!(check::judge(&options, &mut graph, &seeds)));
    }
    let links = sequential::links(&options, &graph);
    let read = started.elapsed();
    let rows = sequential::run(&options, &graph, &links, &seeds, false);
    let computed = started.elapsed() - read;
    write(&options, &graph, &rows);
    println!(
        "{}",
        json!({"read_ms": read.as_secs_f64() * 1e3, "compute_ms": computed.as_secs_f64() * 1e3})
    );
}

/// Writes rows in graphtide's columns.
fn write(options: &Options, graph: &Graph, rows: &[Row]) {
    use std::fmt::Write;
    let Some(path) = &options.output else { return };
    let (mut text, name) = (String::from("header\n"), |node: u32| {
        &graph.names[node as usize]
    });
    for &Row { node, key, value } in rows {
        let written = match options.algorithm {
            Algorithm::Pagerank => writeln!(text, "{},{value}", name(node)),
            Algorithm::Ppr => writeln!(text, "{},{},{value}", name(key), name(node)),
            Algorithm::Labels => writeln!(
                text,
                "{},{},{value}",
                name(node),
                graph.labels[key as usize]
            ),
            Algorithm::Affinity => writeln!(text, "{},{key},{}", name(node), value as u32),
            _ => writeln!(text, "{},{}", name(node), value as u32),
        };
        written.expect("a string takes any text");
    }
    std::fs::write(path, text).expect("the output can be written");
}
