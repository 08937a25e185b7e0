//! Restores the names of nodes in results.

use std::collections::BTreeMap;

use differential_dataflow::AsCollection;
use timely::ExchangeData;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::generic::Operator;

use crate::operators::{NameTable, Partition, to_owners};
use crate::{Collection, Graph, Name, Node};

/// Replaces the node in each row by its name: a join with `graph.names`, as an array look-up.
/// Rows pass straight through once their epoch's names are in, and keep their order.
///
/// A row must be retracted no later than its node's name.
pub fn named<'scope, D: ExchangeData + Clone>(
    graph: &Graph<'scope>,
    rows: Collection<'scope, (Node, D)>,
) -> Collection<'scope, (Name, D)> {
    let scope = rows.scope();
    let blank = NameTable::new(Partition::new(scope.index(), scope.peers()));
    let mut tables = BTreeMap::from([(0, blank)]);
    let mut waiting = Vec::new();
    let by_node = to_owners(|row: &(Node, D)| row.0);
    let snapshots = graph.names.snapshots.clone().inner;
    let named = rows
        .inner
        .binary_frontier(snapshots, by_node, Pipeline, "Named", |_, _| {
            move |(rows, rows_frontier), (snapshots, names_frontier), output| {
                snapshots.for_each(|_, snapshots| {
                    tables.extend(snapshots.drain(..).map(|(table, epoch, _)| (epoch, table)))
                });
                rows.for_each(|capability, rows| {
                    waiting.push((capability.retain_stamp(0), std::mem::take(rows)))
                });
                let is_ready = |(_, rows): &mut (_, Vec<(_, u64, _)>)| {
                    let latest = rows.iter().map(|row| row.1).max();
                    latest.is_none_or(|epoch| !names_frontier.less_equal(&epoch))
                };
                for (capability, rows) in waiting.extract_if(.., is_ready) {
                    let mut named = Vec::with_capacity(rows.len());
                    let newest = as_of(&tables, u64::MAX).1;
                    rows.iter()
                        .for_each(|((node, _), ..)| newest.prefetch(*node));
                    let mut current = None;
                    for ((node, data), epoch, diff) in rows {
                        let names = match current {
                            Some((same, names)) if same == epoch => names,
                            _ => current.insert((epoch, as_of(&tables, epoch).1)).1,
                        };
                        named.push(((names[node].clone(), data), epoch, diff));
                    }
                    output.session(&capability).give_container(&mut named);
                }
                let held = waiting
                    .iter()
                    .flat_map(|(_, rows)| rows.iter().map(|row| row.1));
                let earliest = held.chain(rows_frontier.frontier().iter().copied()).min();
                let needed = *as_of(&tables, earliest.unwrap_or(u64::MAX)).0;
                tables.retain(|&epoch, _| epoch >= needed);
            }
        });
    named.as_collection()
}

fn as_of(tables: &BTreeMap<u64, NameTable>, epoch: u64) -> (&u64, &NameTable) {
    let latest = tables.range(..=epoch).next_back();
    latest.expect("a table is kept until a later one serves")
}
