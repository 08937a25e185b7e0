//! Times each way out on `node,component` rows: `cargo bench -p graphtide-sinks`.
//!
//! Kafka and PostgreSQL are timed too if the variables of `scripts/services env` are set.
//! Each run leaves a table and a topic named `bench_*` there.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use graphtide_sinks::{
    Column, Kind, Log, Rows, Schema, SinkConfig, TableFile, Value, WriteOptions,
};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const NODES: usize = 500_000;
const SMALL_EPOCHS: usize = 100;
const SMALL_EPOCH_NODES: usize = 100;

fn timed<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    println!(
        "{what:<44}{:>9.1} ms",
        started.elapsed().as_secs_f64() * 1e3
    );
    result
}

/// Moves `nodes` into a component, from none or from another.
fn moves(schema: &Schema, nodes: &[usize], from: Option<usize>, to: usize) -> Rows {
    let mut rows = Rows::new(schema);
    for node in nodes {
        for (component, diff) in [(from, -1), (Some(to), 1)] {
            if let Some(component) = component {
                let cells = [node.to_string(), (component + node % 1000).to_string()];
                rows.push(&cells.each_ref().map(|cell| Value::Text(cell)), diff);
            }
        }
    }
    rows
}

fn deliver(
    kind: &str,
    config: &SinkConfig,
    schema: &Schema,
    table: &Rows,
    nodes: &[usize],
) -> Result {
    let log = Log {
        state_id: "bench",
        last_epoch: None,
    };
    let mut sink = timed(&format!("{kind}: open"), || config.open(schema, log))?;
    timed(&format!("{kind}: snapshot"), || {
        sink.snapshot(0, [Result::Ok(table)])
    })?;
    let mut send = |epoch, nodes| -> Result<_> {
        let mut rows = moves(schema, nodes, Some(0), 1);
        rows.sort(schema);
        // Epochs come at intervals, in which a broker finishes the transaction before.
        std::thread::sleep(std::time::Duration::from_millis(10));
        let started = Instant::now();
        sink.append(epoch, &rows)?;
        sink.commit()?;
        Ok(started.elapsed())
    };
    let (large, rest) = nodes.split_at(100_000);
    println!("{kind}: 100,000 rows change: {:.1?}", send(1, large)?);
    let small = (2..).zip(rest.chunks(SMALL_EPOCH_NODES)).take(SMALL_EPOCHS);
    let mut times = small
        .map(|(epoch, nodes)| send(epoch, nodes))
        .collect::<Result<Vec<_>>>()?;
    times.sort();
    println!(
        "{kind}: 100 rows change: median {:.1?}, slowest {:.1?}",
        times[SMALL_EPOCHS / 2],
        times[SMALL_EPOCHS - 1]
    );
    Ok(())
}

fn main() -> Result {
    let columns = ["node", "component"]
        .map(|name| Column::new(name, Kind::Text))
        .to_vec();
    let schema = Schema {
        columns,
        key: 1,
        cluster: Some(1),
        score: None,
    };
    let mut nodes: Vec<_> = (0..NODES).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut nodes);
    let mut batches: Vec<_> = nodes
        .chunks(NODES / 2)
        .map(|nodes| moves(&schema, nodes, None, 0))
        .collect();
    timed("sort two batches", || {
        batches.iter_mut().for_each(|batch| batch.sort(&schema))
    });
    let table = timed("merge them", || Rows::merge(&schema, batches));

    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("throughput");
    std::fs::create_dir_all(&folder)?;
    for name in ["t.csv", "t.jsonl", "t.parquet", "t.csv.gz", "t.csv.zst"] {
        let mut file =
            TableFile::create(Some(&folder.join(name)), &schema, &WriteOptions::default())?;
        timed(&format!("write {name}"), || file.write(&table))?;
    }

    let name = format!("bench_{:x}", fastrand::u32(..));
    let server = |variable| std::env::var(variable).ok();
    for (kind, settings) in [
        ("changes", Some("path = 'changes.csv'".into())),
        ("sqlite", Some("path = 't.db'\ntable = 't'".into())),
        (
            "postgres",
            server("GRAPHTIDE_TEST_POSTGRES").map(|url| format!("url = '{url}'\ntable = '{name}'")),
        ),
        (
            "kafka",
            server("GRAPHTIDE_TEST_KAFKA")
                .map(|brokers| format!("brokers = '{brokers}'\ntopic = '{name}'")),
        ),
    ] {
        let Some(settings) = settings else { continue };
        let scratch = tempfile::tempdir_in(&folder)?;
        let mut config: SinkConfig = toml::from_str(&format!("type = '{kind}'\n{settings}"))?;
        config.resolve_paths(scratch.path());
        deliver(kind, &config, &schema, &table, &nodes)?;
    }
    Ok(())
}
