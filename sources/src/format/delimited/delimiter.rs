//! Finds the delimiter.

use super::first_row::find_header;
use super::sample::{SampleRow, rows};
use super::split::Splitter;
use crate::error::quote;
use crate::fields::{Mapper, is_number};
use crate::format::Head;
use crate::{Error, Shape};

/// A delimiter earlier in this list is less likely to be part of an id.
const CANDIDATES: [u8; 5] = *b"\t;,| ";
/// How many rows are looked at.
pub const SAMPLE_ROWS: usize = 40;

/// The delimiter that `--delimiter` names.
pub fn stated(text: &str) -> Result<u8, Error> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err(Error::usage(format!(
            "--delimiter {} cannot separate columns",
            quote(text)
        ))
        .hint("give one ASCII character other than a quote, or tab or space")),
    }
}

struct Trial {
    splitter: Splitter,
    rows: Vec<SampleRow>,
}

impl Trial {
    fn splits_most(&self) -> bool {
        2 * self.rows.iter().filter(|row| row.fields.len() > 1).count() >= self.rows.len()
    }

    fn splits_evenly(&self) -> bool {
        self.rows
            .iter()
            .all(|row| row.fields.len() > 1 && row.fields.len() == self.rows[0].fields.len())
    }

    /// Whether the first field is always several numbers, as when `1 2 0,5` is split at its comma.
    fn joins_numbers(&self) -> bool {
        self.rows
            .iter()
            .all(|row| row.field(0).contains(' ') && row.field(0).split_whitespace().all(is_number))
    }

    /// Whether the first field always ends in another delimiter, so that this one is its padding.
    fn is_padding(&self) -> bool {
        self.rows
            .iter()
            .all(|row| row.field(0).ends_with([',', ';', '|']) || row.field(1) == "|")
    }

    /// Whether `other` is found only as the decimal mark of a column after the ends.
    fn explains(&self, other: u8) -> bool {
        self.rows.iter().all(|row| {
            let mut fields = row.fields.iter().enumerate();
            fields.all(|(index, field)| {
                !field.as_bytes().contains(&other) || (index > 1 && is_number(field))
            })
        })
    }
}

/// The delimiter under which there is a known header, or else the one that splits the rows.
pub fn choose(head: Head<'_>, mapper: &Mapper) -> Result<Splitter, Error> {
    if let Some(text) = &mapper.options.delimiter {
        return Ok(Splitter::new(stated(text)?));
    }
    let trials = CANDIDATES.map(|delimiter| {
        let splitter = Splitter::new(delimiter);
        let rows = rows(head, &splitter).take(SAMPLE_ROWS).collect();
        Trial { splitter, rows }
    });
    let has_header = |trial: &&Trial| {
        find_header(&trial.rows, mapper).is_some_and(|at| trial.rows[at].fields.len() > 1)
    };
    if let Some(trial) = trials.iter().find(has_header) {
        return Ok(trial.splitter.clone());
    }
    // In a list of ids, a space is more likely part of a name than the start of a label.
    let lone_ids = |trial: &Trial| {
        let labelled = trial.splits_evenly() && trial.rows.iter().all(|row| row.fields.len() == 2);
        mapper.needs.shape == Shape::Ids
            && trial.splitter.delimiter == b' '
            && (!labelled || head.file.contains(".csv"))
    };
    // Some rows have a tab where others have spaces.
    let [tab, .., space] = &trials;
    if tab.rows.iter().any(|row| row.fields.len() == 1)
        && space.splits_evenly()
        && tab.splits_most()
        && !lone_ids(space)
    {
        return Ok(space.splitter.clone());
    }
    let mut fitting = trials.iter().filter(|trial| {
        trial.splits_most() && !trial.joins_numbers() && !trial.is_padding() && !lone_ids(trial)
    });
    let Some(best) = fitting.next() else {
        return Ok(Splitter::new(b','));
    };
    let delimiter = best.splitter.delimiter;
    let rival = fitting.find(|rival| match (delimiter, rival.splitter.delimiter) {
        (b';', b',') | (b'|', b' ') => {
            rival.splits_evenly() && !best.explains(rival.splitter.delimiter)
        }
        _ => false,
    });
    match rival {
        None => Ok(best.splitter.clone()),
        Some(rival) => {
            let [one, other] = [delimiter, rival.splitter.delimiter].map(char::from);
            Err(Error::usage(format!(
                "the columns of {} could be separated by {one:?} or by {other:?}",
                best.rows[0].shown(head)
            ))
            .hint(format!("pass --delimiter {one:?} or --delimiter {other:?}"))
            .at(head.place(best.rows[0].span.start)))
        }
    }
}
