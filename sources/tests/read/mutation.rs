//! Feeds the file parsers damaged input. `GRAPHTIDE_MUTATION_SECONDS` makes it run for that long,
//! and `GRAPHTIDE_MUTATION_SEED` sets the first seed.

use std::time::{Duration, Instant};

use graphtide_sources::{FileReader, MAX_ID_BYTES, Needs, Op, Positions, Shape, Share};

use crate::support::*;

const SAMPLES: [(&str, &str); 12] = [
    ("1 2\n2 3\n# note\n3\t4\n", ""),
    ("3 2\n1 2\n2 3\n", ""),
    (
        "Title\r\nop,src,dst,weight,time\r\n+,\"a,\"\"b\",é,1.5,1700000000.5\r\n-,\"c\r\nd\", e ,,\r\n",
        "",
    ),
    (
        "id;from;to;weight;time;ok\n1;a;b;0,5;2020-01-02T03:04:05+01:00;y\n2;;b;1.234;2020-01-02;n\n",
        "--key id --where ok=y --src-type t",
    ),
    (
        "a|b|02/01/1970\nb|c|03/01/1970\n",
        "--columns src,dst,time --time-format %d/%m/%Y",
    ),
    ("# node label\nann x\nbob y\n", ""),
    (
        "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 0.5\n3 1 1e3\n",
        "",
    ),
    ("% sym posweighted\n1 2 1 10\n2 3 8 11\n", ""),
    (
        "Source,Target,Type\na,b,Directed\nb,c,Directed\n",
        "--header",
    ),
    (
        "{\"src\":1,\"dst\":\"\\u00e9\",\"weight\":-1.5e2,\"time\":17}\n{\"op\":\"-\",\"from\":\"é\",\"to\":2,\"x\":[null]}\n",
        "",
    ),
    (
        "[{\"a\":{\"b\":1},\"dst\":2,\"id\":1},\n {\"id\":2,\"a\":{\"b\":\"}\"},\"dst\":true}]\n",
        "--src a.b --key id",
    ),
    (
        "{\n \"src\": 1,\n \"dst\": 2\n}\n{\n \"src\": 2,\n \"dst\": 3\n}\n",
        "",
    ),
];
const PIECES: [&str; 24] = [
    "\"",
    "\"\"",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\r",
    "\r\n",
    "#",
    "%",
    "{",
    "}",
    "[",
    "]",
    ":",
    "\\",
    "-",
    ".",
    "e",
    "é",
    "\u{feff}",
    "9999999999999999999",
    "null",
];

pub fn mutate(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    for _ in 0..random.usize(1..6) {
        let start = random.usize(..=bytes.len());
        let end = bytes.len().min(start + random.usize(..12));
        let (replaced, with) = match random.usize(..12) {
            0..=4 => (start..start, PIECES[random.usize(..PIECES.len())].into()),
            5..=7 => (start..end, Vec::new()),
            8 => (start..end, vec![random.u8(..)]),
            9 => (start..bytes.len(), Vec::new()),
            _ => (
                start..start,
                bytes[start..end].repeat(1 << random.usize(..9)),
            ),
        };
        bytes.splice(replaced, with);
    }
}

/// No input may panic or give a record that breaks the rules, and a file and a stream must agree.
#[test]
fn damaged_files_give_records_or_errors() {
    let setting = |name| std::env::var(name).map_or(0, |value| value.parse().unwrap());
    let until = Instant::now() + Duration::from_secs(setting("GRAPHTIDE_MUTATION_SECONDS"));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input");
    let (mut tried, mut accepted) = (0, 0);
    while tried < 1500 || Instant::now() < until {
        let seed = setting("GRAPHTIDE_MUTATION_SEED") + tried;
        tried += 1;
        let mut random = fastrand::Rng::with_seed(seed);
        let (sample, flags) = SAMPLES[random.usize(..SAMPLES.len())];
        let mut bytes = sample.as_bytes().to_vec();
        mutate(&mut bytes, &mut random);
        std::fs::write(&path, &bytes).unwrap();
        let shape = [
            Shape::Edges,
            Shape::Edges,
            Shape::Seeds,
            Shape::Ids,
            Shape::Vectors,
        ][random.usize(..5)];
        let needs = Needs {
            shape,
            times: random.bool(),
            negative_weights: true,
            threads: 1,
            ..EDGES
        };
        let options = options(&format!("{flags} --skip-bad"));
        let case = format!("seed {seed}: {}", bytes.escape_ascii());

        let outcome = std::panic::catch_unwind(|| {
            let batches = FileReader::open(std::slice::from_ref(&path), &options, needs)
                .and_then(Iterator::collect::<Result<Vec<_>, _>>);
            let table = format!(
                "type = 'file'\npath = {path:?}\n{}",
                toml::to_string(&options).unwrap()
            );
            (
                batches.map_err(|error| error.to_string()),
                Run::open_with(&table, needs, Share::ALL, &Positions::default())
                    .and_then(|mut run| run.take(0))
                    .ok(),
            )
        });
        match outcome.expect(&case) {
            (Err(message), _) => assert!(!message.contains("unexpectedly"), "{case}"),
            (Ok(batches), streamed) => {
                accepted += 1;
                let records = || batches.iter().flat_map(|batch| batch.iter());
                for record in records() {
                    assert!(
                        shape == Shape::Vectors
                            || !record.src.is_empty()
                            || (record.op == Op::Delete && record.key.is_some()),
                        "{case}"
                    );
                    assert!(
                        record.dst.len() <= MAX_ID_BYTES && record.weight.abs() <= 1e12,
                        "{case}"
                    );
                }
                assert_eq!(
                    streamed,
                    Some(records().map(show).collect::<Vec<_>>().join(" ")),
                    "{case}"
                );
            }
        }
    }
    println!("{tried} inputs, of which {accepted} were accepted");
    assert!(
        accepted > tried / 4,
        "too few inputs get past the first row to test the rest"
    );
}
