use std::collections::{BTreeMap, BTreeSet, HashSet};

use fastrand::Rng;
use graphtide_sinks::{Pieces, Rows, Table, Value, compare_ids};

use crate::{changes, components, levels, scores};

/// The order of ids, stated without digits or prefixes.
fn rank(id: &str) -> (bool, usize, String) {
    let plain = !id.is_empty()
        && id.bytes().all(|byte| byte.is_ascii_digit())
        && (id == "0" || !id.starts_with('0'));
    (!plain, if plain { id.len() } else { 0 }, id.to_owned())
}

fn random_id(rng: &mut Rng) -> String {
    const PIECES: [&str; 10] = [
        "0",
        "1",
        "9",
        "1",
        "a",
        "\0",
        "é",
        "account:",
        "123456789",
        "999999999",
    ];
    (0..rng.usize(0..5))
        .map(|_| PIECES[rng.usize(..PIECES.len())])
        .collect()
}

#[test]
fn plain_integers_come_first_by_value() {
    let ids = [
        "0",
        "7",
        "10",
        "9999999999999999999999",
        "-1",
        "007",
        "1e3",
        "a",
    ];
    assert!(ids.is_sorted_by(|a, b| compare_ids(a, b).is_lt()));
}

#[test]
fn order_does_not_depend_on_the_number_of_batches() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let expected: BTreeSet<_> = (0..1000)
            .map(|_| {
                (
                    rank(&random_id(&mut rng)),
                    rng.i64(-2..2),
                    if rng.bool() { 1 } else { -1 },
                )
            })
            .collect();
        let mut all: Vec<_> = expected
            .iter()
            .map(|((_, _, id), level, diff)| (id.as_str(), *level, 0.5, *diff))
            .collect();
        let expected = scores(&all);
        rng.shuffle(&mut all);
        for workers in [1, 2, 5] {
            let mut batches: Vec<_> = all
                .chunks(all.len().div_ceil(workers))
                .map(scores)
                .collect();
            batches.push(Rows::default());
            batches.iter_mut().for_each(|batch| batch.sort(&levels()));
            assert_eq!(Rows::merge(&levels(), batches), expected);
        }
    }
}

#[test]
fn integers_of_every_length_merge_in_order_from_many_pieces() {
    let mut rng = Rng::with_seed(1);
    let id = |_| match rng.u64(..) >> rng.u32(30..50) {
        number if number % 7 == 0 => format!("0{number}"),
        number if number % 7 == 1 => format!("{number}{}", ["/", ":", "é"][rng.usize(..3)]),
        number => number.to_string(),
    };
    let ids: HashSet<String> = (0..170_000).map(id).collect();
    let mut pieces = Pieces::new(components());
    for id in &ids {
        pieces.push(&[Value::Text(id), Value::Text("c")], 1);
    }
    let pieces = pieces.finish();
    assert!(pieces.len() > 2);
    let mut expected: Vec<_> = ids.iter().map(|id| (id.as_str(), "c", 1)).collect();
    expected.sort_by_cached_key(|row| rank(row.0));
    assert!(Rows::merge(&components(), pieces) == changes(&expected));
}

#[test]
fn a_table_is_the_sum_of_its_epochs() {
    let mut rng = Rng::with_seed(1);
    let mut table = Table::new(components());
    let mut expected = BTreeMap::<_, String>::new();
    for epoch in 0..1500 {
        let mut rows = Rows::new(&components());
        let nodes: BTreeSet<_> = (0..rng.usize(..12)).map(|_| random_id(&mut rng)).collect();
        for node in nodes {
            if let Some(old) = expected.remove(&rank(&node)) {
                rows.push(&[Value::Text(&node), Value::Text(&old)], -1);
            }
            if rng.bool() {
                rows.push(&[Value::Text(&node), Value::Text(&epoch.to_string())], 1);
                expected.insert(rank(&node), epoch.to_string());
            }
        }
        rows.sort(&components());
        table.apply(rows);
        if epoch % 499 < 2 {
            let current: Vec<_> = expected
                .iter()
                .map(|((_, _, node), value)| (node.as_str(), value.as_str(), 1))
                .collect();
            assert_eq!(table.rows(), &changes(&current));
        }
    }
}

#[test]
fn a_large_table_sorts_and_changes_across_its_blocks() {
    let ids: Vec<_> = (0..140_000).map(|id| id.to_string()).collect();
    let rows = |wanted: fn(usize) -> bool, diff| -> Vec<_> {
        let ids = ids.iter().enumerate().filter(|&(at, _)| wanted(at));
        ids.map(|(_, id)| (id.as_str(), id.as_str(), diff))
            .collect()
    };
    let mut table = Table::new(components());
    for mut epoch in [
        rows(|at| at % 50 != 49, 1),
        [rows(|at| at % 50 == 49, 1), rows(|at| at % 50 == 7, -1)].concat(),
    ] {
        epoch.rotate_left(1000);
        let mut epoch = changes(&epoch);
        epoch.sort(&components());
        table.apply(epoch);
    }
    assert!(*table.rows() == changes(&rows(|at| at % 50 != 7, 1)));
}

#[test]
fn rows_survive_serialisation() {
    let rows = scores(&[("é", -3, 0.1, -1), ("", i64::MAX, 1e-300, 1)]);
    let bytes = bincode::serialize(&rows).unwrap();
    assert_eq!(bincode::deserialize::<Rows>(&bytes).unwrap(), rows);
}
