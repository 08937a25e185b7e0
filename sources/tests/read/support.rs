//! Reads bytes with flags, and shows the records as text.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use graphtide_sources::{
    DeadLetter, Error, FileReader, Needs, Op, Positions, ReadOptions, Record, Shape, Share,
    SourceConfig, Stream,
};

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
    let vector = match record.vector {
        [] => String::new(),
        vector => format!("{vector:?}"),
    };
    format!(
        "{op}{key}{}>{}{vector}{weight}{time}",
        record.src, record.dst
    )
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

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A stream, and all that it has given.
pub struct Run {
    pub stream: Box<dyn Stream>,
    pub positions: Positions,
    pub rejected: Vec<DeadLetter>,
}

impl Run {
    /// Opens the source that `table` describes in TOML, from positions that have been through storage.
    pub fn open_with(
        table: &str,
        needs: Needs,
        share: Share,
        saved: &Positions,
    ) -> Result<Self, Error> {
        let config: SourceConfig = toml::from_str(table).unwrap();
        let positions = bincode::deserialize(&bincode::serialize(saved).unwrap()).unwrap();
        let stream = config.open(needs, share, &positions)?.unwrap();
        Ok(Self {
            stream,
            positions,
            rejected: Vec::new(),
        })
    }

    pub fn open(table: &str, saved: &Positions) -> Result<Self, Error> {
        Self::open_with(table, EDGES, Share::ALL, saved)
    }

    /// The records of one poll.
    pub fn poll(&mut self) -> Result<Vec<String>, Error> {
        let batch = self
            .stream
            .poll(Duration::from_millis(60))?
            .unwrap_or_default();
        self.positions.merge(&batch.positions);
        self.rejected.extend(batch.rejected);
        Ok(batch.records.iter().map(show).collect())
    }

    /// Polls until at least `count` records have come and the stream has caught up.
    pub fn take(&mut self, count: usize) -> Result<String, Error> {
        let deadline = Instant::now() + Duration::from_secs(60);
        let mut records = self.poll()?;
        while records.len() < count || !self.stream.caught_up() {
            assert!(Instant::now() < deadline, "only {records:?} came");
            records.extend(self.poll()?);
        }
        Ok(records.join(" "))
    }
}
