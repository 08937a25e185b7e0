//! What a pipeline file may say, and the messages when it says something else.

use crate::model::spelt;
use crate::site::*;

#[test]
fn a_fault_names_its_table_and_key() {
    let site = Site::new("", "src,dst\na,b\n");
    let change = |old, new| RINGS.replace(old, new);
    let with = |keys| format!("{RINGS}{keys}");
    let cases: [(String, &[&str]); 24] = [
        (
            format!("statedir = 'x'{RINGS}"),
            &["pipeline.toml", r#"did you mean "state_dir""#],
        ),
        (
            with("min_wieght = 2"),
            &["[views.rings]", r#"did you mean "min_weight""#],
        ),
        (
            with("[graph]\nundirect = true"),
            &["[graph]", r#"did you mean "undirected""#],
        ),
        (
            with("[graph]\nedges = ['edge']"),
            &["[graph]", r#"unknown source "edge""#, r#""edges""#],
        ),
        (
            with("[epochs]\ninterval = 5"),
            &["[epochs]", "interval is 5", "100ms"],
        ),
        (
            with("[epochs]\nmax_records = 0"),
            &["[epochs]", "max_records"],
        ),
        (with("max_degree = -1"), &["max_degree cannot be \"-1\""]),
        (
            with("cluster_ids = 'tiny'"),
            &["cluster_ids cannot be", "smallest, sticky"],
        ),
        (
            with("undirected = 'yes'"),
            &["undirected must be true or false"],
        ),
        (with("window = 'a week'"), &["[views.rings]", "30d"]),
        (
            with("[views.rank]\nalgorithm = 'pagerank'\ndamping = 2"),
            &["[views.rank]", "damping"],
        ),
        (
            with("[views.risk]\nalgorithm = 'labels'"),
            &["[views.risk]", "seeds is missing"],
        ),
        (
            with("[views.risk]\nalgorithm = 'labels'\nseeds = 'edges'\n[graph]\nedges = 'edges'"),
            &["both seeds and edges"],
        ),
        (
            with("edges = 'edges'\n[sources.idle]\ntype = 'file'\npath = 'edges.csv'"),
            &["[sources.idle]", "no view reads it"],
        ),
        (
            with("[sinks.twin]\ntype = 'file'\npath = 'rings.csv'"),
            &["two sinks"],
        ),
        (
            change("'components'", "'component'"),
            &[r#"did you mean "components""#],
        ),
        (
            change("follow", "folow"),
            &["[sources.edges]", r#"did you mean "follow""#],
        ),
        (change("true", "'yes'"), &["[sources.edges]", "follow:"]),
        (
            change("path = 'rings", "pth = 'rings"),
            &["[sinks.rings]", r#"did you mean "path""#],
        ),
        (
            change("view = 'rings'", "view = 'ring'"),
            &[r#"unknown view "ring""#],
        ),
        (change("'rings.csv'", "'edges.csv'"), &["read it back"]),
        (
            change("edges.csv", "${NO_SUCH_VARIABLE}"),
            &["path: the environment variable NO_SUCH_VARIABLE is not set"],
        ),
        (format!("state_dir = ''{RINGS}"), &["state_dir is empty"]),
        (String::new(), &["there is no view"]),
    ];
    for (pipeline, parts) in cases {
        site.write("pipeline.toml", &pipeline);
        site.refuses(2, parts);
    }
    assert!(!site.path("state").exists());
}

#[test]
fn a_syntax_error_does_not_show_its_line() {
    let site = Site::new("[cluster]\nsecret = \"hunter2\n", "");
    let log = site.spawn("check pipeline.toml").ends_with(2);
    assert!(log.contains("line 2") && !log.contains("hunter2"), "{log}");
}

#[test]
fn paths_start_at_the_file_and_variables_are_only_text() {
    let site = Site::new("", "");
    std::fs::create_dir(site.path("app")).unwrap();
    let pipeline = RINGS
        .replace("edges.csv", "${NAME}-$${x}.csv")
        .replace('\n', "\r\n");
    site.write("app/pipeline.toml", &format!("\u{feff}{pipeline}"));
    site.write("app/it's-${x}.csv", "src,dst\na,b\n");
    site.spawn_with("run app/pipeline.toml --once", &[("NAME", "it's")])
        .ends_with(0);
    assert_eq!(spelt(&site.table("app/rings")), "a b");
    assert!(site.path("app/state").is_dir());
}

#[test]
fn check_tries_everything_and_changes_nothing() {
    let site = Site::new(RINGS, "src,dst\na,b\n");
    assert_mentions(
        &site.spawn("check pipeline.toml").ends_with(0),
        &[
            "ok: source edges",
            "ok: view rings: node,component",
            "ok: sink rings",
        ],
    );
    assert!(!site.path("state").exists() && !site.path("rings.csv").exists());
    site.write("rings.csv", "someone else's");
    std::fs::remove_file(site.path("edges.csv")).unwrap();
    assert_mentions(
        &site.spawn("check pipeline.toml").ends_with(1),
        &["error: source edges", "error: sink rings"],
    );
}

#[test]
fn an_empty_input_still_makes_the_sinks() {
    let site = Site::new(RINGS, "");
    site.once("");
    assert_eq!(site.read("rings.csv"), "epoch,diff,node,component\n");
}
