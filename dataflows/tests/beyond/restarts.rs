//! Pipelines whose input changes between runs, against fresh commands.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::site::{Site, Table, view};
use crate::{leading, table};

const SPREADS: [&str; 3] = ["--workers 1", "--workers 3", "--processes 2 --workers 1"];

fn source(name: &str) -> String {
    format!("[sources.{name}]\ntype = 'file'\npath = '{name}.csv'\nfollow = true\n")
}

fn change_vectors(site: &Site, file: &str, count: usize, random: &mut Rng) {
    for _ in 0..count {
        let (id, [x, y]) = (random.u32(..30), [(); 2].map(|()| random.f32() - 0.5));
        let op = if random.u32(..4) == 0 {
            "delete"
        } else {
            "set"
        };
        site.append(file, &format!("{op},n{id},{x},{y}\n"));
    }
}

/// The members of each cluster.
fn communities(rows: Table) -> BTreeSet<BTreeSet<String>> {
    let mut members = BTreeMap::<_, BTreeSet<_>>::new();
    for row in rows {
        members
            .entry(row[1].clone())
            .or_default()
            .insert(row[0].clone());
    }
    members.into_values().collect()
}

#[test]
fn graph_signals_survive_restarts() {
    let views = [
        view("closed", "algorithm = 'triangles'"),
        view("alike", "algorithm = 'similar'\nmeasure = 'jaccard'"),
        view("smooth", "algorithm = 'propagate'\nfeatures = 'features'"),
        view(
            "circles",
            "algorithm = 'personas'\nclustering = 'components'",
        ),
        view("groups", "algorithm = 'personas'"),
    ];
    let pipeline = source("edges") + &source("features") + &views.concat();
    let site = Site::new(&pipeline, "op,src,dst\n");
    site.write("features.csv", "op,id,x,y\n");
    let mut random = Rng::with_seed(5);
    for spread in SPREADS {
        for _ in 0..50 {
            let (src, step) = (random.u32(..30), random.u32(1..4));
            let op = if random.u32(..4) == 0 {
                "delete"
            } else {
                "insert"
            };
            site.append("edges.csv", &format!("{op},n{src},n{}\n", src + step));
        }
        change_vectors(&site, "features.csv", 20, &mut random);
        site.once(spread);
        assert_eq!(site.table("closed"), site.result("triangles edges.csv"));
        assert_eq!(
            site.table("alike"),
            site.result("similar edges.csv --measure jaccard")
        );
        assert_eq!(
            site.table("smooth"),
            site.result("propagate edges.csv --features features.csv")
        );
        let fresh = site.result("personas edges.csv --clustering components");
        assert_eq!(
            communities(site.table_of_pairs("circles")),
            communities(fresh)
        );
    }

    // An edge far away must leave every cluster its id.
    let before = site.table_of_pairs("circles");
    site.append("edges.csv", "insert,x,y\n");
    site.once("");
    let after = site.table_of_pairs("circles");
    assert_eq!(leading(&after ^ &before, 1), table("x y"));
    let ids = |rows: &Table| BTreeSet::from_iter(rows.iter().map(|row| row[1].clone()));
    assert!(ids(&before).len() > 3);
}

impl Site {
    /// The table of a changelog whose key is the whole row.
    fn table_of_pairs(&self, view: &str) -> Table {
        let mut table = Table::new();
        for line in self.read(&format!("{view}.csv")).lines().skip(1) {
            let mut row = crate::site::cells(line);
            let is_insertion = row.drain(..2).next_back().unwrap() == "1";
            assert!(
                if is_insertion {
                    table.insert(row)
                } else {
                    table.remove(&row)
                },
                "{line}"
            );
        }
        table
    }
}

#[test]
fn points_flow_through_to_clusters() {
    let pipeline = |k| {
        let near = format!("algorithm = 'knn'\npoints = 'points'\nk = {k}");
        let views = [
            view("graph", "algorithm = 'edges'"),
            view("near", &near),
            view("tiers", "algorithm = 'affinity'\nlevels = 1"),
        ];
        format!(
            "checkpoint_interval = '1ms'\n[graph]\nedges = ['near']\n{}{}",
            source("points"),
            views.concat()
        )
    };
    let site = Site::new("", "");
    site.write("points.csv", "op,id,x,y\n");
    let mut random = Rng::with_seed(2);
    for (spread, k, changes) in [(0, 3, 40), (1, 3, 15), (2, 3, 15), (0, 12, 0), (1, 2, 5)] {
        site.write("pipeline.toml", &pipeline(k));
        change_vectors(&site, "points.csv", changes, &mut random);
        site.once(SPREADS[spread]);
        let near = site.result(&format!("knn points.csv --k {k}"));
        assert_eq!(site.table("near"), near);
        let pair = |mut row: Vec<String>| {
            row[..2].sort();
            row[2] = format!("{:.9}", row[2].parse::<f64>().unwrap());
            row
        };
        let pairs: Table = near.iter().cloned().map(pair).collect();
        assert!(pairs.len() < near.len());
        assert_eq!(
            Table::from_iter(site.table("graph").into_iter().map(pair)),
            pairs
        );

        site.write("chosen.csv", &site.read("result.csv"));
        let fresh = site
            .result("affinity chosen.csv --undirected --repeats last --min-weight 0 --levels 1");
        let without_level = |rows: Table| {
            rows.into_iter()
                .map(|row| vec![row[0].clone(), row[2].clone()])
                .collect()
        };
        assert_eq!(
            communities(without_level(site.table("tiers"))),
            communities(without_level(fresh))
        );
    }
    let logs = ["graph.csv", "near.csv", "tiers.csv"];
    let before = logs.map(|log| site.read(log));
    site.once("");
    assert_eq!(logs.map(|log| site.read(log)), before);
}

#[test]
fn row_numbers_go_on_after_a_restart() {
    let near = view(
        "near",
        "algorithm = 'knn'\npoints = 'points'\nk = 1\nmetric = 'euclidean'",
    );
    let site = Site::new(
        &format!("checkpoint_interval = '1ms'\n{}{near}", source("points")),
        "",
    );
    site.write("points.csv", "x\n0.5\n1.5\n2.75\nbad\n");
    site.once("");
    site.append("points.csv", "3.0\n");
    site.once("");
    assert_eq!(leading(site.table("near"), 2), table("0,1 1,0 2,4 4,2"));
}
