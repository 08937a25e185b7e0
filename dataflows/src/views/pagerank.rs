use graphtide_algorithms::{PageRank, named, pagerank};
use graphtide_sinks::{Schema, Value};

use super::{Inputs, View, schema, text};
use crate::engine::Publisher;
use crate::failure::Result;

impl View for PageRank {
    fn schema(&self) -> Schema {
        schema(&["node", "score"], 1)
    }

    fn check(&self) -> Result<()> {
        Ok(PageRank::check(self)?)
    }

    fn build<'scope>(
        &self,
        Inputs { graph, .. }: Inputs<'scope>,
        publisher: &mut Publisher<'scope>,
    ) {
        let rows = named(&graph, pagerank(&graph, self));
        publisher.rows(rows, |(node, score), push| {
            push(&[text(node), Value::Float(score.0)])
        });
    }
}
