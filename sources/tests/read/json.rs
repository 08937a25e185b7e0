//! JSON Lines and JSON arrays.

use graphtide_sources::Needs;

use crate::support::*;

#[test]
fn every_framing_gives_the_same_edges() {
    for text in [
        "{\"src\":1,\"dst\":\"}\"}\n{\"src\":2,\"dst\":3}",
        "\u{feff}{ \"To\": \"\\u007d\", \"x\": [{\"from\": 9}], \"From\": 1 }\r\n\r\n{\"source\":2,\"target\":3,\"weight\":null}\r\n",
        "[{\"src\":1,\"dst\":\"}\",\"note\":\"\\\"]\"},{\"src\":2,\"dst\":3}]",
        "[\n  {\n    \"src\": 1,\n    \"dst\": \"}\"\n  },\n  {\"src\": 2, \"dst\": 3}\n]\n",
        "{\n  \"src\": 1,\n  \"dst\": \"}\"\n}\n{\n  \"src\": 2,\n  \"dst\": 3\n}\n",
    ] {
        assert_eq!(read(text, ""), "1>} 2>3", "{text:?}");
    }
    assert_eq!(
        read("{A-1},{B-2}\n{B-2},[c]\n", ""),
        "{A-1}>{B-2} {B-2}>[c]"
    );
}

#[test]
fn a_long_array_is_cut_between_objects() {
    let objects: Vec<_> = (0..40_000)
        .map(|row| format!("{{\"src\":{row},\n\"dst\":\"{{\\\\\"}}"))
        .collect();
    let expected: Vec<_> = (0..40_000).map(|row| format!("{row}>{{\\")).collect();
    let open = format!("[{}", objects.join(","));
    assert!(read(format!("{open}]"), "") == expected.join(" "));
    refused(open, "", &["never closed"]);
}

#[test]
fn fields() {
    assert_eq!(
        read(
            r#"{"src":1234567890123456789012,"dst":"007","weight":"2.5"}"#,
            ""
        ),
        "1234567890123456789012>007*2.5"
    );
    let nested = r#"{"a":{"b":{"id":1}},"c.id":"x","amount":1e-3,"_id":0,"id":7,"ok":true}"#;
    assert_eq!(
        read(
            nested,
            "--src a.b.id --dst c.id --weight amount --key id --where ok=true"
        ),
        "7:1>x*0.001"
    );
    let changes =
        "{\"id\":1,\"op\":\"delete\"}\n{\"id\":2,\"src\":1,\"dst\":2}\n{\"id\":2,\"src\":1}\n";
    assert_eq!(read(changes, "--key id"), "-1:> 2:1>2 -2:>");
    let timed = Needs {
        times: true,
        ..EDGES
    };
    assert_eq!(
        read_as(r#"{"src":1,"dst":2,"time":1.5}"#, "", timed),
        "1>2@1500000"
    );
    refused_as(
        "{\"src\":1,\"dst\":2,\"time\":1}\n{\"src\":1,\"dst\":2}",
        "",
        timed,
        &["line 2", "time is missing"],
    );
}

#[test]
fn mistyped_names_are_caught() {
    let payment = r#"{"id":1,"payer":1,"payee":2,"amount":3}"#;
    refused(payment, "", &["\"payer\", \"payee\"", "--src and --dst"]);
    refused(
        payment,
        "--src payer --dst paye --key id",
        &["\"paye\" for --dst"],
    );
    refused(
        payment,
        "--src payer --dst payee --weight amont",
        &["\"amont\" for --weight", "\"amount\""],
    );
    refused(
        r#"{"nodes":[],"links":[{"source":1,"target":2}]}"#,
        "",
        &["\"links\"", "object of its own"],
    );
}

/// An escape in a key sends an object through the JSON library instead of the short cut.
#[test]
fn the_short_cut_agrees_with_the_library() {
    for value in [
        "-0",
        "-",
        "1.",
        "1.5",
        "1e2",
        "1.5E+1",
        "\"\"",
        "\"a\tb\"",
        "\"a\\tb\"",
        "\"é\"",
        "true",
        "truer",
        "nul",
        "null ",
        "2 3",
        "{}",
    ] {
        for field in ["dst", "weight"] {
            let object = format!("{{\"src\": 1, \"{field}\": {value}}}\n")
                .replace("\"weight", "\"dst\":2,\"weight");
            let second = |object: &str| {
                read(
                    format!("{{\"src\":0,\"dst\":0,\"weight\":1}}\n{object}"),
                    "--skip-bad",
                )
            };
            assert_eq!(
                second(&object),
                second(&object.replace("src", "\\u0073rc")),
                "{object}"
            );
        }
    }
}

#[test]
fn bad_records() {
    let second = |line: &str| format!("{{\"src\":1,\"dst\":2}}\n{line}\n");
    for (line, cause) in [
        (r#"{"src":1,"dst":2"#, "not valid JSON"),
        (r#"{"src":01,"dst":2}"#, "not valid JSON"),
        (r#"{"src":1,"dst":2,}"#, "not valid JSON"),
        (r#"{"src":1,"dst":2}{"src":1,"dst":2}"#, "not valid JSON"),
        (r#"{"src":"\ud800","dst":2}"#, "not valid JSON"),
        (r#"{"src":1,"src":3,"dst":2}"#, "more than one field"),
        (r#"{"src":1.5,"dst":2}"#, "floating-point"),
        (r#"{"src":[1],"dst":2}"#, "a list"),
        (r#"{"src":null,"dst":2}"#, "src is missing"),
        ("[1,2]", "not a JSON object"),
    ] {
        refused(second(line), "", &["line 2", cause]);
    }
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    refused(
        second(&format!("{{\"src\":1,\"dst\":2,\"x\":{deep}}}")),
        "",
        &["line 2", "nested"],
    );
    refused(deep, "", &["nested"]);
}
