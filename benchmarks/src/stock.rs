//! Components and PageRank on differential's stock operators, at their best: integer ids already
//! in memory, narrow times and differences, two spinning workers, and no rows written while timed.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use differential_dataflow::VecCollection;
use differential_dataflow::algorithms::graphs::propagate::propagate_at;
use differential_dataflow::input::Input;
use differential_dataflow::operators::CountTotal;
use differential_dataflow::operators::iterate::Variable;
use serde_json::{Value, json};
use timely::dataflow::operators::vec::{Filter, Map};
use timely::order::Product;

use crate::input::{Change, Graph};
use crate::sequential::Row;
use crate::{Algorithm, Options};

type Collection<'scope, D> = VecCollection<'scope, u32, D, i32>;

/// Enough for 1e-3, starting from the mean score.
const ROUNDS: u16 = 20;
const SCORE_OF_ONE: i64 = 100_000;

fn widened<D: Clone + 'static>(
    collection: Collection<'_, D>,
    factor: i64,
) -> VecCollection<'_, u32, D, i64> {
    VecCollection::new(
        collection
            .inner
            .map(move |(data, time, diff)| (data, time, i64::from(diff) * factor)),
    )
}

/// A line of `/proc/self/status`, in bytes.
fn memory(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(field))
        .expect("a known field");
    line.trim_end_matches("kB")
        .trim()
        .parse::<u64>()
        .expect("a size")
        * 1024
}

/// Labels enter in order of magnitude, which is what makes `propagate_at` fast.
fn components<'scope>(
    edges: Collection<'scope, (u32, u32)>,
    nodes: Collection<'scope, u32>,
) -> VecCollection<'scope, u32, (u32, u32), i64> {
    let labels = propagate_at(edges, nodes.map(|node| (node, node)), |label| {
        (*label).into()
    });
    widened(labels, 1)
}

/// A score is a count of surfers.
fn pagerank<'scope>(
    edges: Collection<'scope, (u32, u32)>,
    nodes: Collection<'scope, u32>,
) -> VecCollection<'scope, u32, (u32, u32), i64> {
    let outer = edges.scope();
    let edges = widened(edges, 1);
    let (degrees, edges) = (
        edges
            .clone()
            .map(|edge| edge.0)
            .count_total_core::<i64>()
            .arrange_by_key(),
        edges.arrange_by_key(),
    );
    let surfers = |share: i64| widened(nodes.clone(), SCORE_OF_ONE * share / 100);
    let scores = outer.iterative::<u16, _, _>(|scope| {
        let (variable, scores) = Variable::new_from(surfers(100).enter(scope), Product::new(0, 1));
        let counted = scores
            .clone()
            .count_core::<i64>()
            .join_core(degrees.enter(scope), |&node, &score, &degree| {
                Some((node, score * 85 / 100 / degree))
            });
        let leaving = counted.explode(|(node, share)| Some(((node, ()), share)));
        let next = leaving
            .join_core(edges.enter(scope), |_, (), &target| Some(target))
            .concat(surfers(15).enter(scope))
            .consolidate();
        let within_rounds = next
            .concat(surfers(100).enter(scope).negate())
            .inner
            .filter(|update| update.1.inner < ROUNDS);
        variable.set(VecCollection::new(within_rounds).concat(surfers(100).enter(scope)));
        scores.leave(outer)
    });
    scores.map(|node| (node, 0))
}

/// The time of the load and of each epoch, and the peak memory beyond the input's.
pub fn run(options: &Options, graph: Graph, changes: Vec<Change>) -> Value {
    let (algorithm, epoch_size) = (options.algorithm, options.epoch_size);
    let both_ways = options.undirected || algorithm == Algorithm::Components;
    let (input, output) = (
        Arc::new((
            graph.edges.clone(),
            graph.names.len() as u32,
            changes.clone(),
        )),
        Arc::new(Mutex::new(Vec::new())),
    );
    let (sink, input_bytes) = (output.clone(), memory("VmRSS:"));
    let workers = timely::execute(timely::Config::process(2), move |worker| {
        let (index, sink, (initial, node_count, changes)) = (worker.index(), sink.clone(), &*input);
        let (mut edges, probe) = worker.dataflow(|scope| {
            let (input, edges) = scope.new_collection::<(u32, u32), i32>();
            let nodes = scope
                .new_collection_from_raw(
                    (0..*node_count)
                        .skip(index)
                        .step_by(2)
                        .map(|node| (node, 0, 1)),
                )
                .1;
            let rows = if algorithm == Algorithm::Components {
                components(edges, nodes)
            } else {
                pagerank(edges, nodes)
            };
            let rows = rows.consolidate().inspect_batch(move |_, updates| {
                sink.lock()
                    .unwrap()
                    .extend(updates.iter().map(|update| (update.0, update.2)))
            });
            (input, rows.probe().0)
        });

        let mut millis = Vec::new();
        for (epoch, changes) in
            (1..).zip(std::iter::once(&changes[..0]).chain(changes.chunks(epoch_size)))
        {
            let started = Instant::now();
            let initial = initial
                .iter()
                .take(if epoch == 1 { usize::MAX } else { 0 })
                .map(|&(src, dst)| (true, src, dst));
            for (insert, src, dst) in initial
                .chain(changes.iter().copied())
                .skip(index)
                .step_by(2)
            {
                let directions = 1 + usize::from(both_ways && src != dst);
                [(src, dst), (dst, src)][..directions]
                    .iter()
                    .for_each(|&edge| edges.update(edge, if insert { 1 } else { -1 }));
            }
            edges.advance_to(epoch);
            edges.flush();
            worker.step_while(|| probe.less_than(&epoch));
            millis.push(started.elapsed().as_secs_f64() * 1e3);
        }
        millis
    });
    let millis = workers
        .expect("the workers start")
        .join()
        .swap_remove(0)
        .expect("worker 0 finishes");

    let peak_bytes = memory("VmHWM:") - input_bytes;

    let (mut graph, mut rows) = (graph, std::mem::take(&mut *output.lock().unwrap()));
    graph.apply(&changes);
    differential_dataflow::consolidation::consolidate(&mut rows);
    let present = graph.nodes();
    rows.retain(|((node, _), _)| present.binary_search(node).is_ok());
    let value = |label: u32, count: i64| {
        if algorithm == Algorithm::Components {
            label.into()
        } else {
            count as f64
        }
    };
    crate::write(
        options,
        &graph,
        &rows
            .into_iter()
            .map(|((node, label), count)| Row {
                node,
                key: 0,
                value: value(label, count),
            })
            .collect::<Vec<_>>(),
    );
    json!({"epochs_ms": millis, "peak_bytes": peak_bytes})
}
