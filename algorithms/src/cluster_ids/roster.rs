//! One worker's part of each cluster.

use foldhash::HashMap;

use super::sticky::{Overlap, Size};
use crate::operators::{Members, NONE, Names, Output, Partition, Pause, Peers};
use crate::{Name, Node};

/// A node that changes cluster; either cluster may be `NONE`.
#[derive(Clone, Copy)]
pub struct Transfer {
    to: Node,
    from: Node,
    node: Node,
}

/// The members of a cluster that one worker owns.
struct Part {
    id: Name,
    size: Size,
    /// The smallest of them; `NONE` if it has left and nobody has asked since.
    least: Node,
}

pub struct Roster {
    members: Members,
    parts: HashMap<Node, Part>,
}

/// The clusters that nodes leave or join, with repeats.
pub fn touched(transfers: &[Transfer]) -> Vec<Node> {
    let flows = transfers.chunk_by(|a, b| (a.to, a.from) == (b.to, b.from));
    flows
        .flat_map(|flow| [flow[0].from, flow[0].to])
        .filter(|&cluster| cluster != NONE)
        .collect()
}

fn least(nodes: impl Iterator<Item = Node>, names: &Names) -> Node {
    nodes
        .filter(|&node| node != NONE)
        .min_by_key(|&node| &names[node])
        .unwrap_or(NONE)
}

impl Roster {
    pub fn new(partition: Partition) -> Self {
        Self {
            members: Members::new(partition),
            parts: HashMap::default(),
        }
    }

    /// Takes the nodes that move out of their clusters, and returns them ordered by destination.
    pub fn begin(&mut self, updates: Vec<((Node, Node), isize)>, names: &Names) -> Vec<Transfer> {
        let mut transfers = Vec::new();
        for updates in updates.chunk_by(|a, b| a.0.0 == b.0.0) {
            let with = |sign| {
                updates
                    .iter()
                    .find(|update| update.1.signum() == sign)
                    .map_or(NONE, |update| update.0.1)
            };
            let (node, from, to) = (updates[0].0.0, with(-1), with(1));
            if let Some(part) = self.parts.get_mut(&from) {
                self.members.transfer(node, from, NONE);
                part.size.remove(&names[node]);
                if part.least == node {
                    part.least = NONE;
                }
            }
            transfers.push(Transfer { to, from, node });
        }
        transfers.sort_by_key(|transfer| u64::from(transfer.to) << 32 | u64::from(transfer.from));
        transfers
    }

    /// The smallest member that this worker has of each of the ordered `clusters`, once the
    /// transfers are done.
    pub fn least_members(
        &mut self,
        clusters: &[Node],
        transfers: &[Transfer],
        names: &Names,
    ) -> Vec<(Node, Name)> {
        let mut arrivals = transfers.chunk_by(|a, b| a.to == b.to).peekable();
        let mut found = Vec::new();
        for &cluster in clusters {
            while arrivals.next_if(|group| group[0].to < cluster).is_some() {}
            let arriving = arrivals
                .next_if(|group| group[0].to == cluster)
                .unwrap_or_default();
            let staying = self.parts.get_mut(&cluster).map(|part| {
                if part.least == NONE {
                    part.least = least(self.members.of(cluster), names);
                }
                part.least
            });
            match least(
                arriving.iter().map(|transfer| transfer.node).chain(staying),
                names,
            ) {
                NONE => {}
                node => found.push((cluster, names[node].clone())),
            }
        }
        found
    }

