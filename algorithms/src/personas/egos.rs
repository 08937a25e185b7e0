//! Splits each node by the components of its ego-network.

use crate::operators::{
    Directions, Global, Local, Lookup, NONE, Neighborhoods, NodeSet, Numbers, Operator, Output,
    Ranks,
};
use crate::{Collection, Edge, Graph, Name, Node};
use serde::{Deserialize, Serialize};

/// One part of a node. The same worker owns both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Persona {
    pub number: Node,
    pub node: Node,
}

/// The persona with which a node faces one neighbour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Face {
    pub neighbor: Node,
    pub persona: Persona,
}

pub struct Egos<'scope> {
    pub personas: Collection<'scope, Persona>,
    pub names: Collection<'scope, (Node, Name)>,
    pub faces: Collection<'scope, Face>,
}

impl<'scope> Egos<'scope> {
    /// An edge from each persona to each node that it faces.
    pub fn circles(&self) -> Collection<'scope, Edge> {
        let edge = |face: Face| Edge::new(face.persona.number, face.neighbor, 1.0);
        self.faces.clone().map(edge)
    }
}

/// How one node is split.
#[derive(Clone, Default)]
struct Split {
    /// Each persona's number, after the least rank among the neighbours that it faces. In order.
    personas: Box<[(u64, Node)]>,
    /// Each neighbour with its persona, in order.
    faces: Box<[(Node, Node)]>,
}

/// An ego-network changes when its node's neighbours do, or a triangle at its node comes or goes.
/// Only those are worked out again.
pub fn egos<'scope>(graph: &Graph<'scope>) -> Egos<'scope> {
    let mut operator = Operator::new(graph.edges.scope(), "Egos");
    let mut neighbors =
        Neighborhoods::new(&mut operator, &graph.edges, Directions::BothWithoutLoops);
    let nodes = operator.nodes(&graph.nodes);
    let (mut names, mut ranks) = (operator.names(graph), Ranks::new(&mut operator, graph));
    let (personas_out, personas) = operator.output();
    let (names_out, persona_names) = operator.output();
    let (faces_out, faces) = operator.output();
    let (peers, pause) = (operator.peers(), operator.pause());
    let partition = peers.partition();
    let mut lookup = Lookup::new(peers.clone());
    let mut exists = Local::new(partition, false);
    let mut stale = NodeSet::new(partition);
    let mut forest = Forest::new();
    let mut splits = Splits {
        splits: Local::new(partition, Split::default()),
        numbers: Numbers::new(partition),
        personas: personas_out,
        names: names_out,
        faces: faces_out,
    };

    operator.run(async move |_| {
        names.advance();
        ranks.advance().await;
        neighbors.advance().await;
        splits.numbers.recycle();
        for (node, diff) in nodes.net() {
            exists[node] = diff > 0;
            stale.insert(node);
        }
        stale.extend(neighbors.changed().iter().copied());
        // If only nodes without neighbours have gained any, every corner is stale already.
        let is_old = |&node: &Node| !neighbors.is_started(node);
        if peers.any(neighbors.changed().iter().any(is_old)).await {
            let mut corners = foldhash::HashSet::default();
            for gained in [false, true] {
                let note = |corner, _| _ = corners.insert(corner);
                neighbors.changed_triangles(gained, &mut lookup, note).await;
            }
            let mut outbox = peers.outbox();
            corners.into_iter().for_each(|node| outbox.send(node, node));
            stale.extend(peers.route(outbox).await);
        }

        // An edge between two neighbours is found from its lower end, so no hub's list travels.
        let ask = |&node: &Node, lookup: &mut Lookup<Node>| {
            for &neighbor in neighbors.of(node) {
                lookup.want(neighbor, neighbors.degree(neighbor));
            }
        };
        let answer = |node, list: &mut Vec<Node>| {
            let height = neighbors.height(node);
            let is_above = |other: &&Node| neighbors.height(**other) > height;
            list.extend(neighbors.of(node).iter().filter(is_above));
        };
        let stale = stale.take();
        let mut stale = &stale[..];
        while let Some(batch) = lookup.next_batch(&mut stale, ask, answer).await {
            for &node in batch {
                let circles = forest.components(neighbors.of(node), &lookup, &ranks);
                splits.replace(node, &names[node], exists[node], circles);
            }
            pause.take().await;
        }
    });
    Egos {
        personas,
        names: persona_names,
        faces,
    }
}

