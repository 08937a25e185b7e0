//! From a file's stored bytes to UTF-8 text: decompression, then the encoding.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::Error;
use crate::error::quote;

pub type Bytes = Box<dyn Read + Send>;

/// Adds what is read to a shared count, for the progress bar.
pub struct Counted(pub Bytes, pub Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

/// The encoding that `--encoding` names.
pub fn encoding(label: Option<&str>) -> Result<&'static Encoding, Error> {
    let Some(label) = label else {
        return Ok(UTF_8);
    };
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(label)
        .or_else(|| known(&label.replace('-', "")))
        .ok_or_else(|| {
            Error::usage(format!(
                "--encoding {} is not a known encoding",
                quote(label)
            ))
            .hint("use a name such as windows-1252, latin1, utf-16le, shift_jis or gbk")
        })
}

/// The text of `stored`, and whether it is stored as it is. A byte-order mark overrules `encoding`,
/// and is dropped.
pub fn text(stored: Bytes, encoding: &'static Encoding) -> io::Result<(Bytes, bool)> {
    let (magic, stored) = peek(stored)?;
    let buffered = |stored| BufReader::with_capacity(128 << 10, stored);
    let unpacked: Bytes = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(buffered(stored))),
        [0x28, 0xb5, 0x2f] | [0x50, 0x2a, 0x4d] => {
            Box::new(zstd::Decoder::with_buffer(buffered(stored))?)
        }
        _ => stored,
    };
    let (start, mut unpacked) = peek(unpacked)?;
    let (encoding, mark_length) = Encoding::for_bom(&start).unwrap_or((encoding, 0));
    unpacked.read_exact(&mut [0; 3][..mark_length])?;
    if encoding == UTF_8 {
        return Ok((unpacked, start == magic));
    }
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .build(unpacked);
    Ok((Box::new(decoded), false))
}

/// The first three bytes, and a reader that still starts with them.
fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(3).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

pub fn read_failed(cause: &io::Error) -> Error {
    let error = Error::new(format!("cannot read it: {cause}"));
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => {
            Error::new("the compressed data is cut short").hint("copy or download the file again")
        }
        _ if cause.raw_os_error().is_some() => error,
        _ => error.hint("the compressed data is damaged: copy or download the file again"),
    }
}