    /// How many of this worker's nodes go from each old id to each of the `touched` clusters.
    pub fn overlaps(
        &self,
        touched: &[Node],
        transfers: &[Transfer],
        inherited: Vec<((Node, Name), isize)>,
        names: &Names,
    ) -> Vec<Overlap> {
        let inherited: HashMap<Node, Name> = inherited
            .into_iter()
            .filter(|row| row.1 > 0)
            .map(|row| row.0)
            .collect();
        let mut sizes: HashMap<(&Name, Node), Size> = HashMap::default();
        for (&cluster, part) in touched
            .iter()
            .filter_map(|cluster| self.parts.get_key_value(cluster))
        {
            if !part.size.is_empty() {
                sizes.insert((&part.id, cluster), part.size);
            }
        }
        for &Transfer { to, from, node } in transfers.iter().filter(|transfer| transfer.to != NONE)
        {
            if let Some(id) = self
                .parts
                .get(&from)
                .map(|part| &part.id)
                .or_else(|| inherited.get(&node))
            {
                sizes.entry((id, to)).or_default().add(&names[node]);
            }
        }
        sizes
            .into_iter()
            .map(|((id, cluster), size)| Overlap {
                id: id.clone(),
                cluster,
                size,
            })
            .collect()
    }

    /// Completes the transfers under the clusters' new `ids`, and gives the rows that change.
    pub async fn finish(
        &mut self,
        transfers: Vec<Transfer>,
        ids: HashMap<Node, Name>,
        names: &Names,
        output: &Output<(Node, Name)>,
        pause: &Pause,
    ) {
        for flow in transfers.chunk_by(|a, b| (a.to, a.from) == (b.to, b.from)) {
            let (old, new) = (
                self.parts.get(&flow[0].from).map(|part| &part.id),
                ids.get(&flow[0].to),
            );
            for &Transfer { node, .. } in flow {
                output.replace(
                    old.map(|id| (node, id.clone())),
                    new.map(|id| (node, id.clone())),
                );
                if output.is_crowded() {
                    pause.take().await;
                }
            }
        }
        for transfer in &transfers {
            if self
                .parts
                .get(&transfer.from)
                .is_some_and(|part| part.size.is_empty())
            {
                self.parts.remove(&transfer.from);
            }
        }
        for (cluster, id) in &ids {
            if let Some(part) = self.parts.get_mut(cluster).filter(|part| part.id != *id) {
                for node in self.members.of(*cluster) {
                    output.give((node, part.id.clone()), -1);
                    output.give((node, id.clone()), 1);
                }
                part.id = id.clone();
            }
        }
        for arriving in transfers
            .chunk_by(|a, b| a.to == b.to)
            .filter(|group| group[0].to != NONE)
        {
            let Transfer {
                to, node: first, ..
            } = arriving[0];
            let new_part = || Part {
                id: ids[&to].clone(),
                size: Size::default(),
                least: first,
            };
            let part = self.parts.entry(to).or_insert_with(new_part);
            for transfer in arriving {
                self.members.transfer(transfer.node, NONE, to);
                part.size.add(&names[transfer.node]);
            }
            if part.least != NONE {
                part.least = least(
                    arriving
                        .iter()
                        .map(|transfer| transfer.node)
                        .chain([part.least]),
                    names,
                );
            }
        }
    }
}

/// Finds each cluster's smallest member among the workers' own, has `make_ids` turn those into
/// ids, and tells the workers that took part.
pub async fn agree(
    peers: &Peers,
    least_members: Vec<(Node, Name)>,
    make_ids: impl AsyncFnOnce(HashMap<Node, Name>) -> HashMap<Node, Name>,
) -> HashMap<Node, Name> {
    let mut proposals = peers.outbox();
    for (cluster, name) in least_members {
        proposals.send(cluster, (cluster, name, peers.partition().index()));
    }
    let (mut least, mut askers) = (HashMap::<Node, Name>::default(), Vec::new());
    for (cluster, name, worker) in peers.route(proposals).await {
        askers.push((cluster, worker));
        if least.get(&cluster).is_none_or(|known| name < *known) {
            least.insert(cluster, name);
        }
    }
    let ids = make_ids(least).await;
    let mut answers = peers.outbox();
    for (cluster, worker) in askers {
        answers.send_to_worker(worker, (cluster, ids[&cluster].clone()));
    }
    peers.route(answers).await.into_iter().collect()
}
