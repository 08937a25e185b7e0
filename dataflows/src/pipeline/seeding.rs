//! The anchors of one view, on their way into the engine.

use foldhash::HashSet;
use graphtide_algorithms::Name;
use graphtide_sources::{Needs, Op, Record, Records, Shape};

use crate::blueprint::SourceId;
use crate::cluster::cores;
use crate::engine::{Anchors, Engine};
use crate::failure::{Failure, Result};
use crate::views::AnchorSpec;

pub struct Seeding {
    pub view: usize,
    /// The stream that changes them.
    pub source: Option<SourceId>,
    pub anchors: Anchors,
    /// Ids given in the view's options, which no record takes away.
    listed: Records,
    noun: &'static str,
}

impl Seeding {
    pub fn new(
        view: usize,
        spec: &AnchorSpec<'_>,
        source: Option<SourceId>,
        withheld: HashSet<Name>,
    ) -> Self {
        let listed = spec
            .listed
            .iter()
            .map(|id| Record::new(Op::Insert, id, ""))
            .collect();
        let mut seeding = Self {
            view,
            source,
            anchors: Anchors::new(spec.shape, withheld),
            listed,
            noun: spec.noun,
        };
        seeding.apply(&Records::default());
        seeding
    }

    /// What anchors of this shape need from their records.
    pub fn needs(shape: Shape) -> Needs {
        Needs {
            shape,
            weights: true,
            negative_weights: true,
            times: false,
            threads: if shape == Shape::Vectors { cores() } else { 1 },
        }
    }

    pub fn apply(&mut self, records: &Records) {
        records
            .iter()
            .chain(self.listed.iter())
            .for_each(|record| self.anchors.apply(record));
    }

    /// Adds what has changed to the open epoch, and says whether anything has.
    pub fn flush(&mut self, engine: &mut Engine) -> bool {
        let updates = self.anchors.take_updates();
        let changed = !updates.is_empty();
        engine.anchor(self.view, updates);
        changed
    }

    /// Anchors that all miss the graph are a mistake, usually in how ids are written.
    pub fn require_one_in_graph(&self, engine: &Engine) -> Result<()> {
        let census = engine.census(self.view);
        if census.anchored[..].get(self.view) == Some(&true) || engine.makes_graph(self.view) {
            return Ok(());
        }
        let examples = |ids: &[Name]| match ids {
            [] => "are none".to_owned(),
            _ => format!(
                "look like {}",
                ids.iter()
                    .map(|id| format!("{id:?}"))
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        };
        let (noun, given, found) = (
            self.noun,
            examples(&self.anchors.sample()),
            examples(&census.sample),
        );
        Err(Failure::Run(format!(
            "no {noun} is in the graph\n  the {noun}s {given}\n  the graph's ids {found}\nhint: ids match as text, with any TYPE: prefix"
        )))
    }
}
