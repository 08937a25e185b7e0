//! The graph of each point's nearest neighbours.

mod block;
mod buckets;
mod index;

use differential_dataflow::consolidation::consolidate;
use serde::{Deserialize, Serialize};

use crate::operators::{Local, Operator};
use crate::options::{BadOption, require};
use crate::{Collection, Edge, Graph, Node, Vector};
use buckets::Buckets;
use index::Index;

/// How near two points are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// The weight is the cosine of their angle
    #[default]
    Cosine,
    /// The weight is 1 / (1 + distance)
    Euclidean,
}

impl Metric {
    /// A vector whose Euclidean distances order as this metric does. Zeros have no direction.
    fn prepare(self, vector: Vector) -> Option<Vector> {
        if self == Self::Euclidean {
            return (!vector.is_empty()).then_some(vector);
        }
        let wide = || vector.iter().copied().map(f64::from);
        let length = wide().map(|value| value * value).sum::<f64>().sqrt();
        (length > 0.0).then(|| wide().map(|value| (value / length) as f32).collect())
    }

    fn weight(self, squared_distance: f32) -> f64 {
        let squared = f64::from(squared_distance);
        match self {
            Self::Cosine => (1.0 - squared / 2.0).max(-1.0),
            Self::Euclidean => (1.0 + squared.sqrt()).recip(),
        }
    }
}

/// Options of [`knn`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Knn {
    /// Neighbours for each point
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().k))]
    pub k: usize,
    /// How near two points are
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t))]
    pub metric: Metric,
    /// With no more points than this, every pair is compared
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().exact_up_to))]
    pub exact_up_to: usize,
    /// With more, each point searches this many buckets; more find more, and take longer
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().probes))]
    pub probes: usize,
}

impl Default for Knn {
    fn default() -> Self {
        Self {
            k: 10,
            metric: Metric::default(),
            exact_up_to: 20_000,
            probes: 32,
        }
    }
}

impl Knn {
    /// Checks that each option is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        for (option, value) in [("k", self.k), ("probes", self.probes)] {
            require(
                (1..=1024).contains(&value),
                option,
                value as f64,
                "from 1 to 1024",
            )?;
        }
        Ok(())
    }
}

/// An edge from each of `points` to each of its `k` nearest others. Only the names of `graph` are read.
///
/// A node has one vector at most, and all have one length. Ties fall to the lesser
/// [`rank`](crate::Name::rank), and a pair has the same weight from either end. The result is exact
/// up to `exact_up_to` points. Beyond that a point looks among the members of its `probes` nearest
/// buckets, which are drawn again once the changes amount to half the points.
///
/// # Panics
/// If the options fail [`Knn::check`].
pub fn knn<'scope>(
    graph: &Graph<'scope>,
    points: Collection<'scope, (Node, Vector)>,
    options: &Knn,
) -> Collection<'scope, Edge> {
    options.check().expect("valid options");
    let Knn {
        k,
        metric,
        exact_up_to,
        probes,
    } = *options;
    let mut operator = Operator::new(points.scope(), "Knn");
    let points = operator.by_node(points, |point| point.0);
    let mut names = operator.names(graph);
    let (output, edges) = operator.output();
    let (peers, pause) = (operator.peers(), operator.pause());
    let mut index = Index::new(peers.clone(), k, probes);
    let mut published = Local::<Box<[(Node, f32)]>>::new(peers.partition(), Box::default());
    let (mut total, mut wear) = (0, Wear::default());

    operator.run(async move |_| {
        names.advance();
        let (mut gone, mut new) = (Vec::new(), Vec::new());
        for ((node, vector), diff) in points.net() {
            if diff > 0 {
                new.extend(metric.prepare(vector).map(|vector| (node, vector)));
            } else if !index.points[node].vector.is_empty() {
                gone.push(node);
            }
        }
        let mut unsure = index.remove(&gone).await;
        let widest = new.iter().map(|point| point.1.len()).max().unwrap_or(0);
        let counts = peers.share((gone.len(), new.len(), widest)).await;
        total -= counts.iter().map(|count| count.0).sum::<usize>();
        let is_first = total == 0;
        if is_first {
            index.width = counts.iter().map(|count| count.2).max().unwrap_or(0);
        }
        total += counts.iter().map(|count| count.1).sum::<usize>();
        wear.changes += counts.iter().map(|count| count.0 + count.1).sum::<usize>();
        let mut nodes = Vec::with_capacity(new.len());
        for (node, vector) in new {
            let point = &mut index.points[node];
            (point.rank, point.vector) = (names[node].rank(), vector.fitted(index.width));
            nodes.push(node);
        }

        let is_small = total <= exact_up_to;
        let is_due = |buckets: &Buckets| match is_small {
            true => !buckets.is_single(),
            false => wear.calls_for_new(buckets),
        };
        let mut redraws = is_first || is_due(&index.buckets);
        if !redraws {
            index.place(&nodes).await;
            redraws = is_due(&index.buckets);
        }
        if redraws {
            unsure = index.nodes();
            let ranked =
                |&node: &Node| (index.points[node].rank, index.points[node].vector.clone());
            let buckets = match is_small {
                true => Buckets::single(),
                false => Buckets::sample(&peers, unsure.iter().map(ranked).collect(), total).await,
            };
            index.reset(buckets);
            index.place(&unsure).await;
        } else {
            index.announce(&nodes).await;
            unsure.extend(nodes);
        }
        if redraws || is_small {
            wear = Wear::none(total, &index.buckets);
        }
        index.search(&unsure).await;

        let mut updates = Vec::new();
        for (count, node) in (1_usize..).zip(index.touched.take()) {
            let nearest = index.points[node].nearest.list.iter().take(k);
            let new = nearest.map(|near| (near.node, near.squared_distance()));
            let old = std::mem::replace(&mut published[node], new.collect());
            for (rows, diff) in [(&old, -1), (&published[node], 1)] {
                let edge = |row: &(Node, f32)| (Edge::new(node, row.0, metric.weight(row.1)), diff);
                updates.extend(rows.iter().map(edge));
            }
            consolidate(&mut updates);
            updates
                .drain(..)
                .for_each(|(edge, diff)| output.give(edge, diff));
            if count % (1 << 12) == 0 {
                pause.take().await;
            }
        }
    });
    edges
}

/// How far the points have moved on since the buckets were drawn.
#[derive(Default)]
struct Wear {
    points: usize,
    homeless: usize,
    changes: usize,
}

impl Wear {
    fn none(points: usize, buckets: &Buckets) -> Self {
        Self {
            points,
            homeless: buckets.homeless,
            changes: 0,
        }
    }

    /// Points that find no room have gathered where the sample is thin.
    fn calls_for_new(&self, buckets: &Buckets) -> bool {
        let tolerated = (2 * self.homeless).saturating_add(buckets.cap() / 8);
        2 * self.changes > self.points || buckets.homeless > tolerated
    }
}
