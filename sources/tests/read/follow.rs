//! Files as streams.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use graphtide_sources::Positions;
use tempfile::TempDir;

use crate::support::*;

fn file(content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("edges");
    fs::write(&path, content).unwrap();
    (folder, path)
}

fn append(path: &Path, content: impl AsRef<[u8]>) {
    fs::File::options()
        .append(true)
        .open(path)
        .unwrap()
        .write_all(content.as_ref())
        .unwrap();
}

fn open(path: &Path, keys: &str, saved: &Positions) -> Run {
    Run::open(&format!("type = 'file'\npath = {path:?}\n{keys}"), saved).unwrap()
}

fn follow(path: &Path, keys: &str) -> Run {
    open(
        path,
        &format!("follow = true\n{keys}"),
        &Positions::default(),
    )
}

fn rows(count: usize) -> String {
    (0..count)
        .map(|row| format!("{row},1000000000000000000000000000000\r\n"))
        .collect()
}

#[test]
fn a_half_written_line_is_held_back() {
    let (_folder, path) = file("");
    let mut run = follow(&path, "");
    for (text, count, expected) in [
        ("to,fr", 0, ""),
        ("om\n2,1\n3,2", 1, "1>2"),
        ("0\n\"4\n", 1, "20>3"),
        ("\",5\n", 1, "5>4\n"),
    ] {
        append(&path, text);
        assert_eq!(run.take(count).unwrap(), expected);
    }
    append(&path, "bad\n7,6\n");
    let mut run = open(&path, "follow = true", &run.positions);
    assert_eq!(run.take(1).unwrap(), "6>7");
    assert_eq!(run.rejected[0].bytes, b"bad");
    assert!(run.rejected[0].position.ends_with("line 6") && !run.stream.ended());
}

#[test]
fn resuming_after_every_batch_gives_each_record_once() {
    let text = format!("src,dst\r\n{}", rows(40_000));
    for content in [
        gzip(&text),
        text.into_bytes(),
        crate::parquet::counting(40_000),
    ] {
        let (_folder, path) = file(&content);
        let (mut positions, mut records) = (Positions::default(), Vec::new());
        for restarts in 0.. {
            let mut run = open(&path, "", &positions);
            records.extend(run.poll().unwrap());
            positions = run.positions;
            if run.stream.ended() {
                assert!(restarts > 2);
                break;
            }
        }
        assert!(records.join(" ") == read(&content, ""));
    }
}

#[test]
fn large_and_compressed_files_grow() {
    let (_folder, path) = file(rows(40_000));
    let mut run = follow(&path, "");
    run.take(40_000).unwrap();
    append(&path, "a,b\n");
    assert_eq!(run.take(1).unwrap(), "a>b");
    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .write_all(rows(41_000).replace(",1", ",2").as_bytes())
        .unwrap();
    assert_mentions(run.take(1).unwrap_err(), &["replaced"]);

    let packed = [gzip("1,2\n"), gzip("3,4\n")].concat();
    let (_folder, path) = file("");
    let mut run = follow(&path, "");
    let mut records = Vec::new();
    for piece in packed.chunks(7) {
        append(&path, piece);
        records.extend(run.poll().unwrap());
    }
    records.push(run.take(2 - records.len()).unwrap());
    assert_eq!(records.join(" ").trim(), "1>2 3>4");
}

#[test]
fn a_changed_file_is_noticed() {
    for changed in ["", "1,2\n", "1,2\n3,5\n", "1,2\n3,5\n6,7\n"] {
        let (_folder, path) = file("1,2\n3,4\n");
        let mut run = follow(&path, "");
        run.take(2).unwrap();
        fs::write(&path, changed).unwrap();
        assert_mentions(
            open(&path, "", &run.positions).take(1).unwrap_err(),
            &["edges", "replaced", "on_replace"],
        );
    }
}

#[test]
fn a_changed_file_can_be_reloaded_or_appended() {
    for (policy, expected) in [("reload", "truncate> 3>4"), ("append", "3>4")] {
        let (folder, path) = file("1,2\n");
        let mut run = follow(&path, &format!("on_replace = '{policy}'"));
        run.take(1).unwrap();
        // Saved through a temporary file with one more line: nothing that was read has changed.
        fs::write(folder.path().join("new"), "1,2\n2,3\n").unwrap();
        fs::rename(folder.path().join("new"), &path).unwrap();
        assert_eq!(run.take(1).unwrap(), "2>3");
        fs::write(&path, "3,4\n").unwrap();
        assert_eq!(run.take(1).unwrap(), expected);
        assert_eq!(open(&path, "", &run.positions).take(0).unwrap(), "");
    }
}

#[test]
fn files_appear_and_rotate_in_a_folder() {
    let (folder, path) = file("1,2\n");
    let mut run = follow(folder.path(), "");
    run.take(1).unwrap();
    fs::write(folder.path().join("more"), "{\"src\":2,\"dst\":3}\n").unwrap();
    assert_eq!(run.take(1).unwrap(), "2>3");
    append(&path, "3,4\n");
    fs::rename(&path, folder.path().join("edges.1")).unwrap();
    fs::write(&path, "4,5\n").unwrap();
    let before = run.positions.clone();
    assert_eq!(run.take(2).unwrap(), "3>4 4>5");
    assert_eq!(open(folder.path(), "", &before).take(2).unwrap(), "3>4 4>5");
    assert_eq!(open(folder.path(), "", &run.positions).take(0).unwrap(), "");
}

#[test]
fn only_a_finite_file_stops_at_a_bad_record() {
    let (_folder, path) = file("1,2\n3\n4,5\n");
    assert_mentions(
        open(&path, "", &Positions::default()).take(0).unwrap_err(),
        &["line 2"],
    );
    let mut run = open(&path, "skip_bad = true", &Positions::default());
    assert_eq!(
        (run.take(2).unwrap().as_str(), run.rejected.len()),
        ("1>2 4>5", 1)
    );
}

#[test]
fn a_misconfigured_stream_consumes_nothing() {
    let (_folder, path) = file("1,2,x\n".repeat(999));
    let mut run = follow(&path, "columns = 'src,dst,weight'");
    run.take(0).unwrap();
    assert!(run.rejected.len() == 999 && run.positions.is_empty());
    append(&path, "1,2,x\n");
    assert_mentions(
        run.take(1).unwrap_err(),
        &["first 1000 records", "line 1000", "not a number"],
    );
}
