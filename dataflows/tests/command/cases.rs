//! Small inputs with known answers, of kinds that graph libraries get wrong.

use crate::scratch::{Scratch, assert_scores, figure};

const EXACT_PAGERANK: &str = "pagerank edges --normalize --tolerance 1e-9";
const TRIANGLE: &str = "src,dst|a,b|b,c|c,a|";

fn rows(edges: &str, arguments: &str) -> String {
    Scratch::with(&[("edges", edges)]).rows(arguments)
}

#[test]
fn direction_does_not_split_a_component() {
    assert_eq!(
        rows("0 4|4 3|2 3|2 1|", "components edges"),
        "0,0|1,0|2,0|3,0|4,0"
    );
}

#[test]
fn a_pair_is_joined_until_its_last_key_goes() {
    let scratch = Scratch::with(&[
        ("edges", "id,src,dst|1,a,b|2,a,b|3,b,a|"),
        ("updates", "op,id,src,dst|delete,1,,|delete,2,,|delete,3,,|"),
    ]);
    let tables = scratch.tables(
        "components edges --key id --updates updates --epoch-size 1",
        4,
    );
    assert!(tables.iter().map(|table| table.len()).eq([2, 2, 2, 0]));
}

#[test]
fn records_of_one_epoch_apply_in_order() {
    let scratch = Scratch::with(&[
        ("edges", "op,src,dst|+,a,b|-,a,b|+,a,b|"),
        ("updates", "op,src,dst|-,a,b|+,a,b|-,a,b|"),
    ]);
    assert!(
        scratch
            .tables("components edges --updates updates", 2)
            .iter()
            .map(|table| table.len())
            .eq([2, 0])
    );
}

#[test]
fn pagerank_follows_an_insert_and_a_delete() {
    let scratch = Scratch::with(&[
        ("edges", TRIANGLE),
        ("insert", "op,src,dst|insert,b,a|"),
        ("delete", "op,src,dst|delete,c,a|"),
    ]);
    let after = |file| scratch.rows(&format!("{EXACT_PAGERANK} --updates {file}"));
    assert_scores(
        &after("insert"),
        &[("a", 0.397400), ("b", 0.387790), ("c", 0.214811)],
        1e-6,
    );
    assert_scores(
        &after("delete"),
        &[("a", 0.184417), ("b", 0.341171), ("c", 0.474412)],
        1e-6,
    );
}

#[test]
fn a_zero_weight_carries_nothing_and_an_empty_one_is_one() {
    let third = 1.0 / 3.0;
    assert_scores(
        &rows("src,dst,weight|a,b,1|b,c,1|c,a,1|b,a,0|", EXACT_PAGERANK),
        &[("a", third), ("b", third), ("c", third)],
        1e-6,
    );
    assert_scores(
        &rows("src,dst,weight|a,b,|a,c,0.05|", EXACT_PAGERANK),
        &[("a", 0.259740), ("b", 0.470006), ("c", 0.270254)],
        1e-6,
    );
    assert_eq!(rows("src,dst,weight|a,b,0|", "components edges"), "a,a|b,a");
}

#[test]
fn ppr_returns_to_its_source_from_dead_ends() {
    assert_eq!(rows("src,dst|a,b|", "ppr edges --source b"), "b,b,1.0");
    assert_scores(
        &rows(
            "src,dst|a,b|b,a|c,d|d,c|",
            "ppr edges --source a --epsilon 1e-9",
        ),
        &[("a,a", 0.540541), ("a,b", 0.459459)],
        1e-6,
    );
    let expected = [
        ("0,0", 0.405081),
        ("0,1", 0.172160),
        ("0,2", 0.245327),
        ("0,3", 0.073168),
        ("0,4", 0.104264),
    ];
    assert_scores(
        &rows(
            "0 1|0 2|1 2|1 3|2 0|2 4|",
            "ppr edges --source 0 --epsilon 1e-9",
        ),
        &expected,
        1e-6,
    );
    assert_scores(
        &rows("0 1|0 2|1 2|1 3|2 0|2 4|", "ppr edges --source 0"),
        &expected,
        0.02,
    );
}

#[test]
fn a_source_or_seed_without_an_edge_has_one_row_until_it_gets_one() {
    let scratch = Scratch::with(&[
        ("edges", "src,dst|a,b|"),
        ("updates", "src,dst|x,y|"),
        ("seeds", "node,label|a,one|x,two|"),
    ]);
    for command in [
        "ppr edges --source a --source x",
        "labels edges --seeds seeds",
    ] {
        let tables = scratch.tables(&format!("{command} --updates updates"), 2);
        assert!(
            tables[0]
                .iter()
                .any(|row| row.starts_with("x,") && row.ends_with(",1.0")),
            "{tables:?}"
        );
        assert!(
            tables.iter().map(|table| table.len()).eq([3, 4]),
            "{tables:?}"
        );
    }
}

