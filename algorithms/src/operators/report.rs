//! Figures that describe a whole result.

use super::{Operator, Output};
use crate::{Collection, Real};

/// A named figure about a whole result, such as its objective.
pub type Figure = (String, Real);

/// The writing end of a collection of figures, which lives on worker 0.
pub struct Report {
    output: Output<Figure>,
    current: Vec<Figure>,
    writes: bool,
}

impl<'scope> Operator<'scope> {
    /// A new output for figures.
    pub fn report(&mut self) -> (Report, Collection<'scope, Figure>) {
        let (output, figures) = self.output();
        (
            Report {
                output,
                current: Vec::new(),
                writes: self.peers().partition().index() == 0,
            },
            figures,
        )
    }
}

impl Report {
    /// Sets one figure.
    pub fn set(&mut self, name: &str, value: f64) {
        if self.writes {
            let old = self
                .current
                .iter()
                .position(|figure| figure.0 == name)
                .map(|at| self.current.swap_remove(at));
            self.current.push((name.to_owned(), value.into()));
            self.output.replace(old, self.current.last().cloned());
        }
    }
}
