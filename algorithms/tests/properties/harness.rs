//! Runs a dataflow over a history, and accumulates its output at each epoch.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use differential_dataflow::ExchangeData;
use differential_dataflow::input::{Input, InputSession};
use graphtide_algorithms::{Collection, Edge, Graph, Labelled, Name, NameIndex};
use timely::{CommunicationConfig, Config};

use crate::histories::{History, Snapshot};

/// The rows after each epoch. They must be the same on 1, 2 and 5 workers, whether or not messages
/// are serialized, and with 1, 3 or all epochs in flight.
pub fn rows_by_epoch<D: ExchangeData>(
    history: &History,
    dataflow: impl for<'a> Fn(Graph<'a>, Collection<'a, Labelled>) -> Collection<'a, D>
    + Copy
    + Send
    + Sync
    + 'static,
) -> Vec<Vec<D>> {
    let rows = run(history, CommunicationConfig::Thread, 1, dataflow);
    for (communication, in_flight) in [
        (CommunicationConfig::ProcessBinary(2), 3),
        (CommunicationConfig::Process(5), u64::MAX),
    ] {
        let title = format!("{}, {communication:?}", history.title);
        for (epoch, (others, expected)) in run(history, communication, in_flight, dataflow)
            .iter()
            .zip(&rows)
            .enumerate()
        {
            assert_eq!(
                others, expected,
                "epoch {epoch} of {title} differs from one worker's"
            );
        }
    }
    rows
}

fn run<D: ExchangeData>(
    history: &History,
    communication: CommunicationConfig,
    in_flight: u64,
    dataflow: impl for<'a> Fn(Graph<'a>, Collection<'a, Labelled>) -> Collection<'a, D>
    + Copy
    + Send
    + Sync
    + 'static,
) -> Vec<Vec<D>> {
    let updates = Arc::new(Mutex::new(Vec::new()));
    let (sink, snapshots) = (updates.clone(), history.snapshots.clone());
    let config = Config {
        communication,
        worker: timely::WorkerConfig::default().idle_spin(std::time::Duration::ZERO),
    };
    let workers = timely::execute(config, move |worker| {
        let sink = sink.clone();
        let (mut edge_input, mut seed_input, probe) = worker.dataflow(|scope| {
            let ((edge_input, edges), (seed_input, seeds)) = (
                scope.new_collection(),
                scope.new_collection::<Labelled, _>(),
            );
            let mut graph = Graph::new(edges);
            let named = graph
                .nodes
                .clone()
                .concat(seeds.clone().map(|seed| seed.node))
                .distinct();
            graph.names = NameIndex::new(named.map(|node| (node, Name::from(node))));
            let rows = dataflow(graph, seeds)
                .inspect(move |update| sink.lock().unwrap().push(update.clone()));
            (edge_input, seed_input, rows.probe().0)
        });
        let share = (worker.index(), worker.peers());
        let mut before = &Snapshot::default();
        for (next, now) in (1_u64..).zip(&snapshots) {
            feed(
                &mut edge_input,
                &before.edges,
                &now.edges,
                share,
                next,
                |&(src, dst), &weight| Edge::new(src, dst, weight),
            );
            feed(
                &mut seed_input,
                &before.seeds,
                &now.seeds,
                share,
                next,
                |&node, &(label, score)| Labelled {
                    node,
                    label: label.into(),
                    score: score.into(),
                },
            );
            worker.step_or_park_while(None, || {
                probe.less_than(&next.saturating_sub(in_flight - 1))
            });
            before = now;
        }
    });
    drop(workers.unwrap());

    let updates = updates.lock().unwrap();
    let mut counts = BTreeMap::new();
    let rows_at = |epoch| {
        for (row, _, diff) in updates.iter().filter(|update| update.1 == epoch) {
            *counts.entry(row.clone()).or_insert(0) += diff;
        }
        counts.retain(|_, count| *count != 0);
        assert!(
            counts.values().all(|&count| count == 1),
            "epoch {epoch} of {}: {counts:?}",
            history.title
        );
        counts.keys().cloned().collect()
    };
    (0..history.snapshots.len() as u64).map(rows_at).collect()
}

/// Gives this worker's share of the difference between two tables, and moves on to epoch `next`.
fn feed<K: Ord, V: PartialEq, D: ExchangeData>(
    input: &mut InputSession<u64, D, isize>,
    before: &BTreeMap<K, V>,
    now: &BTreeMap<K, V>,
    (index, peers): (usize, usize),
    next: u64,
    row: impl Fn(&K, &V) -> D,
) {
    for (table, other, diff) in [(before, now, -1), (now, before, 1)] {
        let changed = table
            .iter()
            .filter(|(key, value)| other.get(key) != Some(value));
        changed
            .skip(index)
            .step_by(peers)
            .for_each(|(key, value)| input.update(row(key, value), diff));
    }
    input.advance_to(next);
    input.flush();
}
