//! The clustering commands on graphs whose answers can be worked out by hand, and `evaluate`.

use crate::scratch::{Scratch, assert_scores, figure};

/// Two triangles joined by the edge c-x.
const TRIANGLES: &str = "src,dst|a,b|b,c|c,a|x,y|y,z|z,x|c,x|";
const APART: &str = "a,a|b,a|c,a|x,x|y,x|z,x";

#[test]
fn objectives_separate_two_triangles() {
    let scratch = Scratch::with(&[("edges", TRIANGLES)]);
    for (command, objective) in [
        ("coconductance", 12.0 / 7.0),
        ("modularity", 6.0 / 7.0 - 0.5),
        ("correlation --resolution 0.5", 3.0),
    ] {
        let command = format!("{command} edges");
        assert_eq!(scratch.rows(&command), APART);
        assert!(
            (figure(&scratch.run(&command), "objective: ") - objective).abs() < 1e-6,
            "{command}"
        );
    }
}

#[test]
fn correlation_keeps_enemies_apart() {
    let scratch = Scratch::with(&[("edges", "src,dst,weight|a,b,3|b,c,1|a,c,-5|c,d,2|")]);
    assert_eq!(scratch.rows("correlation edges"), "a,a|b,a|c,c|d,c");
    assert_eq!(
        scratch.rows("correlation edges --offset 2.5"),
        "a,a|b,a|c,c|d,d"
    );
}

#[test]
fn affinity_weighs_the_edges_between_clusters_by_its_linkage() {
    // Level 1 has the pairs ab and cd, joined by weights 3 and 1.
    let scratch = Scratch::with(&[("edges", "src,dst,weight|a,b,9|c,d,9|a,c,3|b,d,1|")]);
    let merges = |options: &str| {
        scratch
            .rows(&format!("affinity edges --levels 2 {options}"))
            .contains("d,2,a")
    };
    for (linkage, value) in [
        ("average", 1.0),
        ("cut-sparsity", 2.0),
        ("sum", 4.0),
        ("max", 3.0),
    ] {
        assert!(
            merges(&format!("--linkage {linkage} --threshold 9,{value}")),
            "{linkage}"
        );
        assert!(
            !merges(&format!("--linkage {linkage} --threshold {}", value + 0.01)),
            "{linkage}"
        );
    }
    assert!(merges("--min-size 3") && !merges("--min-size 2"));
    assert_eq!(
        scratch.rows("affinity edges --levels 2"),
        "a,1,a|a,2,a|b,1,a|b,2,a|c,1,c|c,2,a|d,1,c|d,2,a"
    );
}

#[test]
fn a_merge_changes_only_the_smaller_side() {
    let scratch = Scratch::with(&[
        ("edges", "src,dst|a,b|x,y|y,z|"),
        ("updates", "op,src,dst|insert,b,x|delete,b,x|"),
    ]);
    let tables = scratch.tables("components edges --updates updates --epoch-size 1", 3);
    for (before, after) in tables.iter().zip(&tables[1..]) {
        assert!(
            after.difference(before).map(|row| &row[..1]).eq(["a", "b"]),
            "{tables:?}"
        );
    }
}

#[test]
fn evaluate_scores_each_level() {
    let levels = "node,level,cluster|a,1,p|b,1,p|c,1,p|x,1,q|y,1,q|z,1,q|a,2,r|b,2,r|c,2,r|x,2,r|y,2,r|z,2,r|";
    let scratch = Scratch::with(&[
        ("edges", TRIANGLES),
        ("levels", levels),
        ("classes", "node,label|a,1|b,1|c,2|x,2|y,2|z,2|"),
    ]);
    let report = scratch
        .run("evaluate edges levels --classes classes")
        .stdout;
    let mut lines = report.lines();
    assert_eq!(
        lines.next(),
        Some("level,clusters,coconductance,modularity,adjusted_rand,precision,recall")
    );
    // Of 15 pairs, 7 share a class, 6 a cluster and 4 both.
    let first = [
        1.0,
        2.0,
        12.0 / 7.0,
        6.0 / 7.0 - 0.5,
        (4.0 - 2.8) / (6.5 - 2.8),
        (2.0 / 3.0 + 1.0) / 2.0,
        (1.0 + 0.75) / 2.0,
    ];
    for expected in [first, [2.0, 1.0, 1.0, 0.0, 0.0, 0.5, 1.0]] {
        let found = lines
            .next()
            .unwrap()
            .split(',')
            .map(|cell| cell.parse::<f64>().unwrap());
        assert!(
            found
                .zip(expected)
                .all(|(found, expected)| (found - expected).abs() < 1e-9),
            "{report}"
        );
    }
}

#[test]
fn evaluate_matches_overlapping_communities() {
    let scratch = Scratch::with(&[
        ("edges", TRIANGLES),
        ("communities", "a\tb|c\tx\ty\tz|b\tc\tx|"),
    ]);
    scratch.run("modularity edges -o clusters.jsonl");
    let report = scratch
        .run("evaluate edges clusters.jsonl --communities communities --matches matches.csv")
        .stdout;
    assert!(
        report.starts_with("level,clusters,coconductance,modularity,precision,recall\n"),
        "{report}"
    );
    let matches = scratch.read("matches.csv");
    let precisions: Vec<_> = matches
        .lines()
        .skip(1)
        .map(|row| row.rsplit_once(',').unwrap().0)
        .collect();
    assert_scores(
        &precisions.join("|"),
        &[("1,1,a", 2.0 / 3.0), ("1,2,x", 1.0), ("1,3,a", 2.0 / 3.0)],
        1e-9,
    );
}
