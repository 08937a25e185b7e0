use graphtide_sinks::{DeadLetter, DeadLetters, Rows};
use serde_json::{Value, json};

use crate::contract::LOG;

#[test]
fn a_rejected_record_keeps_its_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let letters = DeadLetters::new("rejected.jsonl", folder.path(), Default::default()).unwrap();
    let mut rows = Rows::new(&DeadLetters::schema());
    for (position, record) in [("1", &b"{\"src\n"[..]), ("2", b"\xff\0")] {
        letters.push(
            &mut rows,
            DeadLetter {
                source: "payments",
                position,
                cause: "not JSON",
                record,
            },
        );
    }
    let mut sink = letters.sink.open(&DeadLetters::schema(), LOG).unwrap();
    sink.append(3, &rows).unwrap();
    sink.commit().unwrap();

    let text = std::fs::read_to_string(folder.path().join("rejected.jsonl")).unwrap();
    let lines: Vec<Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let line = |position, bytes, encoding, record| {
        json!({
            "epoch": 3, "diff": 1, "source": "payments", "position": position, "cause": "not JSON",
            "bytes": bytes, "encoding": encoding, "record": record,
        })
    };
    assert_eq!(
        lines,
        [
            line("1", 6, "utf-8", "{\"src\n"),
            line("2", 2, "base64", "/wA=")
        ]
    );
}
