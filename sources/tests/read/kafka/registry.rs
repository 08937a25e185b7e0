//! Avro, with a stand-in for the schema registry.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use graphtide_sources::{Needs, Share};
use serde_json::json;

use super::Topic;
use crate::support::*;

/// Serves a few schemas to `me:secret`, after failing `outages` times. Gives the source's keys.
fn registry(mut outages: usize) -> String {
    let party =
        json!({"type": "record", "name": "Party", "fields": [{"name": "id", "type": "string"}]});
    let payment = json!({"type": "record", "name": "Payment", "fields": [
        {"name": "src", "type": "long"},
        {"name": "payee", "type": ["null", "Party"]},
        {"name": "weight", "type": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}},
        {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ]});
    let event = json!({"type": "record", "name": "Envelope", "fields": [{"name": "op", "type": "string"}, {"name": "after", "type": ["null", "Payment"]}]});
    let refer = |subject| json!([{"name": subject, "subject": subject, "version": 1}]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for connection in listener.incoming() {
            let mut connection = connection.unwrap();
            let request: Vec<_> = BufReader::new(&connection)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let (status, body) = match request[0].split(' ').nth(1).unwrap() {
                _ if !request
                    .iter()
                    .any(|line| line.ends_with("Basic bWU6c2VjcmV0")) =>
                {
                    (401, json!({}))
                }
                _ if outages > 0 => (503, json!({})),
                "/schemas/ids/1" | "/subjects/payment/versions/1" => (
                    200,
                    json!({"schema": payment.to_string(), "references": refer("party")}),
                ),
                "/schemas/ids/2" | "/subjects/party/versions/1" => {
                    (200, json!({"schema": party.to_string()}))
                }
                "/schemas/ids/3" => (
                    200,
                    json!({"schema": event.to_string(), "references": refer("payment")}),
                ),
                _ => (404, json!({})),
            };
            outages = outages.saturating_sub(1);
            write!(
                connection,
                "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n{body}"
            )
            .unwrap();
        }
    });
    format!(
        "schema_registry = 'http://{address}'\nschema_registry_auth = 'me:secret'\ndst = 'payee.id'\n"
    )
}

/// src 5, payee "b", weight 1.50, at 3 ms.
const PAYMENT: &[u8] = &[10, 2, 2, b'b', 4, 0, 150, 6];

fn framed(schema: u8, datum: &[u8]) -> Vec<u8> {
    [&[0, 0, 0, 0, schema], datum].concat()
}

#[test]
fn messages_wait_for_the_registry() {
    let topic = Topic::mock();
    topic.send(
        &[
            framed(1, PAYMENT),
            framed(9, PAYMENT),
            framed(1, &PAYMENT[..5]),
            b"{}".into(),
            framed(1, PAYMENT),
        ]
        .map(|value| (Vec::new(), value)),
    );
    let timed = Needs {
        times: true,
        ..EDGES
    };
    let mut run = Run::open_with(
        &topic.table(&registry(2)),
        timed,
        Share::ALL,
        &Default::default(),
    )
    .unwrap();
    assert_eq!(run.take(2).unwrap(), "5>b*1.5@3000 5>b*1.5@3000");
    assert_eq!(run.rejected.len(), 3);
    for (letter, cause) in
        run.rejected
            .iter()
            .zip(["no schemas/ids/9", "does not fit", "zero byte"])
    {
        assert_mentions(&letter.cause, &[cause]);
    }
    let error = topic
        .open(&registry(0).replace("me:secret", "me:wrong"))
        .take(1)
        .unwrap_err();
    assert_mentions(error, &["authentication failed", "schema_registry_auth"]);
}

#[test]
fn debezium_in_avro() {
    let topic = Topic::mock();
    let key = framed(2, &[2, b'k']);
    topic.send(&[
        (key.clone(), framed(3, &[&[2, b'c', 2], PAYMENT].concat())),
        (key, Vec::new()),
    ]);
    assert_eq!(
        topic
            .open(&(registry(0) + "format = 'debezium'"))
            .take(2)
            .unwrap(),
        "=\"k\":5>b*1.5 -\"k\":>"
    );
}
