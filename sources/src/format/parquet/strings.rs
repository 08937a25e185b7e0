//! Reads a column of strings without a reference count for each.
//!
//! The library gives every string its own counted handle on its page, which costs more than all the
//! rest of the decoding. So its pages are rewritten to hold the strings' offsets instead, and the
//! library reads those as a column of integers, dictionary and nulls included.

use std::sync::{Arc, Mutex, MutexGuard};

use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::Int64Type;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::{ColumnDescriptor, Type};

/// The strings that offsets refer to, each after its 4-byte length. A negative offset, inverted,
/// lies in the dictionary.
#[derive(Default)]
pub struct Heap {
    dictionary: Vec<u8>,
    plain: Vec<u8>,
    /// The offset of the first byte of `plain`, and the offset before which all has been read.
    base: usize,
    passed: usize,
}

impl Heap {
    /// The string at an offset. Plain ones must be asked for in order.
    #[inline(always)]
    pub fn get(&mut self, offset: i64) -> &[u8] {
        let found = if offset < 0 {
            string_at(&self.dictionary, !offset as usize)
        } else {
            self.passed = offset as usize;
            string_at(&self.plain, self.passed - self.base)
        };
        found.expect("offsets are only given to whole strings")
    }
}

/// A column of strings, as offsets into a heap.
pub struct Strings {
    pub offsets: ColumnReaderImpl<Int64Type>,
    heap: Arc<Mutex<Heap>>,
}

impl Strings {
    /// Opens a column, unless it is not strings in a plain or dictionary encoding.
    pub fn open(group: &dyn RowGroupReader, index: usize) -> Result<Option<Self>> {
        let chunk = group.metadata().column(index);
        let is_delta = |encoding| {
            matches!(
                encoding,
                Encoding::DELTA_BYTE_ARRAY | Encoding::DELTA_LENGTH_BYTE_ARRAY
            )
        };
        if chunk.column_type() != Physical::BYTE_ARRAY || chunk.encodings().any(is_delta) {
            return Ok(None);
        }
        let levels = chunk.column_descr().max_def_level();
        let integers = Type::primitive_type_builder("offset", Physical::INT64).build()?;
        let column = ColumnDescriptor::new(integers.into(), levels, 0, chunk.column_path().clone());
        let heap = Arc::<Mutex<Heap>>::default();
        let pages = OffsetPages {
            pages: group.get_column_page_reader(index)?,
            heap: heap.clone(),
            nullable: levels > 0,
        };
        Ok(Some(Self {
            offsets: ColumnReaderImpl::new(column.into(), Box::new(pages)),
            heap,
        }))
    }

    pub fn heap(&self) -> MutexGuard<'_, Heap> {
        self.heap.lock().expect("one thread uses the heap")
    }
}

struct OffsetPages {
    pages: Box<dyn PageReader>,
    heap: Arc<Mutex<Heap>>,
    nullable: bool,
}

impl PageReader for OffsetPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let damaged = || {
            ParquetError::General("a page of strings is damaged, or has an unusual encoding".into())
        };
        let Some(mut page) = self.pages.get_next_page()? else {
            return Ok(None);
        };
        let mut heap = self.heap.lock().expect("one thread uses the heap");
        let uses_dictionary = matches!(
            page.encoding(),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY
        );
        let (content, levels_length) = match &mut page {
            Page::DictionaryPage { buf, .. } if heap.dictionary.is_empty() => {
                heap.dictionary = buf.to_vec();
                *buf = offsets(&[], buf, |at| !(at as i64)).into();
                return Ok(Some(page));
            }
            Page::DataPage { .. } | Page::DataPageV2 { .. } if uses_dictionary => {
                return Ok(Some(page));
            }
            Page::DataPage {
                buf,
                encoding: Encoding::PLAIN,
                ..
            } if !self.nullable => (buf, 0),
            Page::DataPage {
                buf,
                encoding: Encoding::PLAIN,
                def_level_encoding: Encoding::RLE,
                ..
            } => {
                let length = 4 + string_at(buf, 0).ok_or_else(damaged)?.len();
                (buf, length)
            }
            Page::DataPageV2 {
                buf,
                encoding: Encoding::PLAIN,
                def_levels_byte_len,
                rep_levels_byte_len,
                ..
            } => (
                buf,
                *def_levels_byte_len as usize + *rep_levels_byte_len as usize,
            ),
            _ => return Err(damaged()),
        };
        let (levels, strings) = content
            .split_at_checked(levels_length)
            .ok_or_else(damaged)?;
        let read = heap.passed - heap.base;
        heap.plain.drain(..read);
        heap.base += read;
        let start = heap.base + heap.plain.len();
        heap.plain.extend_from_slice(strings);
        *content = offsets(levels, strings, |at| (start + at) as i64).into();
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

impl Iterator for OffsetPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// A page's content: `levels`, then the offset of each of `strings`.
fn offsets(levels: &[u8], strings: &[u8], offset: impl Fn(usize) -> i64) -> Vec<u8> {
    let mut content = levels.to_vec();
    let mut at = 0;
    while let Some(string) = string_at(strings, at) {
        content.extend(offset(at).to_le_bytes());
        at += 4 + string.len();
    }
    content
}

#[inline(always)]
fn string_at(bytes: &[u8], at: usize) -> Option<&[u8]> {
    let (length, rest) = bytes.get(at..)?.split_first_chunk()?;
    rest.get(..u32::from_le_bytes(*length) as usize)
}
