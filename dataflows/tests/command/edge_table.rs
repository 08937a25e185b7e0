//! The edge table against a list of contributions, after every epoch.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::scratch::Scratch;

#[derive(Clone, Debug)]
struct Record {
    op: &'static str,
    key: Option<u32>,
    pair: (String, String),
    /// In tenths, so that the oracle's sums are exact.
    weight: i64,
    time: i64,
}

#[derive(Clone, Copy, Debug)]
struct Rules {
    keyed: bool,
    undirected: bool,
    repeats_last: bool,
    unweighted: bool,
    window: Option<i64>,
    min_weight: Option<i64>,
    max_degree: Option<usize>,
}

impl Rules {
    fn flags(self) -> String {
        let switches = [
            (self.keyed, "--key id"),
            (self.undirected, "--undirected"),
            (self.repeats_last, "--repeats last"),
            (self.unweighted, "--unweighted"),
        ];
        let valued = [
            self.window
                .map(|window| format!("--window {window}s --time-format s")),
            self.min_weight
                .map(|tenths| format!("--min-weight {}", tenths as f64 / 10.0)),
            self.max_degree.map(|most| format!("--max-degree {most}")),
        ];
        let switches = switches
            .into_iter()
            .filter(|switch| switch.0)
            .map(|switch| switch.1.to_owned());
        switches
            .chain(valued.into_iter().flatten())
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The `src,dst,weight` rows after `records`.
    fn edges(self, records: &[Record]) -> BTreeSet<String> {
        let mut kept: Vec<Record> = Vec::new();
        for mut record in records.iter().cloned() {
            if self.undirected && record.pair.1 < record.pair.0 {
                record.pair = (record.pair.1, record.pair.0);
            }
            match record.key {
                Some(key) => kept.retain(|old| old.key != Some(key)),
                None if record.op != "insert" || self.repeats_last => {
                    kept.retain(|old| old.pair != record.pair)
                }
                None => {}
            }
            kept.extend((record.op != "delete").then_some(record));
        }
        let latest = records.iter().map(|record| record.time).max().unwrap_or(0);
        let mut weights = BTreeMap::new();
        for record in kept.iter().filter(|record| {
            self.window
                .is_none_or(|window| record.time > latest - window)
        }) {
            let weight = weights.entry(&record.pair).or_insert(0);
            *weight = if self.unweighted {
                10
            } else {
                *weight + record.weight
            };
        }
        weights.retain(|_, weight| self.min_weight.is_none_or(|least| *weight >= least));
        let degree = |node: &String| {
            let ends = weights
                .keys()
                .filter(|(a, b)| a != b)
                .flat_map(|(a, b)| [(a, b), (b, a)]);
            ends.filter(|ends| ends.0 == node)
                .collect::<BTreeSet<_>>()
                .len()
        };
        let visible = weights.iter().filter(|((a, b), _)| {
            self.max_degree
                .is_none_or(|most| degree(a).max(degree(b)) <= most)
        });
        visible
            .map(|((src, dst), weight)| format!("{src},{dst},{:?}", *weight as f64 / 10.0))
            .collect()
    }
}

fn file(records: &[Record]) -> String {
    let line = |Record {
                    op,
                    key,
                    pair,
                    weight,
                    time,
                }: &Record| {
        format!(
            "{op},{},{},{},{},{time}\n",
            key.unwrap_or(0),
            pair.0,
            pair.1,
            *weight as f64 / 10.0
        )
    };
    records.iter().map(line).fold(
        "op,id,src,dst,weight,timestamp\n".to_owned(),
        |text, line| text + &line,
    )
}

#[test]
fn every_epoch_matches_a_replay_of_the_records() {
    for seed in 0..36 {
        let mut random = Rng::with_seed(seed);
        let mut sometimes = |one_in| random.u32(..one_in) == 0;
        let rules = Rules {
            keyed: sometimes(3),
            undirected: sometimes(2),
            repeats_last: sometimes(4),
            unweighted: sometimes(6),
            window: sometimes(2).then_some(25),
            min_weight: sometimes(3).then_some(8),
            max_degree: sometimes(3).then_some(3),
        };
        let records: Vec<Record> = (0..240)
            .map(|at| {
                // Ids drift, so that numbers are freed and used again; every other one is too long to pack.
                let spell =
                    |id| format!("n{id:02}{}", if id % 2 == 0 { "" } else { "-a-longer-id" });
                let mut id = || spell(at / 40 + random.i64(0..8));
                let pair = (id(), id());
                let op = ["insert", "insert", "set", "delete"][random.usize(..4)];
                Record {
                    op,
                    key: rules.keyed.then(|| random.u32(..12)),
                    pair,
                    weight: random.i64(-3..12),
                    time: 100 + at - random.i64(0..30),
                }
            })
            .collect();
        let (first, epoch_size) = (random.usize(1..80), [1, 7, 50][seed as usize / 3 % 3]);
        let scratch = Scratch::with(&[
            ("edges", &file(&records[..first])),
            ("updates", &file(&records[first..])),
        ]);
        let arguments = format!(
            "edges edges --updates updates --epoch-size {epoch_size} --workers {} {}",
            [1, 2, 5][seed as usize % 3],
            rules.flags()
        );
        let epochs = 1 + (records.len() - first).div_ceil(epoch_size);
        for (epoch, table) in scratch.tables(&arguments, epochs).into_iter().enumerate() {
            let applied = records.len().min(first + epoch * epoch_size);
            assert_eq!(
                table,
                rules.edges(&records[..applied]),
                "seed {seed}, epoch {epoch} of {arguments}"
            );
        }
    }
}

#[test]
fn order_holds_across_the_batches_of_a_large_file() {
    let lines = (0..400_000).map(|at| format!("set,n{},hub,{at}\n", at % 3));
    let scratch = Scratch::with(&[(
        "edges",
        &lines.fold("op,src,dst,weight\n".to_owned(), |text, line| text + &line),
    )]);
    assert_eq!(
        scratch.rows("edges edges --workers 5"),
        "n0,hub,399999.0|n1,hub,399997.0|n2,hub,399998.0"
    );
}

#[test]
fn a_large_first_epoch_adds_up_however_its_inserts_end() {
    // Few ids end the backlog early; so does a delete, or else the epoch.
    for (ids, deletes_from, layout) in [
        (20, usize::MAX, "--workers 1"),
        (900, 170_000, "--processes 2 --workers 1"),
        (900, usize::MAX, "--workers 3"),
    ] {
        let mut random = Rng::with_seed(ids);
        let (mut text, mut expected) = ("op,src,dst,weight\n".to_owned(), BTreeMap::new());
        for at in 0..180_000 {
            let pair = [(); 2].map(|()| match random.u64(..ids) {
                id if id % 4 == 0 => format!("a-long-id-{id}"),
                id => id.to_string(),
            });
            let (pair, weight) = (
                pair.join(","),
                [1.0, 1.0, 0.0, -1.0, 0.25][random.usize(..5)],
            );
            if at >= deletes_from {
                text += &format!("delete,{pair},\n");
                expected.remove(&pair);
            } else {
                text += &format!("insert,{pair},{weight}\n");
                *expected.entry(pair).or_insert(0.0) += weight;
            }
        }
        let rows = Scratch::with(&[("edges", &text)]).rows(&format!("edges edges {layout}"));
        let rows = rows.split('|').map(|row| row.rsplit_once(',').unwrap());
        let found: BTreeMap<_, f64> = rows
            .map(|(pair, weight)| (pair.to_owned(), weight.parse().unwrap()))
            .collect();
        assert!(found == expected, "{layout}");
    }
}

#[test]
fn tiny_and_huge_weights_cancel_exactly() {
    let scratch = Scratch::with(&[("edges", "src,dst,weight|a,b,1e12|a,b,1e-9|a,b,-1e12|")]);
    assert_eq!(
        scratch
            .rows("edges edges")
            .rsplit(',')
            .next()
            .unwrap()
            .parse(),
        Ok(1e-9)
    );
}

#[test]
fn filters_hide_edges_but_keep_nodes() {
    let scratch = Scratch::with(&[(
        "edges",
        "src,dst,weight,state|a,hub,1,ok|b,hub,1,ok|c,hub,1,ok|a,b,0.5,ok|c,d,1,void|",
    )]);
    assert_eq!(
        scratch.rows("components edges --max-degree 2 --where state=ok"),
        "a,a|b,a|c,c|hub,hub"
    );
    assert_eq!(
        scratch.rows("components edges --max-degree 2 --min-weight 1"),
        "a,a|b,b|c,c|d,c|hub,hub"
    );
}

#[test]
fn the_summary_and_stats_count_what_happened() {
    let scratch = Scratch::with(&[
        ("edges", "src,dst|a,b|a,b|c,d|"),
        ("updates", "op,src,dst|delete,x,y|insert,b,c|delete,a,c|"),
    ]);
    let run = scratch.run("components edges --updates updates --epoch-size 2 --stats stats");
    assert!(
        run.stderr
            .contains("4 nodes, 3 edges, 1 repeat, 2 ignored deletes")
            && run.stderr.contains("1 cluster "),
        "{}",
        run.stderr
    );
    let epochs = scratch.read("stats");
    let epochs = epochs
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let counts = epochs
        .map(|epoch| ["epoch", "records", "rows_changed"].map(|key| epoch[key].as_u64().unwrap()));
    assert!(counts.eq([[0, 3, 4], [1, 2, 4], [2, 1, 0]]));
}
