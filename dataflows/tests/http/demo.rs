use super::*;

#[test]
fn the_planted_rings_stand_out_in_every_view() {
    let site = Site::new("", "");
    let server = Server::of(site.spawn("demo --listen 0 --rate 1"));
    let members = |view: &str, cluster: &Value| {
        let cluster = server.get(&format!(
            "/views/{view}/clusters/{}?limit=10000",
            text(&cluster["id"])
        ));
        list(&cluster["members"])
            .iter()
            .map(|id| text(id).to_owned())
            .collect::<Vec<_>>()
    };
    let largest = |view: &str| {
        let clusters = server.get(&format!("/views/{view}/clusters?limit=10"));
        let groups = list(&clusters["clusters"])
            .iter()
            .filter(|cluster| cluster["size"] != 1);
        groups
            .flat_map(|cluster| members(view, cluster))
            .collect::<Vec<_>>()
    };
    let top = |query: &str| {
        each(&server.get(query)["rows"], "node")
            .into_iter()
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let rings = largest("rings");
    assert!(
        (110..170).contains(&rings.len()),
        "ten rings of 6 to 16, and their mules: {}",
        rings.len()
    );
    let mut shares = Vec::new();
    for (view, found) in [
        ("risk", top("/views/risk/top?label=fraud&limit=50")),
        ("influence", top("/views/influence/top?limit=50")),
        ("associates", top("/views/associates/top?limit=50")),
        ("cells", largest("cells")),
        ("circles", largest("circles")),
    ] {
        assert!(found.len() >= 50, "{view} shows only {}", found.len());
        shares.push((
            view,
            100 * found.iter().filter(|node| rings.contains(node)).count() / found.len(),
        ));
    }
    assert!(
        shares.iter().all(|(_, share)| *share >= 70),
        "percent in a ring: {shares:?}"
    );
    server.process.stop();
}
