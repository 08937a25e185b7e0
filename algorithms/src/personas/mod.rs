//! Overlapping communities by ego-splitting (Epasto, Lattanzi and Paes Leme, 2017).

pub(crate) mod egos;
mod inherit;

use differential_dataflow::consolidation::consolidate;
use foldhash::HashMap;

use crate::operators::{Local, NONE, Operator, Sum};
use crate::{Collection, Edge, Graph, Name, NameIndex, Node, Total};
use egos::{Face, Persona, egos};

/// A graph whose nodes have been split into personas.
pub struct Personas<'scope> {
    /// The split graph. Any clustering of it is an overlapping clustering of the original.
    pub graph: Graph<'scope>,
    personas: Collection<'scope, Persona>,
    faces: Collection<'scope, Face>,
}

/// Gives each node a persona for each connected component of the graph among its neighbours, or one
/// if it has none. Each edge joins the personas that its ends have for each other.
///
/// The weights between two nodes are added, and self-loops are dropped. A persona is named
/// `NODE/RANK`, after the least [`rank`](Name::rank) among the neighbours that it faces.
pub fn personas<'scope>(graph: &Graph<'scope>) -> Personas<'scope> {
    let egos = egos(graph);
    Personas {
        graph: Graph {
            edges: rewired(graph, egos.faces.clone()),
            nodes: egos.personas.clone().map(|persona| persona.number),
            names: NameIndex::new(egos.names),
            undirected: true,
        },
        personas: egos.personas,
        faces: egos.faces,
    }
}

impl<'scope> Personas<'scope> {
    /// Turns the cluster id of each persona into the distinct ids of each node.
    pub fn merged(
        &self,
        ids: Collection<'scope, (Node, Name)>,
    ) -> Collection<'scope, (Node, Name)> {
        let mut operator = Operator::new(ids.scope(), "MergePersonas");
        let ids = operator.by_node(ids, |row| row.0);
        let personas = operator.by_node(self.personas.clone(), |persona| persona.number);
        let (output, merged) = operator.output();
        let mut nodes = Local::new(operator.peers().partition(), NONE);
        let mut counts = HashMap::<(Node, Name), isize>::default();
        operator.run(async move |_| {
            for (persona, _) in personas.take().into_iter().filter(|update| update.1 > 0) {
                nodes[persona.number] = persona.node;
            }
            let of_node = |((number, id), diff)| ((nodes[number], id), diff);
            let mut changes: Vec<_> = ids.take().into_iter().map(of_node).collect();
            consolidate(&mut changes);
            for (row, diff) in changes {
                let old = counts.remove(&row).unwrap_or(0);
                if old == 0 || old + diff == 0 {
                    output.give(row.clone(), diff.signum());
                }
                if old + diff != 0 {
                    counts.insert(row, old + diff);
                }
            }
        });
        merged
    }
}

/// What is known of a pair of neighbours. Each part is a sum, so updates apply in any order.
#[derive(Clone, Copy, Default, PartialEq)]
struct Pair {
    /// For each end, its persona's number plus one.
    personas: [i32; 2],
    weight: Total,
}

impl Pair {
    fn plus(self, other: Self) -> Self {
        Self {
            personas: [0, 1].map(|end| self.personas[end].plus(other.personas[end])),
            weight: self.weight.plus(other.weight),
        }
    }

    fn edge(self) -> Option<Edge> {
        let [src, dst] = self
            .personas
            .map(|persona| (persona as Node).checked_sub(1));
        Some(Edge::new(src?, dst?, self.weight.to_f64()))
    }
}

/// The edges between personas.
fn rewired<'scope>(
    graph: &Graph<'scope>,
    faces: Collection<'scope, Face>,
) -> Collection<'scope, Edge> {
    let mut operator = Operator::new(faces.scope(), "Rewire");
    let edges = graph.edges.clone().filter(|edge| edge.src != edge.dst);
    let edges = operator.by_node(edges, |edge| edge.src.min(edge.dst));
    let faces = operator.by_node(faces, |face| face.neighbor.min(face.persona.node));
    let (output, rewired) = operator.output();
    let mut pairs = HashMap::<u64, Pair>::default();
    operator.run(async move |_| {
        let key = |a: Node, b: Node| u64::from(a.min(b)) << 32 | u64::from(a.max(b));
        let weights = edges.take().into_iter().map(|(edge, diff)| {
            let weight = Total::of(edge.weight.0).times(diff);
            let personas = [0; 2];
            (key(edge.src, edge.dst), Pair { personas, weight })
        });
        let ends = faces.take().into_iter().map(|(face, diff)| {
            let (Persona { number, node }, mut pair) = (face.persona, Pair::default());
            pair.personas[usize::from(node > face.neighbor)] = (number as i32 + 1) * diff as i32;
            (key(node, face.neighbor), pair)
        });
        let mut changes: Vec<_> = weights.chain(ends).collect();
        changes.sort_unstable_by_key(|change| change.0);
        pairs.reserve(changes.len() / 3);
        for changes in changes.chunk_by(|a, b| a.0 == b.0) {
            let key = changes[0].0;
            let pair = pairs.entry(key).or_default();
            let old = pair.edge();
            *pair = changes.iter().fold(*pair, |sum, change| sum.plus(change.1));
            output.replace(old, pair.edge());
            if *pair == Pair::default() {
                pairs.remove(&key);
            }
        }
    });
    rewired
}
