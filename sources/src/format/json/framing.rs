//! Finds the objects of a JSON file: one a line, or spread over lines, or in an array.

use std::ops::Range;
use std::sync::Arc;

use super::ObjectDecoder;
use crate::fields::Mapper;
use crate::format::{
    Decoded, Detected, Head, Preamble, Rejected, TextFormat, line_end, not_utf8, whole_lines,
};
use crate::{Column, Error, Shape};

const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Framing {
    Lines,
    /// Objects one after another, each on several lines.
    Spread,
    Array,
}

struct JsonFile {
    framing: Framing,
    objects: ObjectDecoder,
}

/// Whether a file is JSON, by its name or by a start that no row of ids is likely to have.
pub fn is_json(head: Head<'_>) -> bool {
    let name = head.file.trim_end_matches(".gz").trim_end_matches(".zst");
    [".json", ".jsonl", ".ndjson"]
        .iter()
        .any(|extension| name.ends_with(extension))
        || matches!(
            first_marks(head.bytes),
            [b'{', b'"' | b'}' | 0] | [b'[', b'{' | b'[' | b']' | 0]
        )
}

/// The first two bytes that are not white space, or zeros.
fn first_marks(bytes: &[u8]) -> [u8; 2] {
    let mut marks = bytes
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace());
    [marks.next().unwrap_or(0), marks.next().unwrap_or(0)]
}

/// Sets up the decoder of a JSON file, or gives `None` if `head` has no record yet.
pub fn detect(head: Head<'_>, mapper: &Arc<Mapper>) -> Result<Option<Detected>, Error> {
    let text = head.bytes.trim_ascii_start();
    let (first_line, rest) = text.split_at(line_end(text, 0));
    let framing = match first_marks(text) {
        [b'[', second] if !matches!(second, b'{' | b']' | 0) => {
            let error = check_depth(text).err().unwrap_or_else(|| {
                Error::new("the JSON array holds plain values or nested arrays, not objects")
            });
            return Err(error
                .hint("write each record as an object, such as {\"src\": \"a\", \"dst\": \"b\"}"));
        }
        [b'[', _] => Framing::Array,
        [b'{', _]
            if !first_line.trim_ascii_end().ends_with(b"}")
                && !rest.trim_ascii_start().starts_with(b"{") =>
        {
            Framing::Spread
        }
        _ => Framing::Lines,
    };
    let mut objects = ObjectDecoder::new(mapper.clone())?;
    let sample = &head.bytes[..if head.complete {
        head.bytes.len()
    } else {
        framing.whole_records(head.bytes)
    }];
    let mut next = 0;
    let (mut any, mut any_object) = (false, false);
    while let Some((span, _)) = framing.next_record(sample, next) {
        next = span.end;
        any = true;
        any_object |= str::from_utf8(&sample[span]).is_ok_and(|text| objects.pick(text).is_ok());
    }
    if !any && !head.complete {
        return Ok(None);
    }
    if any_object {
        check_fields(&objects, head, mapper)?;
    }
    objects.expect(match mapper.needs.shape {
        Shape::Vectors => Column::Src,
        _ => Column::Time,
    });
    let preamble = Preamble {
        reading: format!("JSON; {}", objects.describe()),
        ..Preamble::default()
    };
    Ok(Some((Arc::new(JsonFile { framing, objects }), preamble)))
}

/// Catches a mistyped field name, which would otherwise count as missing from every object.
fn check_fields(objects: &ObjectDecoder, head: Head<'_>, mapper: &Mapper) -> Result<(), Error> {
    objects.check_seen(&[Column::Key])?;
    // A file of changes may start with deletes, which need few fields.
    if objects.has_seen(mapper.options.op.as_deref().unwrap_or("op")) {
        return Ok(());
    }
    objects.check_ends()?;
    objects.check_filters()?;
    let checks = [
        (Column::Weight, mapper.needs.weights),
        (Column::Time, mapper.needs.times),
        (Column::Op, head.complete),
    ];
    checks
        .iter()
        .filter(|(_, needed)| *needed)
        .try_for_each(|(role, _)| objects.check_seen(&[*role]))
}

