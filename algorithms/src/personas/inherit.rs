//! Works out from an earlier run's rows, which name only nodes, where each persona was.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::Personas;
use super::egos::Face;
use crate::operators::Operator;
use crate::{Collection, Name, Node};

impl<'scope> Personas<'scope> {
    /// Turns the [`merged`](Self::merged) rows of an earlier run, given in the epoch in which their
    /// nodes first appear, into one id for each persona: the one that its node shares with most of
    /// the neighbours that it faces. Of equals it takes the id with the fewest nodes.
    pub fn inherited(
        &self,
        rows: Collection<'scope, (Node, Name)>,
    ) -> Collection<'scope, (Node, Name)> {
        let mut operator = Operator::new(rows.scope(), "InheritPersonas");
        let rows = operator.by_node(rows, |row| row.0);
        let personas = operator.by_node(self.personas.clone(), |persona| persona.node);
        let faces = operator.fold(self.faces.clone(), Vec::new, |faces, face: Face, diff| {
            if diff > 0 {
                faces.push(face);
            }
        });
        let (output, inherited) = operator.output();
        let peers = operator.peers();
        operator.run(async move |_| {
            let (rows, personas, faces) = (rows.take(), personas.take(), faces.take());
            if !peers.any(!rows.is_empty()).await {
                return;
            }
            let mut own_sizes = HashMap::<u64, u32>::default();
            let mut ids = HashMap::<Node, Vec<u64>>::default();
            let mut names = HashMap::<(Node, u64), Name>::default();
            for ((node, id), _) in rows {
                let print = id.fingerprint();
                *own_sizes.entry(print).or_default() += 1;
                ids.entry(node).or_default().push(print);
                names.insert((node, print), id);
            }
            let mut sizes = HashMap::<u64, u32>::default();
            for (id, size) in peers.pool(own_sizes.into_iter().collect()).await {
                *sizes.entry(id).or_default() += size;
            }
            let counts = ids.iter().map(|(&node, ids)| (node, ids.len())).collect();
            let counts: HashMap<_, _> = peers.pool(counts).await.into_iter().collect();
            let height = |node| (counts.get(&node).copied(), node);
            let ids_of = |node| ids.get(&node).into_iter().flatten().copied();

            // The end with fewer ids sends them, so that a hub's never travel.
            let (mut offers, mut facing) = (peers.outbox(), HashMap::default());
            for Face { neighbor, persona } in faces {
                if height(persona.node) < height(neighbor) {
                    ids_of(persona.node)
                        .for_each(|id| offers.send(neighbor, (neighbor, persona, id)));
                } else {
                    facing.insert((persona.node, neighbor), persona.number);
                }
            }
            let mut votes = peers.outbox();
            for (node, other, id) in peers.route(offers).await {
                if names.contains_key(&(node, id))
                    && let Some(&own) = facing.get(&(node, other.node))
                {
                    votes.send(node, (own, id));
                    votes.send(other.node, (other.number, id));
                }
            }
            let mut tally = HashMap::<(Node, u64), u32>::default();
            for vote in peers.route(votes).await {
                *tally.entry(vote).or_default() += 1;
            }
            let merit = |id, votes| (votes, Reverse(sizes[&id]), id);
            let mut best = HashMap::default();
            for ((number, id), votes) in tally {
                let best = best.entry(number).or_insert(merit(id, votes));
                *best = merit(id, votes).max(*best);
            }

            // A persona that shares no id with a neighbour has one that the others leave over.
            let taken = personas
                .iter()
                .filter_map(|(persona, _)| Some((persona.node, best.get(&persona.number)?.2)));
            let taken: HashSet<_> = taken.collect();
            let mut spare = HashMap::default();
            for (persona, _) in personas {
                let node = persona.node;
                let left_over = || {
                    let free = ids_of(node).filter(|&id| !taken.contains(&(node, id)));
                    free.map(|id| merit(id, 0)).max()
                };
                let own = best.get(&persona.number).copied();
                if let Some((.., id)) = own.or_else(|| *spare.entry(node).or_insert_with(left_over))
                {
                    output.give((persona.number, names[&(node, id)].clone()), 1);
                }
            }
        });
        inherited
    }
}
