//! Judges result files against a sequential reference.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use crate::input::{self, Graph};
use crate::sequential::louvain::Objective;
use crate::sequential::{self, Row};
use crate::{Algorithm, Options};

fn read(algorithm: Algorithm, path: &std::path::Path, graph: &mut Graph) -> Vec<Row> {
    let mut clusters = HashMap::default();
    let row = |[first, second, third]: [&'static str; 3]| {
        let next = clusters.len() as f64;
        let (number, mut cluster) = (
            |text: &str| text.parse::<f64>().expect("a number"),
            |id| *clusters.entry(id).or_insert(next),
        );
        let (node, key, value) = match algorithm {
            Algorithm::Pagerank => (first, 0, number(second)),
            Algorithm::Ppr => (second, graph.number(first), number(third)),
            Algorithm::Labels => (first, graph.label(second), number(third)),
            Algorithm::Affinity => (first, number(second) as u32, cluster(third)),
            _ => (first, 0, cluster(second)),
        };
        Row {
            node: graph.number(node),
            key,
            value,
        }
    };
    input::rows(input::text(path)).map(row).collect()
}

/// For each file, `ok`, and `error` or `objective`:
/// - partitions: the number of clusters that differ, which must be 0;
/// - PageRank: the total absolute error of the normalised scores;
/// - PPR: the mean over sources of the total absolute error of the rows;
/// - labels: the greatest absolute error of a row.
pub fn judge(options: &Options, graph: &mut Graph, seeds: &[(u32, u32)]) -> Vec<Value> {
    use Algorithm::*;
    let links = sequential::links(options, graph);
    let has_objective = matches!(options.algorithm, Coconductance | Modularity | Correlation);
    let reference = if has_objective {
        Vec::new()
    } else {
        sequential::run(options, graph, &links, seeds, true)
    };
    let expected: HashMap<_, _> = reference
        .iter()
        .map(|row| ((row.node, row.key), row.value))
        .collect();
    let nodes = graph.nodes().len();
    let judge = |path: &std::path::PathBuf| {
        let rows = read(options.algorithm, path, graph);
        let truth = |row: &Row| expected.get(&(row.node, row.key)).copied().unwrap_or(0.0);
        let errors = rows.iter().map(|row| (row.value - truth(row)).abs());
        let (error, ok) = match options.algorithm {
            Components | Affinity => {
                let distinct = |of: &dyn Fn(&Row) -> (u32, u32)| {
                    rows.iter()
                        .map(|row| (row.key, of(row)))
                        .collect::<HashSet<_>>()
                        .len()
                };
                let pairs = distinct(&|row| (row.value as u32, truth(row) as u32));
                let wrong = 2 * pairs
                    - distinct(&|row| (row.value as u32, 0))
                    - distinct(&|row| (0, truth(row) as u32));
                (wrong as f64, wrong == 0 && rows.len() == reference.len())
            }
            Pagerank => {
                let [ours, exact] =
                    [&rows, &reference].map(|rows| rows.iter().map(|row| row.value).sum::<f64>());
                let error: f64 = rows
                    .iter()
                    .map(|row| (row.value / ours - truth(row) / exact).abs())
                    .sum();
                (error, error <= 2e-3 / 0.15 && rows.len() == nodes)
            }
            Ppr => {
                let (error, directions) = (
                    errors.sum::<f64>() / seeds.len() as f64,
                    graph.edges.len() << u32::from(options.undirected),
                );
                (
                    error,
                    error <= options.epsilon * directions as f64 + 1e-3
                        && rows.len() >= seeds.len(),
                )
            }
            Labels => {
                let shown: HashSet<u32> = rows.iter().map(|row| row.node).collect();
                let error = errors.fold(0.0, f64::max);
                (
                    error,
                    error <= 0.02
                        && reference
                            .iter()
                            .all(|row| row.value < 1e-5 || shown.contains(&row.node)),
                )
            }
            _ => {
                let mut cluster = vec![0; graph.names.len()];
                rows.iter()
                    .for_each(|row| cluster[row.node as usize] = row.value as u32);
                return json!({"objective": Objective::new(options, &links).of(&links, &cluster), "ok": rows.len() == nodes});
            }
        };
        json!({"error": error, "ok": ok})
    };
    options.check.iter().map(judge).collect()
}
