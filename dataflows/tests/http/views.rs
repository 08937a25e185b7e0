use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::*;
use crate::site::{assert_mentions, view};

fn cells(row: &Value, columns: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    columns.iter().map(|column| cell(&row[column])).collect()
}

#[test]
fn clusters_and_scores_agree_with_the_sinks_through_churn_and_a_restart() {
    let pipeline = [
        SERVED,
        &view("tree", "algorithm = 'affinity'\nlevels = 2"),
        &view("rank", "algorithm = 'pagerank'"),
    ];
    let site = Site::new(&pipeline.concat(), HEADER);
    let (mut random, mut edges) = (fastrand::Rng::with_seed(1), BTreeSet::new());
    for options in ["--workers 2", "--processes 2 --workers 1"] {
        let server = Server::start(&site, options);
        for _ in 0..4 {
            server.apply(&site, &churn(&mut random, 60, &mut edges));
            let rows = server.pages("/views/tree/nodes?limit=7", "rows", "from");
            let rows: Vec<_> = rows
                .iter()
                .map(|row| cells(row, &["node", "level", "cluster"]))
                .collect();
            eventually("the sink to agree", || {
                site.table("tree") == rows.iter().cloned().collect()
            });
            assert_eq!(rows.len(), site.table("tree").len());

            for level in ["1", "2"] {
                let mut expected: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
                for row in rows.iter().filter(|row| row[1] == level) {
                    expected.entry(&row[2]).or_default().push(&row[0]);
                }
                let listed = server.pages(
                    &format!("/views/tree/clusters?level={level}&limit=3"),
                    "clusters",
                    "after",
                );
                assert!(listed.is_sorted_by_key(|cluster| -cluster["size"].as_i64().unwrap()));
                assert_eq!(listed.len(), expected.len());
                for cluster in &listed {
                    let id = text(&cluster["id"]);
                    assert_eq!(cluster["size"], expected[id].len());
                    let members = server.pages(
                        &format!("/views/tree/clusters/{id}?level={level}&limit=2"),
                        "members",
                        "after",
                    );
                    assert_eq!(members, expected[id]);
                }
            }

            let top = server.get("/views/rank/top?limit=1000");
            let score = |row: &Value| row["score"].as_f64().unwrap();
            assert!(list(&top["rows"]).is_sorted_by(|a, b| score(a) >= score(b)));
            let top: BTreeMap<_, _> = list(&top["rows"])
                .iter()
                .map(|row| (text(&row["node"]).to_owned(), score(row)))
                .collect();
            eventually("the sink to agree", || {
                top == site
                    .table("rank")
                    .into_iter()
                    .map(|row| (row[0].clone(), row[1].parse().unwrap()))
                    .collect()
            });
        }
        server.process.stop();
    }
}

#[test]
fn any_text_is_an_id() {
    let ids = [
        "..",
        "<img src=x onerror=alert(1)>",
        "a/b c?d",
        "x+y&z=%41#",
        "é😀",
    ];
    let site = Site::new(SERVED, HEADER);
    let server = Server::start(&site, "");
    server.apply(
        &site,
        &ids.windows(2)
            .map(|pair| format!("insert,{},{},1\n", pair[0], pair[1]))
            .collect::<String>(),
    );
    for id in ids {
        let row = json!([{ "node": id, "component": ".." }]);
        assert_eq!(
            server.get(&format!("/views/rings/nodes/{}", encoded(id)))["rows"],
            row
        );
        assert_eq!(
            server.get(&format!("/views/rings/nodes/-?id={}", encoded(id)))["rows"],
            row
        );
        assert_eq!(
            server.get(&format!("/nodes/{}/neighbors", encoded(id)))["node"],
            id
        );
    }
    assert_eq!(
        server.get("/views/rings/clusters/-?id=..")["members"],
        json!(ids)
    );
    assert_eq!(
        server.get(&format!("/path?from=..&to={}", encoded(ids[4])))["nodes"],
        json!(ids)
    );
}

