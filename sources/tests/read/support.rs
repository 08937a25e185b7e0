//! Reads bytes with flags, and shows the records as text.

use std::path::PathBuf;

use clap::Parser;
use graphtide_sources::{Error, FileReader, Needs, Op, ReadOptions, Record, Shape};

pub const EDGES: Needs = Needs {
    shape: Shape::Edges,
    weights: true,
    negative_weights: false,
    times: false,
    threads: 3,
};

pub fn options(flags: &str) -> ReadOptions {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        options: ReadOptions,
    }
    Command::parse_from(["test"].into_iter().chain(flags.split_whitespace())).options
}

/// A record as `-key:src>dst*weight@time`, without the parts that have their defaults.
pub fn show(record: Record<'_>) -> String {
    let op = match record.op {
        Op::Insert => "",
        Op::Set => "=",
        Op::Delete => "-",
        Op::Truncate => "truncate",
    };
    let key = record.key.map(|key| format!("{key}:")).unwrap_or_default();
    let weight = if record.weight == 1.0 {
        String::new()
    } else {
        format!("*{}", record.weight)
    };
    let time = record
        .time
        .map(|time| format!("@{time}"))
        .unwrap_or_default();
    format!("{op}{key}{}>{}{weight}{time}", record.src, record.dst)
}

pub fn drain(reader: &mut FileReader) -> Result<String, Error> {
    let mut shown = Vec::new();
    for batch in reader {
        shown.extend(batch?.iter().map(show));
    }
    Ok(shown.join(" "))
}

pub fn read_paths(
    paths: &[PathBuf],
    flags: &str,
    needs: Needs,
) -> Result<(String, FileReader), Error> {
    let mut reader = FileReader::open(paths, &options(flags), needs)?;
    Ok((drain(&mut reader)?, reader))
}

pub fn read_with(
    content: impl AsRef<[u8]>,
    flags: &str,
    needs: Needs,
) -> Result<(String, FileReader), Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input");
    std::fs::write(&path, content).unwrap();
    read_paths(&[path], flags, needs)
}

#[track_caller]
pub fn read_as(content: impl AsRef<[u8]>, flags: &str, needs: Needs) -> String {
    read_with(content, flags, needs).unwrap().0
}

#[track_caller]
pub fn read(content: impl AsRef<[u8]>, flags: &str) -> String {
    read_as(content, flags, EDGES)
}

#[track_caller]
pub fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

#[track_caller]
pub fn refused_as(content: impl AsRef<[u8]>, flags: &str, needs: Needs, parts: &[&str]) -> Error {
    let error = read_with(content, flags, needs)
        .map(|(shown, _)| shown)
        .unwrap_err();
    assert_mentions(&error, parts);
    error
}

#[track_caller]
pub fn refused(content: impl AsRef<[u8]>, flags: &str, parts: &[&str]) -> Error {
    refused_as(content, flags, EDGES, parts)
}
