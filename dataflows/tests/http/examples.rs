//! Runs each example as it stands, and reads what it prints.

use std::process::Command;

#[track_caller]
fn prints_in_order(example: &str, parts: &[&str]) {
    let script = format!(
        "{}/../examples/{example}/run.sh",
        env!("CARGO_MANIFEST_DIR")
    );
    let output = Command::new(script)
        .env("GRAPHTIDE", env!("CARGO_BIN_EXE_graphtide"))
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success(),
        "{printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    parts.iter().fold(printed.as_str(), |rest, part| {
        rest.split_once(part)
            .unwrap_or_else(|| panic!("{part:?} is missing or out of order in:\n{printed}"))
            .1
    });
}

#[test]
fn recommendations() {
    prints_in_order(
        "recommendations",
        &[
            "For ada",
            "album:Giant Steps",
            "ada plays",
            "album:Goldberg Variations",
            "eve comes online",
            "album:Nevermind",
        ],
    );
}

#[test]
fn three_processes() {
    prints_in_order(
        "three-processes",
        &[
            "processes: 3",
            "Kill process 2",
            "restored the state",
            "same components",
        ],
    );
}

mod services {
    use super::prints_in_order;

    #[test]
    #[ignore = "needs Kafka and PostgreSQL"]
    fn fraud_rings() {
        prints_in_order(
            "fraud-rings",
            &[
                "account-0",
                "(5 rows)",
                "newcomer",
                "fraud",
                "(1 row)",
                r#""connected":true"#,
            ],
        );
    }

    #[test]
    #[ignore = "needs Kafka"]
    fn identity_resolution() {
        let (before, after) = (
            r#""members":["customer:1","customer:2","customer:3","#,
            r#""members":["customer:1","customer:2","customer:4","#,
        );
        prints_in_order(
            "identity-resolution",
            &[before, r#""connected":true"#, after, r#""connected":false"#],
        );
    }
}
