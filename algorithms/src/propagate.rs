//! Feature propagation, as in SGC (Wu and others, 2019), SIGN (Frasca and others, 2020) and APPNP
//! (Gasteiger and others, 2019).

use serde::{Deserialize, Serialize};

use crate::operators::{
    Adjacency, Directions, Global, Local, Lookup, NodeSet, Operator, Peers, Ranks, Sum,
};
use crate::options::{BadOption, require};
use crate::{Collection, Graph, Node, Total, Vector};

/// Options of [`propagate`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Propagate {
    /// How far features spread; there is a row for each hop from 0 to this
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().hops))]
    pub hops: u32,
    /// The share of a node's own features that each hop puts back, as in APPNP
    #[cfg_attr(feature = "clap", arg(long, default_value_t, value_name = "ALPHA"))]
    pub teleport: f64,
}

impl Default for Propagate {
    fn default() -> Self {
        Self {
            hops: 2,
            teleport: 0.0,
        }
    }
}

impl Propagate {
    /// Checks that each option is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        let Self { hops, teleport } = *self;
        require(hops <= 256, "hops", hops.into(), "from 0 to 256")?;
        let is_share = (0.0..=1.0).contains(&teleport);
        require(is_share, "teleport", teleport, "from 0 to 1")
    }
}

/// For each node, each hop `k` with its row of `Z(k)`, where `Z(0) = X`,
/// `Z(k) = (1 - teleport) S Z(k - 1) + teleport X` and `S = D^-1/2 (A + I) D^-1/2`.
///
/// `A` holds the weights of both directions added, and a self-loop once. `X` holds the `features`,
/// at most one for a node, cut or filled with zeros to `width`. A node has rows while it has an edge
/// or features. They are bit for bit those of a fresh run: a row is summed again, in the order of
/// its neighbours' names, whenever one of its terms changes.
///
/// # Panics
/// If the options fail [`Propagate::check`].
pub fn propagate<'scope>(
    graph: &Graph<'scope>,
    features: Collection<'scope, (Node, Vector)>,
    width: usize,
    options: &Propagate,
) -> Collection<'scope, (Node, (u32, Vector))> {
    options.check().expect("valid options");
    let mut operator = Operator::new(graph.edges.scope(), "Propagate");
    let links = operator.weighted_links(&graph.edges, Directions::Both);
    let nodes = operator.nodes(&graph.nodes);
    let features = operator.by_node(features, |row| row.0);
    let (output, rows) = operator.output();
    let peers = operator.peers();
    let partition = peers.partition();
    let mut smoother = Smoother {
        ranks: Ranks::new(&mut operator, graph),
        adjacency: Adjacency::new(partition),
        scales: Global::new(1.0),
        lookup: Lookup::new(peers.clone()),
        stale: NodeSet::new(partition),
        peers: peers.clone(),
        teleport: options.teleport,
        width,
    };
    let mut given = Local::new(partition, (false, None));
    let mut layers = vec![Layer::new(partition, None); options.hops as usize + 1];
    let zeros = Vector::default().fitted(width);

    operator.run(async move |_| {
        smoother.ranks.advance().await;
        let links = peers.route(links.take()).await.batches;
        let relinked: Vec<_> = smoother.adjacency.apply(links).nodes().collect();
        smoother.rescale(&relinked).await;

        for (node, diff) in nodes.net() {
            given[node].0 = diff > 0;
            smoother.stale.insert(node);
        }
        let mut features = features.net();
        features.sort_by_key(|update| update.1);
        for ((node, vector), diff) in features {
            given[node].1 = (diff > 0).then(|| vector.fitted(width));
            smoother.stale.insert(node);
        }
        let publish = |hop: usize, layer: &mut Layer, node, new: Option<Vector>| {
            let is_change = layer[node] != new;
            if is_change {
                let row = |vector| (node, (hop as u32, vector));
                let old = std::mem::replace(&mut layer[node], new.clone());
                output.replace(old.map(row), new.map(row));
            }
            is_change
        };
        let mut refeatured = smoother.stale.take();
        refeatured.retain(|&node| {
            let (has_edge, features) = given[node].clone();
            let row = features.or_else(|| has_edge.then(|| zeros.clone()));
            publish(0, &mut layers[0], node, row)
        });

        let mut changed = refeatured.clone();
        for hop in 1..layers.len() {
            let (earlier, later) = layers.split_at_mut(hop);
            changed.extend(&relinked);
            let stale = smoother.reach(std::mem::take(&mut changed), &refeatured);
            let store = |node, row| {
                if publish(hop, &mut later[0], node, row) {
                    changed.push(node);
                }
            };
            let stale = stale.await;
            let (first, last) = (&earlier[0], &earlier[hop - 1]);
            smoother.smooth(&stale, first, last, store).await;
        }
    });
    rows
}

