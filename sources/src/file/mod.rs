//! The file transport: paths, folders and standard input.

mod bytes;
mod input;
mod listing;
mod reader;
mod summary;
mod text;

pub use reader::FileReader;
pub use summary::ReadSummary;