impl Framing {
    /// The next record from `from` on, and whether its end was found.
    #[inline(always)]
    fn next_record(self, bytes: &[u8], from: usize) -> Option<(Range<usize>, bool)> {
        let between = |byte: &u8| {
            byte.is_ascii_whitespace()
                || (self == Self::Array && matches!(byte, b',' | b'[' | b']'))
        };
        let start = from + bytes[from..].iter().position(|byte| !between(byte))?;
        let end = match self {
            Self::Spread | Self::Array if bytes[start] == b'{' => {
                value_end(&bytes[start..]).map(|length| start + length)
            }
            _ => Some(line_end(bytes, start)).filter(|&end| end < bytes.len()),
        };
        Some((start..end.unwrap_or(bytes.len()), end.is_some()))
    }

    fn whole_records(self, bytes: &[u8]) -> usize {
        if self == Self::Lines {
            return whole_lines(bytes);
        }
        let mut next = 0;
        loop {
            match self.next_record(bytes, next) {
                Some((span, true)) => next = span.end,
                Some((span, false)) => return span.start,
                None => return bytes.strip_suffix(b"\r").unwrap_or(bytes).len(),
            }
        }
    }
}

impl TextFormat for JsonFile {
    fn whole_records(&self, bytes: &[u8]) -> usize {
        self.framing.whole_records(bytes)
    }

    fn decode(&self, bytes: &[u8], out: &mut Decoded) {
        let all_text = str::from_utf8(bytes).ok();
        let mut objects = self.objects.clone();
        let mut next = 0;
        while let Some((span, _)) = self.framing.next_record(bytes, next) {
            next = span.end;
            out.counts.rows += 1;
            let text = match all_text {
                Some(text) => Ok(&text[span.clone()]),
                None => str::from_utf8(&bytes[span.clone()]).map_err(|_| not_utf8()),
            };
            // Files that were joined end to end bring their byte-order marks along.
            if let Err(error) = text
                .and_then(|text| objects.push(text.strip_prefix('\u{feff}').unwrap_or(text), out))
            {
                out.rejected.push(Rejected { span, error });
            }
        }
    }

    fn check_end(&self, last: u8) -> Result<(), Error> {
        if self.framing == Framing::Array && last != b']' {
            return Err(Error::new("the JSON array is never closed")
                .hint("the file was cut short: copy or export it again"));
        }
        Ok(())
    }
}

/// Calls `stop` with the depth after each bracket outside strings, and gives the length up to the
/// first at which it says yes.
#[inline(always)]
fn scan(bytes: &[u8], stop: impl Fn(usize) -> bool) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => loop {
                let byte = *bytes.get(at)?;
                at += 1 + usize::from(byte == b'\\');
                if byte == b'"' {
                    break;
                }
            },
            b'{' | b'[' | b'}' | b']' => {
                depth = if matches!(byte, b'{' | b'[') {
                    depth + 1
                } else {
                    depth.saturating_sub(1)
                };
                if stop(depth) {
                    return Some(at);
                }
            }
            _ => {}
        }
    }
    None
}

/// The length of the object that `bytes` start with.
#[inline(always)]
fn value_end(bytes: &[u8]) -> Option<usize> {
    // With no object or escape inside, counting quotes tells whether the first brace closes it.
    let first = 1 + memchr::memchr3(b'{', b'}', b'\\', &bytes[1..])?;
    let in_string = bytes[..first]
        .iter()
        .fold(false, |odd, &byte| odd ^ (byte == b'"'));
    if bytes[first] == b'}' && !in_string {
        return Some(first + 1);
    }
    scan(bytes, |depth| depth == 0)
}

/// Refuses a value that is nested deeper than any real record.
#[inline]
pub fn check_depth(bytes: &[u8]) -> Result<(), Error> {
    let many_brackets = || {
        memchr::memchr2_iter(b'{', b'[', bytes)
            .nth(MAX_DEPTH)
            .is_some()
    };
    if bytes.len() > MAX_DEPTH
        && many_brackets()
        && scan(bytes, |depth| depth > MAX_DEPTH).is_some()
    {
        return Err(Error::new(format!(
            "the JSON value is nested more than {MAX_DEPTH} deep"
        )));
    }
    Ok(())
}
