use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::*;

/// Each event's id, if it has one, and its data.
fn events(
    server: &Server,
    query: &str,
    headers: &[(&str, &str)],
) -> impl Iterator<Item = (Option<String>, Value)> + use<> {
    let response = server.request(&format!("/views/rings/changes{query}"), headers);
    assert_eq!(response.status(), 200);
    let mut lines = BufReader::new(response.into_body().into_reader())
        .lines()
        .map(Result::unwrap);
    let fields = std::iter::repeat_with(move || {
        let event = lines.by_ref().take_while(|line| !line.is_empty());
        event
            .filter_map(|line| {
                line.split_once(": ")
                    .map(|(name, value)| (name.to_owned(), value.to_owned()))
            })
            .collect::<BTreeMap<_, _>>()
    });
    fields.map(|mut fields| {
        (
            fields.remove("id"),
            serde_json::from_str(&fields["data"]).unwrap(),
        )
    })
}

#[test]
fn a_client_resumes_after_the_last_epoch_that_it_saw() {
    let site = Site::new(SERVED, &format!("{HEADER}set,b,c,1\n"));
    let server = Server::start(&site, "");
    server.apply(&site, "");
    let mut live = events(&server, "", &[]);
    let start = live.next().unwrap().0.unwrap();
    site.append("edges.csv", "set,a,b,1\n");
    let (id, first) = live.next().unwrap();
    let row = |diff, node, component| json!({ "diff": diff, "node": node, "component": component });
    let expected = [
        row(1, "a", "a"),
        row(-1, "b", "b"),
        row(1, "b", "a"),
        row(-1, "c", "b"),
        row(1, "c", "a"),
    ];
    assert_eq!(list(&first["rows"]), expected);
    assert_eq!(id, Some(first["epoch"].to_string()));
    site.append("edges.csv", "delete,b,c,\n");
    let second = live.next().unwrap().1;

    let from_start = format!("?after={start}");
    let replayed = events(&server, &from_start, &[])
        .skip(1)
        .take(2)
        .map(|event| event.1);
    assert_eq!(replayed.collect::<Vec<_>>(), [first, second.clone()]);
    let mut resumed = events(&server, &from_start, &[("Last-Event-ID", &id.unwrap())]);
    assert_eq!(resumed.nth(1).unwrap().1, second);
    server.refuses("/views/rings/changes?after=9999", 410, "not of this run");

    server.process.stop();
    let server = Server::start(&site, "");
    server.refuses(
        &format!("/views/rings/changes{from_start}"),
        410,
        "no longer kept",
    );
    let mut resumed = events(&server, &format!("?after={}", second["epoch"]), &[]);
    site.append("edges.csv", "set,a,d,1\n");
    assert_eq!(list(&resumed.nth(1).unwrap().1["rows"]), [row(1, "d", "a")]);
}

#[test]
fn a_client_that_never_reads_holds_up_nobody() {
    let site = Site::new(SERVED, HEADER);
    let server = Server::start(&site, "");
    let mut stalled = TcpStream::connect(&server.address).unwrap();
    stalled
        .write_all(b"GET /views/rings/changes?after=0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        .unwrap();
    // Some 20 MB of events, which is more than a socket holds.
    let (rounds, leaves, padding) = (8, 2500, "x".repeat(1000));
    for round in 0..rounds {
        server.apply(
            &site,
            &(0..leaves)
                .map(|leaf| format!("set,0,{round}-{leaf}{padding},1\n"))
                .collect::<String>(),
        );
    }
    let mut missing = rounds * leaves + 1 + rounds;
    for (id, event) in events(&server, "?after=0", &[]).skip(1) {
        assert_eq!(
            id.is_some(),
            event["complete"],
            "only a whole epoch can be resumed after"
        );
        assert!(list(&event["rows"]).len() <= 1000);
        missing -= list(&event["rows"]).len();
        if missing == 0 {
            break;
        }
    }
    server.process.stop();
}
