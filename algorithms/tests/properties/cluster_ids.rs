use std::collections::{BTreeMap, BTreeSet};

use graphtide_algorithms::{ClusterIds, Name, Node, cluster_ids, components};

use crate::harness::rows_by_epoch;
use crate::histories::{History, Snapshot, histories};
use crate::oracles::smallest_connected;

fn sticky_ids(history: &History) -> Vec<BTreeMap<Node, Name>> {
    let rows = rows_by_epoch(history, |graph, _| {
        cluster_ids(&graph, components(&graph), ClusterIds::Sticky, None)
    });
    rows.into_iter().map(BTreeMap::from_iter).collect()
}

#[test]
fn sticky_ids_name_the_partition_and_follow_the_largest_overlap() {
    for history in histories(60) {
        let (mut before, mut retired) = (BTreeMap::<Node, Name>::new(), BTreeSet::new());
        for (epoch, (ids, snapshot)) in sticky_ids(&history)
            .into_iter()
            .zip(&history.snapshots)
            .enumerate()
        {
            let context = format!("epoch {epoch} of {}", history.title);
            let truth = smallest_connected(snapshot.nodes(), snapshot.edges.keys().copied());
            assert!(
                ids.keys().eq(truth.keys())
                    && truth.iter().all(|(node, least)| ids[node] == ids[least]),
                "{context}"
            );
            let live: BTreeSet<_> = ids.values().cloned().collect();
            assert_eq!(
                live.len(),
                truth.values().collect::<BTreeSet<_>>().len(),
                "{context}"
            );
            assert!(live.is_disjoint(&retired), "{context}");

            let mut overlaps = BTreeMap::new();
            for (node, old) in before.iter().filter(|(node, _)| ids.contains_key(node)) {
                *overlaps.entry((old, &ids[node])).or_insert(0) += 1;
            }
            // In a greedy matching, an overlap is passed over only for one at least as large.
            let kept = |id| overlaps.get(&(id, id)).copied().unwrap_or(0);
            for (&(old, new), &size) in &overlaps {
                assert!(
                    kept(old).max(kept(new)) >= size,
                    "{context}: {size} nodes went from {old} to {new}"
                );
            }
            retired.extend(before.into_values().filter(|id| !live.contains(id)));
            before = ids;
        }
    }
}

#[test]
fn a_sliding_path_keeps_its_id_as_its_smallest_member_leaves() {
    let path = |start| Snapshot {
        edges: (start..start + 50)
            .map(|node| ((node, node + 1), 1.0))
            .collect(),
        ..Snapshot::default()
    };
    let ids = sticky_ids(&History {
        title: "sliding".into(),
        snapshots: (0..120).map(path).collect(),
    });
    assert_eq!(
        ids.iter()
            .flat_map(BTreeMap::values)
            .collect::<BTreeSet<_>>()
            .len(),
        1
    );
}

#[test]
fn clusters_inherit_the_ids_of_an_earlier_run() {
    let edges = [((0, 1), 1.0), ((1, 2), 1.0), ((3, 4), 1.0)].into();
    let history = History {
        title: "inherited".into(),
        snapshots: vec![Snapshot {
            edges,
            ..Snapshot::default()
        }],
    };
    let rows = rows_by_epoch(&history, |graph, _| {
        let earlier = graph
            .nodes
            .clone()
            .map(|node| (node, Name::from(if node < 2 { "old" } else { "older" })));
        cluster_ids(
            &graph,
            components(&graph),
            ClusterIds::Sticky,
            Some(earlier),
        )
    });
    assert!(
        rows[0]
            .iter()
            .map(|row| row.1.as_str())
            .eq(["old", "old", "old", "older", "older"]),
        "{rows:?}"
    );
}
