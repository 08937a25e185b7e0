//! Gzip and zstd around a text format.

use std::io::{self, Write};

use flate2::write::GzEncoder;

/// Higher levels take several times longer on sorted ids and save little.
const GZIP_LEVEL: u32 = 2;

#[derive(Clone, Copy)]
pub(super) enum Codec {
    Gzip,
    Zstd,
}

impl Codec {
    pub fn by_extension(extension: &str) -> Option<Self> {
        match extension {
            "gz" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }
}

pub(crate) enum Compressed<W: Write> {
    Plain(W),
    Gzip(Box<GzEncoder<W>>),
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write> Compressed<W> {
    pub(super) fn new(codec: Option<Codec>, out: W) -> io::Result<Self> {
        Ok(match codec {
            None => Self::Plain(out),
            Some(Codec::Gzip) => Self::Gzip(Box::new(GzEncoder::new(
                out,
                flate2::Compression::new(GZIP_LEVEL),
            ))),
            Some(Codec::Zstd) => {
                Self::Zstd(zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?)
            }
        })
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::Plain(out) => Ok(out),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(out) => out,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
        }
    }
}

impl<W: Write> Write for Compressed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