/// The rows of one hop.
type Layer = Local<Option<Vector>>;

/// The matrix `S`, and the means to apply its rows.
struct Smoother {
    peers: Peers,
    ranks: Ranks,
    adjacency: Adjacency<Total>,
    /// The diagonal of `D^-1/2`.
    scales: Global<f64>,
    lookup: Lookup<f32>,
    stale: NodeSet,
    teleport: f64,
    width: usize,
}

impl Smoother {
    async fn rescale(&mut self, relinked: &[Node]) {
        let scale = |&node| {
            let weights = self.adjacency.links(node).map(|link| link.1);
            let degree = weights.fold(Total::of(1.0), Total::plus);
            (node, degree.to_f64().sqrt().recip())
        };
        for (node, scale) in self.peers.pool(relinked.iter().map(scale).collect()).await {
            self.scales[node] = scale;
        }
    }

    /// This worker's nodes that are among any worker's `changed` or next to one, and `others`.
    async fn reach(&mut self, mut changed: Vec<Node>, others: &[Node]) -> Vec<Node> {
        changed.sort_unstable();
        changed.dedup();
        let mut outbox = self.peers.outbox();
        for &node in &changed {
            for &neighbor in self.adjacency.neighbors(node) {
                outbox.send(neighbor, neighbor);
            }
        }
        self.stale.extend(self.peers.route(outbox).await);
        self.stale.extend(changed.iter().chain(others).copied());
        self.stale.take()
    }

    /// Works out the next hop's row for each of `nodes`.
    async fn smooth(
        &mut self,
        mut nodes: &[Node],
        first: &Layer,
        last: &Layer,
        mut store: impl FnMut(Node, Option<Vector>),
    ) {
        let (adjacency, width) = (&self.adjacency, self.width);
        let ask = |&node: &Node, lookup: &mut Lookup<f32>| {
            let neighbors = adjacency.neighbors(node).iter();
            neighbors.for_each(|&neighbor| lookup.want(neighbor, width));
        };
        let answer = |node, list: &mut Vec<f32>| {
            list.extend_from_slice(last[node].as_deref().unwrap_or_default());
        };
        let (mut terms, mut sums) = (Vec::new(), vec![0.0; width]);
        while let Some(batch) = self.lookup.next_batch(&mut nodes, ask, answer).await {
            for &node in batch {
                let (Some(features), Some(own)) = (&first[node], &last[node]) else {
                    store(node, None);
                    continue;
                };
                let scale = (1.0 - self.teleport) * self.scales[node];
                terms.clear();
                terms.extend(adjacency.links(node).map(|(neighbor, weight)| {
                    let factor = scale * weight.to_f64() * self.scales[neighbor];
                    (self.ranks.of(neighbor), neighbor, factor)
                }));
                terms.sort_unstable_by_key(|term| term.0);
                sums.fill(0.0);
                add(&mut sums, self.teleport, features);
                add(&mut sums, scale * self.scales[node], own);
                for &(_, neighbor, factor) in &terms {
                    add(&mut sums, factor, self.lookup.list(neighbor));
                }
                store(node, Some(sums.iter().map(|&sum| sum as f32).collect()));
            }
        }
    }
}

#[inline]
fn add(sums: &mut [f64], factor: f64, row: &[f32]) {
    for (sum, &value) in sums.iter_mut().zip(row) {
        *sum += factor * f64::from(value);
    }
}