#[test]
fn a_finite_job_serves_its_results_until_stopped() {
    let site = Site::new("", "src,dst,weight\na,b,1\na,c,9\nb,a,1\n");
    for options in ["", "--processes 2"] {
        let job = format!("ppr edges.csv --source a -o near.csv --listen 0 {options}");
        let mut server = Server::of(site.spawn(&job));
        server.process.wait_for("until stopped", 1);
        assert_eq!(site.current("near.csv").len(), 3);
        assert_eq!(
            each(&server.get("/views/ppr/nodes/a")["rows"], "node"),
            ["a", "c", "b"]
        );
        assert_eq!(
            each(&server.get("/nodes/a/neighbors")["neighbors"], "node"),
            ["c", "b"]
        );
        let listed = &server.get("/views")["views"][0];
        assert_eq!(listed["key"], json!(["source", "node"]));
        assert_eq!((&listed["nodes"], &listed["edges"]), (&json!(3), &json!(3)));
        server.process.stop();
    }
}

#[test]
fn labels_are_listed_like_clusters_and_ranked_one_by_one() {
    let site = Site::new("", "src,dst\na,b\nb,c\nx,y\n");
    site.write("seeds.csv", "node,label\na,bad\nx,good\n");
    let server = Server::of(site.spawn("labels edges.csv --seeds seeds.csv --follow --listen 0"));
    eventually("the labels", || {
        server.get("/views/labels/clusters")["count"] == 2
    });
    assert_eq!(
        server.get("/views/labels/clusters")["clusters"],
        json!([{ "id": "bad", "size": 3 }, { "id": "good", "size": 2 }])
    );
    assert_eq!(
        each(&server.get("/views/labels/top?label=bad")["rows"], "node"),
        ["a", "b", "c"]
    );
    assert_eq!(list(&server.get("/views/labels/top")["rows"]).len(), 5);
}

#[test]
fn merges_and_splits_are_reported() {
    let site = Site::new(
        SERVED,
        &format!("{HEADER}set,a,b,1\nset,b,c,1\nset,x,y,1\n"),
    );
    let server = Server::start(&site, "");
    for records in ["", "set,c,x,1\n", "delete,b,c,\n"] {
        server.apply(&site, records);
    }
    let events = server.get("/views/rings/events");
    let events: Vec<_> = list(&events["events"])
        .iter()
        .map(|event| cells(event, &["kind", "from", "to", "moved", "size"]).join(" "))
        .collect();
    assert_eq!(events, ["split a c 3 3", "merge x a 2 5"]);
}

#[test]
fn a_wrong_request_is_told_what_is_wrong() {
    let site = Site::new(SERVED, &format!("{HEADER}set,a,b,1\n"));
    let server = Server::start(&site, "");
    server.apply(&site, "");
    assert_eq!(server.get("/views/rings/nodes/absent")["rows"], json!([]));
    for (path, status, part) in [
        (
            "/views/ring/top",
            404,
            r#"no view "ring"; there are ["rings"]"#,
        ),
        ("/views/rings/top", 404, "has no scores"),
        ("/views/rings/clusters/b", 404, r#"no cluster "b""#),
        ("/views/rings/clusters?level=1", 404, "has no levels"),
        ("/views/rings/clusters?limit=10001", 400, "from 1 to 10000"),
        (
            "/views/rings/clusters?limt=1",
            400,
            r#"no parameter "limt""#,
        ),
        ("/views/rings/clusters?after=a", 400, "an earlier answer"),
        ("/views/rings/nodes/%FF", 400, "UTF-8"),
        ("/nodes/absent/neighbors", 404, r#"no node "absent""#),
        ("/path?from=a", 400, "to is missing"),
        ("/elsewhere", 404, "no such route"),
    ] {
        server.refuses(path, status, part);
    }
}

#[test]
fn metrics_cover_sources_views_and_sinks() {
    let site = Site::new(
        &format!("{SERVED}{}", view("rank", "algorithm = 'pagerank'")),
        &format!("{HEADER}set,a,b,1\n"),
    );
    let server = Server::start(&site, "");
    server.apply(&site, "set,a,c,heavy\n");
    eventually("no lag", || {
        let metrics = server.text("/metrics", 200);
        metrics.contains("graphtide_sink_lag_epochs{sink=\"rank\"} 0\n")
            && metrics.contains("graphtide_source_lag{source=\"edges\"} 0\n")
    });
    let expected = [
        "graphtide_source_records_total{source=\"edges\"} 2\n",
        "graphtide_source_bad_records_total{source=\"edges\"} 1\n",
        "graphtide_nodes{view=\"rings\"} 3\n",
        "graphtide_edges{view=\"rank\"} 2\n",
        "graphtide_epoch_seconds_count{view=\"rank\"} ",
        "graphtide_sink_up{sink=\"rank\"} 1\n",
    ];
    assert_mentions(&server.text("/metrics", 200), &expected);
}
