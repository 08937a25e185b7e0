//! Brings a view's rows and figures to worker 0.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use graphtide_algorithms::operators::Operator;
use graphtide_algorithms::{Collection, Edge};
use graphtide_sinks::{Pieces, Rows, Schema, Value};
use timely::dataflow::ProbeHandle;

use crate::views::Figures;

/// What a view has produced, on worker 0.
#[derive(Default)]
pub struct Produced {
    /// The changes of the epoch that last had any, in order.
    pub rows: Option<Rows>,
    pub figures: BTreeMap<String, f64>,
}

/// Where a view hands over its results.
pub struct Publisher<'scope> {
    schema: Schema,
    produced: Rc<RefCell<Produced>>,
    probe: ProbeHandle<u64>,
    /// Where a view that makes a graph leaves its edges.
    pub edges: Option<Collection<'scope, Edge>>,
}

impl<'scope> Publisher<'scope> {
    pub(super) fn new(
        schema: Schema,
        produced: Rc<RefCell<Produced>>,
        probe: ProbeHandle<u64>,
    ) -> Self {
        Self {
            schema,
            produced,
            probe,
            edges: None,
        }
    }

    /// Publishes `rows`, whose updates must be net: for a key, one retraction and one insertion an
    /// epoch at most. `cells` passes a row's values to the function that it is given.
    pub fn rows<D: Clone + 'static>(
        &mut self,
        rows: Collection<'scope, D>,
        cells: impl Fn(&D, &mut dyn FnMut(&[Value<'_>])) + 'static,
    ) {
        let mut operator = Operator::new(rows.scope(), "Publish");
        let (schema, of_pieces) = (self.schema.clone(), self.schema.clone());
        let rows = operator.fold(
            rows,
            move || Pieces::new(of_pieces.clone()),
            move |rows, row, diff| cells(&row, &mut |values| rows.push(values, diff as i8)),
        );
        operator.output::<()>().1.probe_with(&self.probe);
        let (peers, produced) = (operator.peers(), self.produced.clone());
        operator.run(async move |_| {
            let sorted = peers.gather_in_turn(rows.take().finish()).await;
            if !sorted.is_empty() {
                produced.borrow_mut().rows = Some(Rows::merge(&schema, sorted));
            }
        });
    }

    /// Publishes figures, which arise on worker 0.
    pub fn figures(&mut self, figures: Figures<'scope>) {
        let produced = self.produced.clone();
        let current = figures.inspect(move |((name, value), _, diff)| {
            if *diff > 0 {
                produced.borrow_mut().figures.insert(name.clone(), value.0);
            }
        });
        current.probe_with(&self.probe);
    }
}
