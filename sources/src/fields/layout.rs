//! Which field of a row plays which part.

use super::Numbers;
use super::names::{END_PAIRS, is_usual_name, same_name, usual_names};
use crate::error::{quote, quote_all};
use crate::{Column, DecimalMark, Error, Needs, ReadOptions, Shape};

/// The position in a row of each field that is read.
#[derive(Debug, Clone)]
pub struct Layout {
    roles: [Option<usize>; Column::ROLES.len()],
    /// Each filtered field, with the values to keep.
    pub filters: Vec<(usize, Vec<String>)>,
    /// How to read a number such as `1,234`.
    pub decimal: DecimalMark,
    /// Where the numbers of a point are.
    pub numbers: Numbers,
}

impl Layout {
    /// Places fields by position. `names` is the header, or empty, and serves the named options.
    pub fn by_position(
        columns: &[Column],
        names: &[String],
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let mut layout = Self {
            roles: Column::ROLES.map(|role| columns.iter().position(|&column| column == role)),
            filters: Vec::new(),
            decimal: options.decimal.unwrap_or(DecimalMark::Point),
            numbers: Numbers::default(),
        };
        for role in Column::ROLES {
            if let Some(name) = options.name_of(role) {
                layout.roles[role as usize] = Some(require(names, name, role.name())?);
            }
        }
        for filter in &options.filters {
            let index = require(names, &filter.field, "where")?;
            match layout.filters.iter_mut().find(|(known, _)| *known == index) {
                Some((_, values)) => values.push(filter.value.clone()),
                None => layout.filters.push((index, vec![filter.value.clone()])),
            }
        }
        Ok(layout)
    }

    /// Places fields by the names that the user gave, then by the usual names. Ends may be left out.
    pub fn by_name(names: &[String], options: &ReadOptions, shape: Shape) -> Result<Self, Error> {
        let mut layout = Self::by_position(&[], names, options)?;
        let by_pair = shape == Shape::Edges && options.src.is_none() && options.dst.is_none();
        if by_pair {
            layout.place_usual_pair(names)?;
        }
        for role in Column::ROLES.into_iter().skip(if by_pair { 2 } else { 0 }) {
            for usual in usual_names(role, shape) {
                if layout.index(role).is_none() {
                    layout.roles[role as usize] =
                        find(names, usual)?.filter(|&index| layout.is_free(index));
                }
            }
        }
        Ok(layout)
    }

    /// Places the columns of a table with a header, both ends included.
    pub fn of_table(names: &[String], options: &ReadOptions, shape: Shape) -> Result<Self, Error> {
        let by_name = Self::by_name(names, options, shape);
        let columns = &options.columns;
        // A file of changes shares its options with the edge file, whose --columns may not fit it.
        let overrules_columns = by_name.as_ref().is_ok_and(|layout| {
            let own_op = layout.index(Column::Op).is_some() && !columns.contains(&Column::Op);
            layout.has_ends(shape) && (own_op || names.len() < columns.len())
        });
        if !columns.is_empty() && !overrules_columns {
            return Self::by_position(columns, names, options);
        }
        let mut layout = by_name?;
        let unplaced = |layout: &Self| {
            (0..names.len())
                .filter(|&index| layout.is_free(index))
                .collect::<Vec<_>>()
        };
        let open: Vec<_> = [Column::Src, Column::Dst]
            .into_iter()
            .filter(|&end| layout.index(end).is_none())
            .collect();
        let mut free = unplaced(&layout);
        // Ends of two different usual pairs, as in `target,src`, still say which is which.
        free.sort_by_key(|&index| is_usual_name(&names[index], Column::Dst, shape));
        if free.len() <= open.len() && (names.len() <= 2 || shape != Shape::Edges) {
            for (end, index) in open.into_iter().zip(free) {
                layout.roles[end as usize] = Some(index);
            }
        }
        if layout.has_ends(shape) {
            Ok(layout)
        } else {
            Err(unknown_ends(names, shape))
        }
    }

    fn place_usual_pair(&mut self, names: &[String]) -> Result<(), Error> {
        for [src, dst] in END_PAIRS {
            if ![src, dst]
                .iter()
                .all(|end| names.iter().any(|name| same_name(name, end)))
            {
                continue;
            }
            if self.index(Column::Src).is_some() {
                return Err(Error::usage(format!(
                    "more than one pair of {} could be the ends of an edge",
                    quote_all(names)
                ))
                .hint("choose with --src and --dst"));
            }
            self.roles[Column::Src as usize] = find(names, src)?;
            self.roles[Column::Dst as usize] = find(names, dst)?;
        }
        Ok(())
    }