#[test]
fn ppr_recommends_only_new_nodes_of_one_type() {
    let ratings = "src,dst|1,1|1,2|2,2|2,3|3,4|";
    let recommended = rows(
        ratings,
        "ppr edges --src-type user --dst-type item --undirected --source user:1 --exclude-neighbors --only item",
    );
    assert!(
        recommended.starts_with("user:1,item:3,0.0") && !recommended.contains('|'),
        "{recommended}"
    );
    assert_eq!(
        rows("src,dst|1,1|", "components edges --bipartite"),
        "dst:1,dst:1|src:1,dst:1"
    );
}

fn labels(edges: &str, seeds: &str) -> String {
    Scratch::with(&[("edges", edges), ("seeds", seeds)]).rows("labels edges --seeds seeds")
}

#[test]
fn equal_labels_go_to_the_smaller() {
    assert_scores(
        &labels("src,dst|a,b|b,c|", "node,label|a,7|c,3|"),
        &[("a,7", 1.0), ("b,3", 0.45), ("c,3", 1.0)],
        1e-3,
    );
}

#[test]
fn labels_settle_on_bipartite_graphs_and_stay_out_of_other_components() {
    assert_scores(
        &labels("src,dst,weight|a,b,2|x,y,1|", "node,label|a,red|"),
        &[("a,red", 1.0), ("b,red", 0.9)],
        1e-3,
    );
    // b = d = 0.9 * (1 + c) / 2 and c = 0.9 * b.
    let near = 0.45 / (1.0 - 0.45 * 0.9);
    assert_scores(
        &labels("src,dst|a,b|b,c|c,d|d,a|", "node,label|a,red|"),
        &[
            ("a,red", 1.0),
            ("b,red", near),
            ("c,red", 0.9 * near),
            ("d,red", near),
        ],
        2e-3,
    );
}

#[test]
fn a_ring_that_is_cut_off_loses_its_labels() {
    let scratch = Scratch::with(&[
        ("edges", "src,dst|s,a|a,b|b,c|c,a|"),
        ("updates", "op,src,dst|delete,s,a|"),
        ("seeds", "node,label|s,red|"),
    ]);
    let tables = scratch.tables("labels edges --seeds seeds --updates updates", 2);
    assert_eq!(tables[0].len(), 4);
    assert!(tables[1].iter().eq(["s,red,1.0"]), "{tables:?}");
}

#[test]
fn validation_withholds_seeds_and_scores_them() {
    let seeds = "node,label|a,red|b,red|c,blue|x,blue|y,blue|";
    let scratch = Scratch::with(&[
        ("edges", "src,dst|a,b|b,c|x,y|"),
        ("seeds", seeds),
        ("ids", "node|b|c|y|"),
        ("truth", "node,label|b,blue|"),
    ]);
    assert_eq!(
        figure(
            &scratch.run("labels edges --seeds seeds --validate ids"),
            "accuracy: "
        ),
        66.7
    );
    assert_eq!(
        figure(
            &scratch.run("labels edges --seeds seeds --validate truth"),
            "accuracy: "
        ),
        100.0
    );
}

#[test]
fn a_delete_in_a_window_is_for_good() {
    let scratch = Scratch::with(&[
        ("edges", "op,src,dst,timestamp|+,a,b,10|"),
        ("updates", "op,src,dst,timestamp|-,a,b,1|+,x,y,11|"),
    ]);
    let tables = scratch.tables(
        "edges edges --window 10s --time-format s --updates updates --epoch-size 1",
        3,
    );
    assert!(
        tables[1].is_empty() && tables[2].iter().eq(["x,y,1.0"]),
        "{tables:?}"
    );
}

#[test]
fn ids_are_text() {
    assert_eq!(
        rows("u#1 v|u#2 w|", "components edges --no-header"),
        "u#1,u#1|u#2,u#2|v,u#1|w,u#2"
    );
    let long = "1234567890123456789012";
    assert_eq!(
        rows(&format!("src,dst|007,x|7,{long}|10,7|"), "components edges"),
        format!("7,7|10,7|{long},7|007,007|x,007")
    );
}

#[test]
fn an_empty_last_column_is_a_missing_field() {
    assert_eq!(
        rows("src\tdst\tweight|a\tb\t|b\tc\t2|", "edges edges"),
        "a,b,1.0|b,c,2.0"
    );
}