/// Union-find over the neighbours of one node at a time.
struct Forest {
    positions: Global<u32>,
    parents: Vec<u32>,
    /// Each neighbour's rank, in order, with the neighbour.
    members: Vec<(u64, Node)>,
}

impl Forest {
    fn new() -> Self {
        Self {
            positions: Global::new(NONE),
            parents: Vec::new(),
            members: Vec::new(),
        }
    }

    /// Each neighbour, after the least rank in its component.
    fn components(
        &mut self,
        neighbors: &[Node],
        above: &Lookup<Node>,
        ranks: &Ranks,
    ) -> &mut [(u64, Node)] {
        let Self {
            positions,
            parents,
            members,
        } = self;
        members.clear();
        members.extend(neighbors.iter().map(|&node| (ranks.of(node), node)));
        members.sort_unstable();
        parents.clear();
        for (position, &(_, node)) in (0..).zip(&*members) {
            positions[node] = position;
            parents.push(position);
        }
        for (position, &(_, node)) in (0..).zip(&*members) {
            let mut own = root(parents, position);
            for &other in above.list(node) {
                if positions[other] != NONE {
                    let other = root(parents, positions[other]);
                    parents[own.max(other) as usize] = own.min(other);
                    own = own.min(other);
                }
            }
        }
        for position in 0..members.len() {
            members[position].0 = members[root(parents, position as u32) as usize].0;
            positions[members[position].1] = NONE;
        }
        members
    }
}

#[inline]
fn root(parents: &mut [u32], mut position: u32) -> u32 {
    while parents[position as usize] != position {
        let grandparent = parents[parents[position as usize] as usize];
        parents[position as usize] = grandparent;
        position = grandparent;
    }
    position
}

/// The splits of this worker's nodes, as published.
struct Splits {
    splits: Local<Split>,
    numbers: Numbers,
    personas: Output<Persona>,
    names: Output<(Node, Name)>,
    faces: Output<Face>,
}

impl Splits {
    /// A persona lasts for as long as the first neighbour that it faces stays the first. So its
    /// name depends on the graph alone, not on how the graph came about.
    fn replace(&mut self, node: Node, name: &Name, exists: bool, circles: &mut [(u64, Node)]) {
        let old = self.splits.take(node);
        let announce = |(rank, number): (u64, Node), diff| {
            self.personas.give(Persona { number, node }, diff);
            let name = compact_str::format_compact!("{name}/{rank}");
            self.names.give((number, name.as_str().into()), diff);
        };
        let mut ranks: Vec<_> = circles.iter().map(|member| member.0).collect();
        if exists && ranks.is_empty() {
            ranks.push(name.rank());
        }
        ranks.sort_unstable();
        ranks.dedup();
        let number = |personas: &[(u64, Node)], rank| {
            let found = personas.binary_search_by_key(&rank, |persona| persona.0);
            found.ok().map(|at| personas[at].1)
        };
        let persona = |rank| {
            let number = number(&old.personas, rank).unwrap_or_else(|| {
                let number = self.numbers.allocate();
                announce((rank, number), 1);
                number
            });
            (rank, number)
        };
        let personas: Box<[_]> = ranks.into_iter().map(persona).collect();
        for &gone in &old.personas {
            if number(&personas, gone.0).is_none() {
                announce(gone, -1);
                self.numbers.release(gone.1);
            }
        }

        circles.sort_unstable_by_key(|member| member.1);
        let face = |&(rank, neighbor): &_| (neighbor, number(&personas, rank).expect("just made"));
        let faces: Box<[_]> = circles.iter().map(face).collect();
        for (faces, others, diff) in [(&old.faces, &faces, -1), (&faces, &old.faces, 1)] {
            for &(neighbor, number) in faces {
                if others.binary_search(&(neighbor, number)).is_err() {
                    let persona = Persona { number, node };
                    self.faces.give(Face { neighbor, persona }, diff);
                }
            }
        }
        self.splits[node] = Split { personas, faces };
    }
}
