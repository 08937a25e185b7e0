//! A restart with a changed pipeline.

use crate::model::spelt;
use crate::restarts::checkpoint;
use crate::site::*;

const EDGES: &str = "src,dst,weight,time\na,b,1,100\nb,c,5,200\nx,y,5,300\n";

#[test]
fn a_changed_view_publishes_only_the_difference() {
    let site = Site::new(RINGS, EDGES);
    site.once("");
    let before = site.read("rings.csv").lines().count();
    site.append("pipeline.toml", "min_weight = 2\n");
    site.once("");
    assert_eq!(spelt(&site.table("rings")), "a | b c | x y");
    assert_eq!(site.read("rings.csv").lines().count(), before + 2);
}

#[test]
fn new_views_sources_and_sinks_start_from_the_stored_graph() {
    let site = Site::new(RINGS, "src,dst,op\na,b,insert\nold,b,insert\n");
    site.once("");
    site.append("edges.csv", "old,b,delete\n");
    site.once("");
    site.write("more.csv", "src,dst\nb,c\n");
    let source = "[sources.a_first]\ntype = 'file'\npath = 'more.csv'\n";
    let sinks = "[sinks.late]\ntype = 'changes'\nview = 'rings'\npath = 'late.csv'\n[sinks.db]\ntype = 'sqlite'\nview = 'rings'\npath = 'rings.db'\ntable = 'rings'\n";
    site.append(
        "pipeline.toml",
        &format!(
            "{source}{sinks}{}",
            view("apart", "algorithm = 'components'\nedges = 'edges'")
        ),
    );
    for options in ["--processes 2", ""] {
        site.once(options);
        assert_eq!(spelt(&site.table("rings")), "a b c");
        assert_eq!(spelt(&site.table("apart")), "a b");
        assert_eq!(site.table("late"), site.table("rings"));
        assert_eq!(
            site.sqlite("rings.db", "SELECT * FROM rings"),
            site.table("rings")
        );
        assert!(!site.read("late.csv").contains("old"));
    }
}

#[test]
fn a_window_can_shrink() {
    let site = Site::new(&format!("{RINGS}window = '1000s'"), EDGES);
    site.once("");
    checkpoint(&site);
    site.write(
        "pipeline.toml",
        &format!(
            "{RINGS}window = 150\n{}",
            view("long", "algorithm = 'components'\nwindow = '500s'")
        ),
    );
    site.once("");
    assert_eq!(spelt(&site.table("rings")), "b c | x y");
    assert_eq!(spelt(&site.table("long")), "a b c | x y");
}

#[test]
fn what_the_stored_graph_cannot_honour_is_refused() {
    let with = |keys: &str| format!("{RINGS}{keys}\n");
    let rank = view("rank", "algorithm = 'pagerank'");
    for (first, second, reason) in [
        (with(""), with("undirected = true"), "undirected is true"),
        (with(""), with("repeats = 'last'"), "repeats has changed"),
        (with(""), with("window = '1d'"), "without their times"),
        (
            with("window = '1h'"),
            with("window = '1d'"),
            "older than 1h are gone",
        ),
        (with("window = '1h'"), with(""), "window has grown"),
        (
            RINGS.replace("follow", "on_replace = 'reload'\nfollow"),
            with("[sources.more]\ntype = 'file'\npath = 'edges.csv'"),
            "set to reload",
        ),
        (with("unweighted = true"), with(""), "never read"),
        (with(""), with(&rank), "negative weights"),
        (
            with(""),
            RINGS.replace("follow", "src_type = 'user'\nfollow"),
            r#"src_type of source "edges" is "user""#,
        ),
        (
            with(""),
            RINGS.replace("sources.edges", "sources.links"),
            r#"no longer reads source "edges""#,
        ),
    ] {
        let site = Site::new(&first, &format!("{EDGES}y,z,-1,400\n"));
        site.once("");
        let published = site.read("rings.csv");
        site.write("pipeline.toml", &second);
        site.refuses(2, &["cannot honour", reason]);
        assert_mentions(&site.spawn("check pipeline.toml").ends_with(2), &[reason]);
        site.write("pipeline.toml", &first);
        site.once("");
        assert_eq!(site.read("rings.csv"), published);
    }
}

#[test]
fn a_sink_cannot_be_pointed_at_another_view() {
    let other = "[views.other]\nalgorithm = 'components'\nmin_weight = 2\n";
    let site = Site::new(&format!("{RINGS}{other}"), EDGES);
    site.once("");
    site.write(
        "pipeline.toml",
        &format!(
            "{}{other}",
            RINGS.replace("view = 'rings'", "view = 'other'")
        ),
    );
    site.refuses(1, &["sink rings", "will not write", "/rings/", "/other/"]);
}

#[test]
fn a_sink_that_has_missed_changes_is_refused() {
    let site = Site::new(RINGS, EDGES);
    site.once("");
    site.write(
        "pipeline.toml",
        &RINGS.replace("rings.csv", "elsewhere.csv"),
    );
    site.append("edges.csv", "p,q,1,400\n");
    site.once("");
    checkpoint(&site);
    site.write("pipeline.toml", RINGS);
    site.refuses(
        1,
        &[
            "'rings.csv' needs the changes from epoch 1",
            "filled afresh",
        ],
    );
    std::fs::remove_file(site.path("rings.csv")).unwrap();
    site.once("");
    assert_eq!(site.table("rings"), site.table("elsewhere"));
}
