//! The nodes most like a given one, by the neighbours that they share.

mod scorer;

use differential_dataflow::consolidation::consolidate;
use serde::{Deserialize, Serialize};

use crate::operators::{Directions, Local, Lookup, Neighborhoods, NodeSet, Operator, Peers, Ranks};
use crate::options::{BadOption, check_top};
use crate::personas::egos::egos;
use crate::{Collection, Edge, Graph, Node};
use scorer::{Match, Scorer, Wedges};

/// How alike two nodes are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// The number of common neighbours
    Common,
    /// Common neighbours, as a share of the neighbours of either
    Jaccard,
    /// The sum of 1 / ln(degree) over the common neighbours
    #[default]
    AdamicAdar,
    /// The number of common neighbours in whose ego-network the two are connected
    Ego,
}

/// Options of [`similar`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Similar {
    /// How alike two nodes are
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t))]
    pub measure: Measure,
    /// Rows for each node
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().top))]
    pub top: usize,
}

impl Default for Similar {
    fn default() -> Self {
        Self {
            measure: Measure::default(),
            top: 10,
        }
    }
}

impl Similar {
    /// Checks that each option is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        check_top(self.top)
    }
}

/// From each of `sources`, an edge to each of the `top` most similar nodes that are not its
/// neighbours, weighted by their score, which is above zero. The result is exact.
///
/// Direction, weights and self-loops play no part, and ties fall to the lesser
/// [`rank`](crate::Name::rank). No wedge is stored: a source is scored again when a change is near.
///
/// # Panics
/// If the options fail [`Similar::check`].
pub fn similar<'scope>(
    graph: &Graph<'scope>,
    sources: Collection<'scope, Node>,
    options: &Similar,
) -> Collection<'scope, Edge> {
    options.check().expect("valid options");
    let Similar { measure, top } = *options;
    let circles = (measure == Measure::Ego).then(|| egos(graph).circles());
    let mut operator = Operator::new(graph.edges.scope(), "Similar");
    let mut read = |edges, directions| Neighborhoods::new(&mut operator, edges, directions);
    let mut neighbors = read(&graph.edges, Directions::BothWithoutLoops);
    let mut circles = circles
        .as_ref()
        .map(|edges| [Directions::Backward, Directions::Forward].map(|way| read(edges, way)));
    let sources = operator.nodes(&sources);
    let mut ranks = Ranks::new(&mut operator, graph);
    let (output, rows) = operator.output();
    let (peers, pause) = (operator.peers(), operator.pause());
    let mut lookup = Lookup::new(peers.clone());
    let mut scorer = Scorer::new(measure, top);
    let mut is_source = Local::new(peers.partition(), false);
    let mut published = Local::<Box<[Match]>>::new(peers.partition(), Box::default());
    let mut stale = NodeSet::new(peers.partition());

    operator.run(async move |_| {
        ranks.advance().await;
        neighbors.advance().await;
        for side in circles.iter_mut().flatten() {
            side.advance().await;
        }
        let [middles, members] = circles.as_ref().map_or([&neighbors; 2], <[_; 2]>::each_ref);
        let wedges = Wedges {
            neighbors: &neighbors,
            middles,
            members,
            ranks: &ranks,
        };
        let mut widened = members.changed().to_vec();
        if measure == Measure::Jaccard {
            let displaces = |node, other: Match| {
                let rows: &[Match] = &published[node];
                let is_listed = rows.iter().any(|row| row.node == other.node);
                is_listed || rows.len() == top && other.score >= rows[top - 1].score
            };
            let (hubs, nodes) = resized(&peers, &wedges, &mut scorer, &mut lookup, displaces).await;
            widened.extend(hubs);
            stale.extend(nodes);
        }
        let mut outbox = peers.outbox();
        for &node in widened.iter().flat_map(|&middle| members.of(middle)) {
            outbox.send(node, node);
        }
        stale.extend(peers.route(outbox).await);
        stale.extend(neighbors.changed().iter().chain(middles.changed()).copied());
        let mut publish = |node, new: &[Match]| {
            let old = std::mem::replace(&mut published[node], new.into());
            let edge = |row: &Match, diff| (Edge::new(node, row.node, row.score), diff);
            let retracted = old.iter().map(|row| edge(row, -1));
            let mut updates = retracted
                .chain(new.iter().map(|row| edge(row, 1)))
                .collect();
            if !old.is_empty() {
                consolidate(&mut updates);
            }
            Vec::into_iter(updates).for_each(|(edge, diff)| output.give(edge, diff));
        };
        for (node, diff) in sources.net() {
            is_source[node] = diff > 0;
            stale.insert(node);
            if diff < 0 {
                publish(node, &[]);
            }
        }

        let mut nodes = stale.take();
        nodes.retain(|&node| is_source[node]);
        let tasks = scorer.grouped(nodes, &wedges);
        let mut tasks = &tasks[..];
        let ask = |task: &(_, Node), lookup: &mut _| wedges.ask(task.1, usize::MAX, lookup);
        let answer = |middle, list: &mut Vec<Node>| list.extend(members.of(middle));
        while let Some(batch) = lookup.next_batch(&mut tasks, ask, answer).await {
            scorer.best(batch, &wedges, &lookup, &mut publish);
            pause.take().await;
        }
    });
    rows
}

/// A node's degree is part of its Jaccard score with every node two steps away. For the nodes whose
/// degree has changed, this finds the others whose rows the new score `displaces`. It does not look
/// past hubs, but gives those too: their members must all be scored again.
async fn resized(
    peers: &Peers,
    wedges: &Wedges<'_>,
    scorer: &mut Scorer,
    lookup: &mut Lookup<Node>,
    displaces: impl Fn(Node, Match) -> bool,
) -> (Vec<Node>, Vec<Node>) {
    let neighbors = wedges.neighbors;
    let mut nodes = neighbors.changed().to_vec();
    nodes.retain(|&node| !neighbors.is_started(node));
    let mut hubs = peers.outbox();
    for hub in nodes.iter().flat_map(|&node| wedges.hubs(node)) {
        hubs.send(hub, hub);
    }
    let mut hubs: Vec<_> = peers.route(hubs).await.into_iter().collect();
    hubs.sort_unstable();
    hubs.dedup();

    let mut displaced = foldhash::HashSet::default();
    let mut nodes = &nodes[..];
    // Counting each node's own wedges bounds the scores that a batch sends.
    let ask = |&node: &Node, lookup: &mut Lookup<Node>| {
        wedges.ask(node, scorer::HUB, lookup);
        lookup.charge(
            wedges
                .small(node)
                .map(|middle| neighbors.degree(middle))
                .sum(),
        );
    };
    let answer = |middle, list: &mut Vec<Node>| list.extend(neighbors.of(middle));
    while let Some(batch) = lookup.next_batch(&mut nodes, ask, answer).await {
        let mut offers = peers.outbox();
        for &node in batch {
            let offer = |other, score| offers.send(other, (other, Match { node, score }));
            scorer.without_hubs(node, wedges, lookup, offer);
        }
        let offers = peers.route(offers).await.into_iter();
        displaced.extend(offers.filter_map(|(node, other)| displaces(node, other).then_some(node)));
    }
    (hubs, displaced.into_iter().collect())
}
