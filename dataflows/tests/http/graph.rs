use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::*;

type Edges = BTreeSet<(u32, u32)>;

fn distances(edges: &Edges, from: u32) -> BTreeMap<u32, u64> {
    let mut distances = BTreeMap::from([(from, 0)]);
    for hops in 0..edges.len() as u64 {
        for (near, far) in edges
            .iter()
            .flat_map(|&(src, dst)| [(src, dst), (dst, src)])
        {
            if distances.get(&near) == Some(&hops) {
                distances.entry(far).or_insert(hops + 1);
            }
        }
    }
    distances
}

fn number(id: &Value) -> u32 {
    text(id).parse().unwrap()
}

/// Checks that an answer has just the edges among `nodes`.
fn assert_induced(answer: &Value, edges: &Edges, nodes: &[u32]) {
    let given = list(&answer["edges"]).iter().map(|edge| {
        (
            number(&edge["src"]),
            number(&edge["dst"]),
            edge["weight"].as_f64().unwrap() as u32,
        )
    });
    let mut given: Vec<_> = given.collect();
    given.sort_unstable();
    let among = edges
        .iter()
        .filter(|(src, dst)| nodes.contains(src) && nodes.contains(dst));
    assert_eq!(
        given,
        among
            .map(|&(src, dst)| (src, dst, 1 + src + dst))
            .collect::<Vec<_>>()
    );
}

#[test]
fn neighbours_and_paths_match_a_plain_search_on_a_cluster() {
    let site = Site::new(SERVED, HEADER);
    let server = Server::start(&site, "--processes 2 --workers 2");
    let (mut random, mut edges) = (fastrand::Rng::with_seed(2), Edges::new());
    let mut outcomes = BTreeSet::new();
    for _ in 0..6 {
        server.apply(&site, &churn(&mut random, 50, &mut edges));
        let nodes: BTreeSet<_> = edges.iter().flat_map(|&(src, dst)| [src, dst]).collect();
        for from in std::iter::repeat_with(|| random.u32(..50))
            .take(12)
            .collect::<Vec<_>>()
        {
            let around = format!("/nodes/{from}/neighbors?depth=2");
            if !nodes.contains(&from) {
                server.refuses(&around, 404, "no node");
                continue;
            }
            let (expected, answer) = (distances(&edges, from), server.get(&around));
            let given = list(&answer["neighbors"])
                .iter()
                .map(|found| (number(&found["node"]), found["distance"].as_u64().unwrap()));
            let given: BTreeMap<_, _> = given.chain([(from, 0)]).collect();
            assert_eq!(
                given,
                expected
                    .clone()
                    .into_iter()
                    .filter(|found| found.1 <= 2)
                    .collect()
            );
            assert_induced(&answer, &edges, &given.into_keys().collect::<Vec<_>>());

            let to = *random.choice(&nodes).unwrap();
            let answer = server.get(&format!("/path?from={from}&to={to}"));
            let path: Vec<_> = list(&answer["nodes"]).iter().map(number).collect();
            assert_eq!(answer["connected"], expected.contains_key(&to));
            assert_eq!(
                path.len() as u64,
                expected.get(&to).map_or(0, |hops| hops + 1)
            );
            assert!(path.is_empty() || (path[0], path[path.len() - 1]) == (from, to));
            assert!(
                path.windows(2)
                    .all(|hop| edges.contains(&(hop[0], hop[1]))
                        || edges.contains(&(hop[1], hop[0])))
            );
            assert_induced(&answer, &edges, &path);
            outcomes.insert(path.is_empty());
        }
    }
    assert_eq!(outcomes.len(), 2, "some pairs are joined and some are not");
}

#[test]
fn a_path_keeps_to_the_edges_that_its_view_sees() {
    let pipeline = format!("{SERVED}min_weight = 5\n[views.whole]\nalgorithm = 'pagerank'");
    let site = Site::new(&pipeline, HEADER);
    let server = Server::start(&site, "");
    server.apply(&site, "set,a,b,9\nset,c,b,9\nset,a,c,1\n");
    assert_eq!(
        server.get("/path?from=a&to=c")["nodes"],
        json!(["a", "b", "c"])
    );
    assert_eq!(
        server.get("/path?from=a&to=c&view=whole")["nodes"],
        json!(["a", "c"])
    );
    assert_eq!(
        each(&server.get("/nodes/a/neighbors")["neighbors"], "node"),
        ["b", "c"]
    );
    assert_eq!(
        each(
            &server.get("/nodes/a/neighbors?view=rings")["neighbors"],
            "node"
        ),
        ["b"]
    );
}

#[test]
fn a_search_that_stops_short_says_so() {
    let chain = (0..1100).map(|node| format!("{node},{},1\n", node + 1));
    let star = (1..=3000).map(|leaf| format!("hub,leaf{leaf},{leaf}\n"));
    let site = Site::new(
        "",
        &format!("src,dst,weight\n{}", chain.chain(star).collect::<String>()),
    );
    let server = Server::of(site.spawn("components edges.csv --listen 0 --workers 1"));
    assert_eq!(server.get("/path?from=0&to=1000")["connected"], true);
    assert_eq!(server.get("/path?from=0&to=1001")["connected"], Value::Null);
    let hub = server.get("/nodes/hub/neighbors?limit=2");
    assert_eq!(each(&hub["neighbors"], "node"), ["leaf3000", "leaf2999"]);
    assert_eq!(each(&hub["edges"], "dst"), ["leaf3000", "leaf2999"]);
    assert_eq!(
        (&hub["degree"], &hub["truncated"]),
        (&json!(3000), &json!(true))
    );
    assert_eq!(server.get("/nodes/5/neighbors?limit=2")["truncated"], false);
}

#[test]
fn a_view_that_makes_a_graph_is_searched_by_its_own_edges() {
    let site = Site::new("", "");
    site.write(
        "points.csv",
        "id,x,y\na,0,0\nb,1,0\nc,3,0\nd,50,0\ne,51,0\n",
    );
    let server =
        Server::of(site.spawn("knn points.csv --id id --k 1 --metric euclidean --listen 0"));
    assert_eq!(
        each(&server.get("/nodes/b/neighbors")["neighbors"], "node"),
        ["a", "c"]
    );
    assert_eq!(
        server.get("/path?from=a&to=c")["nodes"],
        json!(["a", "b", "c"])
    );
    assert_eq!(server.get("/path?from=a&to=e")["connected"], false);
}
