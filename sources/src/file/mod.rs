//! The file transport: paths, folders and standard input.

mod bytes;
mod follow;
mod input;
mod listing;
mod reader;
mod stream;
mod summary;
mod text;

pub(crate) use follow::FilePosition;
pub use reader::FileReader;
pub use stream::{FileConfig, FileStream, OnReplace};
pub use summary::ReadSummary;
