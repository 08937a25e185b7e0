//! One open file, of any format.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::bytes::{self, Bytes, Counted};
use super::listing::{cannot_open, is_stdin};
use super::text::{TextChunk, TextInput};
use crate::Error;
use crate::fields::Mapper;
use crate::format::{Decoded, Preamble};

/// Records that can be decoded on any thread.
pub struct Chunk {
    file: Arc<str>,
    text: TextChunk,
}

impl Chunk {
    pub fn decode(&self) -> Decoded {
        self.text.decode(&self.file)
    }
}

/// A file whose format is known.
pub struct Input {
    pub name: Arc<str>,
    pub preamble: Preamble,
    text: TextInput,
}

impl Input {
    /// Opens a file, or gives `None` if it holds no record. Bytes read are added to `progress`.
    pub fn open(
        path: &Path,
        mapper: &Arc<Mapper>,
        progress: &Arc<AtomicU64>,
    ) -> Result<Option<Self>, Error> {
        let encoding = bytes::encoding(mapper.options.encoding.as_deref())?;
        let (name, stored): (Arc<str>, Bytes) = if is_stdin(path) {
            ("standard input".into(), Box::new(std::io::stdin()))
        } else {
            (
                path.display().to_string().into(),
                Box::new(File::open(path).map_err(|cause| cannot_open(path, &cause))?),
            )
        };
        let source = bytes::text(Box::new(Counted(stored, progress.clone())), encoding)
            .map_err(|cause| bytes::read_failed(&cause).at(&name))?;
        let mut text = TextInput::new(name.clone(), source, is_stdin(path) || !path.is_file());
        let preamble = text.start(mapper).map_err(|error| error.at(&name))?;
        Ok(preamble.map(|preamble| Self {
            name,
            preamble,
            text,
        }))
    }

    /// The next chunk, or `None` at the end.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, Error> {
        let text = self
            .text
            .next_chunk()
            .map_err(|error| error.at(&self.name))?;
        Ok(text.map(|text| Chunk {
            file: self.name.clone(),
            text,
        }))
    }
}
