//! Breadth-first searches. Each worker reads its own nodes' edges, and all keep the same small
//! record of what has been reached.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};
use graphtide_algorithms::operators::Peers;
use graphtide_algorithms::{Name, Node};

use super::shard::Shard;
use super::{Ending, Found, NamedEdge, Question, Reply, Visited};

/// The most edges that a search reads: for a path in all, and for neighbours on each worker and hop.
pub const MOST_LINKS: usize = 200_000;
/// The longest path that is looked for.
pub const MOST_HOPS: usize = 1000;

/// Nodes with their distances from the first, and how the search for them ended.
type Reached = (Vec<(Node, u32)>, Ending);

pub struct Search<'a> {
    pub peers: &'a Peers,
    pub shard: &'a RefCell<Shard>,
    pub undirected: bool,
}

impl Search<'_> {
    /// Every worker calls this, and worker 0 gets the reply.
    pub async fn answer(&self, question: Question) -> Option<Reply> {
        let reply = async {
            let reached = match question {
                Question::Around { node, depth, limit } => {
                    self.around(self.find(node).await?, depth, limit).await
                }
                Question::Between([from, to]) => {
                    self.between([self.find(from).await?, self.find(to).await?])
                        .await
                }
            };
            Ok(self.describe(reached).await)
        };
        Some(reply.await).filter(|_| self.peers.partition().index() == 0)
    }

    async fn find(&self, name: Name) -> Result<Node, Name> {
        let ours = Vec::from_iter(self.shard.borrow().find(&name));
        self.peers.pool(ours).await.pop().ok_or(name)
    }

    /// The first `most` edges of this worker's part of `nodes`: node, neighbour and weight.
    fn links(&self, nodes: &[Node], most: usize) -> Vec<(Node, Node, f64)> {
        let shard = self.shard.borrow();
        let ours = nodes
            .iter()
            .filter(|&&node| self.peers.partition().owns(node));
        let links = ours.flat_map(|&node| {
            shard
                .links(node)
                .map(move |(neighbor, weight)| (node, neighbor, weight))
        });
        links.take(most).collect()
    }

    async fn around(&self, centre: Node, depth: u32, limit: usize) -> Reached {
        let (mut reached, mut frontier) = (vec![(centre, 0)], vec![centre]);
        let (mut seen, mut ending) = (HashSet::from_iter([centre]), Ending::Done);
        for distance in 1..=depth {
            let room = limit + 1 - reached.len();
            // One more than fits shows that some are left out.
            let heaviest = |mut offers: Vec<(Node, f64)>| {
                offers.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
                let mut offered = HashSet::default();
                let distinct = offers.into_iter().filter(|offer| offered.insert(offer.0));
                distinct.take(room + 1).collect::<Vec<_>>()
            };
            let links = self.links(&frontier, MOST_LINKS + 1);
            let is_cut = self.peers.any(links.len() > MOST_LINKS).await;
            let new = links.into_iter().filter(|link| !seen.contains(&link.1));
            let offers = heaviest(
                new.map(|(_, neighbor, weight)| (neighbor, weight))
                    .collect(),
            );
            let offers = heaviest(self.peers.pool(offers).await);
            frontier = offers.iter().take(room).map(|offer| offer.0).collect();
            seen.extend(&frontier);
            reached.extend(frontier.iter().map(|&node| (node, distance)));
            if is_cut || offers.len() > room {
                ending = Ending::Limit;
                break;
            }
        }
        (reached, ending)
    }

    /// Searches from both ends, a hop at a time from the one whose frontier has fewer edges.
    async fn between(&self, ends: [Node; 2]) -> Reached {
        // For each end, every node reached with the one before it.
        let mut parents = ends.map(|end| HashMap::from_iter([(end, end)]));
        let mut frontiers = ends.map(|end| vec![end]);
        let (mut budget, mut hops) = (MOST_LINKS, 0);
        let mut meeting = (ends[0] == ends[1]).then_some(ends[0]);
        let meeting = loop {
            if let Some(meeting) = meeting {
                break meeting;
            }
            let ours = frontiers.each_ref().map(|frontier| {
                let ours = frontier
                    .iter()
                    .filter(|&&node| self.peers.partition().owns(node));
                ours.map(|&node| self.shard.borrow().degree(node))
                    .sum::<usize>()
            });
            let all = self.peers.share(ours).await;
            let costs = [0, 1].map(|side| all.iter().map(|costs| costs[side]).sum::<usize>());
            let side = usize::from(costs[1] < costs[0]);
            if costs[side] == 0 {
                return (Vec::new(), Ending::Apart);
            }
            if costs[side] > budget || hops == MOST_HOPS {
                return (Vec::new(), Ending::Limit);
            }
            (budget, hops) = (budget - costs[side], hops + 1);
            let links = self.links(&std::mem::take(&mut frontiers[side]), costs[side]);
            let new = links
                .into_iter()
                .filter(|link| !parents[side].contains_key(&link.1));
            for (node, neighbor) in self
                .peers
                .pool(new.map(|link| (link.0, link.1)).collect())
                .await
            {
                parents[side].entry(neighbor).or_insert_with(|| {
                    frontiers[side].push(neighbor);
                    node
                });
            }
            meeting = frontiers[side]
                .iter()
                .copied()
                .find(|node| parents[1 - side].contains_key(node));
        };
        let [mut path, onward] = parents.map(|parents| {
            let parent = |node: &Node| Some(parents[node]).filter(|parent| parent != node);
            std::iter::successors(Some(meeting), parent).collect::<Vec<_>>()
        });
        path.reverse();
        path.extend(&onward[1..]);
        (path.into_iter().zip(0..).collect(), Ending::Done)
    }

    /// Names the nodes and finds the edges among them, for worker 0.
    async fn describe(&self, (reached, ending): Reached) -> Found {
        let positions: HashMap<Node, usize> =
            reached.iter().map(|found| found.0).zip(0..).collect();
        let ours = positions
            .iter()
            .filter(|(node, _)| self.peers.partition().owns(**node));
        let ours = ours.map(|(&node, &position)| {
            let mut shard = self.shard.borrow_mut();
            (
                position,
                shard.name(node).clone(),
                shard.degree(node),
                shard.edges_to(node, &positions),
            )
        });
        let mut all: Vec<_> = self.peers.gather(ours.collect::<Vec<_>>()).await.concat();
        all.sort_unstable_by_key(|described| described.0);
        let mut edges: Vec<_> = all
            .iter()
            .flat_map(|(src, _, _, edges)| edges.iter().map(|&(dst, weight)| (*src, dst, weight)))
            .collect();
        edges.sort_unstable_by_key(|&(src, dst, _)| (src.min(dst), src.max(dst), src));
        let edges = edges.into_iter().map(|(src, dst, weight)| {
            let (src, dst) = if self.undirected {
                (src.min(dst), src.max(dst))
            } else {
                (src, dst)
            };
            NamedEdge {
                src: all[src].1.clone(),
                dst: all[dst].1.clone(),
                weight,
            }
        });
        let edges = edges.collect();
        let nodes = all.into_iter().map(|(position, node, degree, _)| Visited {
            node,
            degree,
            distance: reached[position].1,
        });
        Found {
            nodes: nodes.collect(),
            edges,
            ending,
        }
    }
}