    /// Where the field that plays `role` is.
    #[inline(always)]
    pub fn index(&self, role: Column) -> Option<usize> {
        self.roles[role as usize]
    }

    pub(super) fn place(&mut self, role: Column, index: Option<usize>) {
        self.roles[role as usize] = index;
    }

    /// Whether the fields that a record of this shape cannot do without are placed.
    pub fn has_ends(&self, shape: Shape) -> bool {
        (shape == Shape::Vectors || self.index(Column::Src).is_some())
            && (shape == Shape::Ids || self.index(Column::Dst).is_some())
    }

    /// Whether the field at `index` is read at all.
    pub fn reads(&self, index: usize, needs: Needs) -> bool {
        let needed = |role| match role {
            Column::Weight => needs.weights,
            Column::Time => needs.times,
            _ => true,
        };
        Column::ROLES
            .into_iter()
            .any(|role| needed(role) && self.index(role) == Some(index))
            || self.filters.iter().any(|(field, _)| *field == index)
            || matches!(&self.numbers, Numbers::Columns(columns) if columns.binary_search(&index).is_ok())
    }

    fn is_free(&self, index: usize) -> bool {
        !self.roles.contains(&Some(index))
    }

    /// Says how `width` columns are read and which are not. `names` may be empty.
    pub fn describe(&self, names: &[String], width: usize, needs: Needs) -> String {
        let (mut used, mut unused) = (Vec::new(), Vec::new());
        for index in 0..width {
            let name = names
                .get(index)
                .map_or_else(|| format!("column {}", index + 1), |name| quote(name));
            let role = Column::ROLES
                .into_iter()
                .find(|&role| self.index(role) == Some(index));
            let part = match (role, needs.shape) {
                (Some(Column::Src), Shape::Seeds | Shape::Ids) => "node",
                (Some(Column::Dst), Shape::Seeds | Shape::Ids) => "label",
                (role, _) => role.map_or("filter", |role| role.option(needs.shape)),
            };
            if self.reads(index, needs) {
                used.push(format!("{part} = {name}"));
            } else {
                unused.push(name);
            }
        }
        let unused = if unused.is_empty() {
            String::new()
        } else {
            format!("; not used: {}", unused.join(", "))
        };
        used.join(", ") + &unused
    }
}

/// The error for a record whose ends are under none of the usual names.
pub fn unknown_ends(names: &[String], shape: Shape) -> Error {
    let (wanted, hint) = match shape {
        Shape::Edges => ("are the ends of an edge", "name them with --src and --dst"),
        Shape::Seeds => (
            "are the node and its label",
            "name them with --seed-node and --seed-label",
        ),
        Shape::Vectors => ("lists the numbers", "name it with --vector"),
        Shape::Ids => ("holds the ids", "call that column \"node\""),
    };
    Error::usage(format!(
        "cannot tell which of {} {wanted}",
        quote_all(names)
    ))
    .hint(hint)
}

/// The position of `wanted`: spelled exactly if there is one, or else loosely.
fn find(names: &[String], wanted: &str) -> Result<Option<usize>, Error> {
    let positions = |matches: &dyn Fn(&str) -> bool| -> Vec<_> {
        (0..names.len())
            .filter(|&index| matches(&names[index]))
            .collect()
    };
    let mut found = positions(&|name| name == wanted);
    if found.is_empty() {
        found = positions(&|name| same_name(name, wanted));
    }
    if found.len() > 1 {
        return Err(
            Error::usage(format!("more than one column is called {}", quote(wanted)))
                .hint("choose by position with --columns, or rename one"),
        );
    }
    Ok(found.pop())
}

fn require(names: &[String], wanted: &str, option: &str) -> Result<usize, Error> {
    find(names, wanted)?.ok_or_else(|| {
        let error = Error::usage(format!(
            "there is no column or field {} for --{option}",
            quote(wanted)
        ));
        match names {
            [] => error.hint("these rows have no header: place their columns with --columns"),
            _ => error.hint(format!("choose among {}", quote_all(names))),
        }
    })
}
