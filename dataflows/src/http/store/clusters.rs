//! The clusters of a view, by id and by size, and how an epoch merged and split them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use graphtide_sinks::{Kind, Row, Rows, Schema, Value, compare_keys};
use serde::Serialize;

use super::index::Index;
use super::{integer, text};

/// Only this many of an epoch's merges and splits are reported, the largest.
const EVENTS_IN_EPOCH: usize = 5;

/// A level, which is 0 in a view without any, and an id.
type Cluster<'a> = (i64, &'a str);

#[derive(Clone)]
pub struct Clusters {
    /// The column that groups the rows: a cluster or a label.
    pub column: usize,
    level_column: Option<usize>,
    /// Level, cluster, node.
    members: Index,
    /// Level, cluster, size.
    sizes: Index,
    /// Level, negated size, cluster.
    ranking: Index,
    /// For each level, how many clusters have each size.
    histograms: BTreeMap<i64, BTreeMap<i64, i64>>,
}

/// `moved` nodes, among them `node`, have left one cluster for another.
#[derive(Clone, Serialize)]
pub struct Event {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    level: Option<i64>,
    from: String,
    to: String,
    moved: usize,
    /// Of `to`, afterwards.
    size: i64,
    node: String,
}

impl Clusters {
    pub fn new(schema: &Schema) -> Option<Self> {
        let mut sizes = Index::of([Kind::Integer, Kind::Text, Kind::Integer])
            .schema()
            .clone();
        sizes.key = 2;
        Some(Self {
            column: schema.cluster.or(super::column(schema, "label"))?,
            level_column: super::column(schema, "level"),
            members: Index::of([Kind::Integer, Kind::Text, Kind::Text]),
            sizes: Index::new(sizes),
            ranking: Index::of([Kind::Integer, Kind::Integer, Kind::Text]),
            histograms: BTreeMap::new(),
        })
    }

    pub fn has_levels(&self) -> bool {
        self.level_column.is_some()
    }

    /// The levels that have any cluster, in order.
    pub fn levels(&self) -> impl DoubleEndedIterator<Item = i64> {
        self.histograms.keys().copied()
    }

    /// Each size at a level, with the number of clusters that have it.
    pub fn histogram(&self, level: i64) -> impl Iterator<Item = (i64, i64)> {
        let sizes = self.histograms.get(&level).into_iter().flatten();
        sizes.map(|(&size, &count)| (size, count))
    }

    pub fn size(&self, (level, id): Cluster<'_>) -> i64 {
        let mut found = self
            .sizes
            .with_prefix(&[Value::Integer(level), Value::Text(id)]);
        found.next().map_or(0, |row| integer(row, 2))
    }

    /// Ids and sizes, largest first, that come `after` the given size and id.
    pub fn largest<'a>(
        &'a self,
        level: i64,
        after: Option<(i64, &'a str)>,
    ) -> impl Iterator<Item = (&'a str, i64)> {
        let (size, id) = after.unwrap_or((i64::MAX, ""));
        let start = [
            Value::Integer(level),
            Value::Integer(size.saturating_neg()),
            Value::Text(id),
        ];
        let clusters = self
            .ranking
            .scan(&start, 1)
            .map(|row| (text(row, 2), -integer(row, 1)));
        clusters.skip_while(move |cluster| *cluster == (id, size))
    }

    /// The members that come `after` one, in order.
    pub fn members<'a>(
        &'a self,
        (level, id): Cluster<'_>,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = &'a str> {
        let mut start = vec![Value::Integer(level), Value::Text(id)];
        start.extend(after.map(Value::Text));
        let members = self.members.scan(&start, 2).map(|row| text(row, 2));
        members.skip_while(move |member| Some(*member) == after)
    }

    fn cluster_of<'a>(&self, row: Row<'a>) -> Cluster<'a> {
        let level = self.level_column.map_or(0, |column| integer(row, column));
        (level, text(row, self.column))
    }

    /// Takes in an epoch's changes to a view whose key has `key` columns.
    pub fn apply(&mut self, changes: &Rows, key: usize) -> Vec<Event> {
        let mut joined_and_left = Rows::new(self.members.schema());
        let mut growth: HashMap<Cluster<'_>, i64> = HashMap::default();
        let mut moves: HashMap<(Cluster<'_>, Cluster<'_>), (usize, &str)> = HashMap::default();
        let mut rows = changes.iter().peekable();
        while let Some(row) = rows.next() {
            let successor = rows.next_if(|next| compare_keys(row, *next, key).is_eq());
            let node = text(row, 0);
            if let Some(successor) = successor {
                let (from, to) = (self.cluster_of(row), self.cluster_of(successor));
                if from == to {
                    continue;
                }
                moves.entry((from, to)).or_insert((0, node)).0 += 1;
            }
            for row in std::iter::once(row).chain(successor) {
                let cluster = self.cluster_of(row);
                *growth.entry(cluster).or_default() += i64::from(row.diff());
                let member = [
                    Value::Integer(cluster.0),
                    Value::Text(cluster.1),
                    Value::Text(node),
                ];
                joined_and_left.push(&member, row.diff());
            }
        }
        self.members.change(|rows| *rows = joined_and_left);
        let resized = growth.into_iter().map(|(cluster, growth)| {
            let before = if self.sizes.len() == 0 {
                0
            } else {
                self.size(cluster)
            };
            (cluster, [before, before + growth])
        });
        let resized: HashMap<_, _> = resized.collect();
        self.resize(&resized);

        let mut moves: Vec<_> = moves.into_iter().collect();
        moves.sort_unstable_by_key(|&((_, to), (moved, node))| {
            (Reverse((moved, resized[&to][1])), node, to)
        });
        let events = moves.into_iter().filter_map(|((from, to), (moved, node))| {
            let kind = match (resized[&from], resized[&to]) {
                ([_, 0], [(1..), _]) => "merge",
                ([_, 0], [0, size]) if size > moved as i64 => "merge",
                ([size, _], [0, _]) if size > moved as i64 => "split",
                _ => return None,
            };
            Some(Event {
                kind,
                level: self.level_column.map(|_| to.0),
                from: from.1.into(),
                to: to.1.into(),
                moved,
                size: resized[&to][1],
                node: node.into(),
            })
        });
        events.take(EVENTS_IN_EPOCH).collect()
    }

    /// Records each cluster's size, given with the one before.
    fn resize(&mut self, resized: &HashMap<Cluster<'_>, [i64; 2]>) {
        let changes = || {
            let differing = resized
                .iter()
                .filter(|(_, [before, after])| before != after);
            let both = differing.flat_map(|(&cluster, &[before, after])| {
                [(cluster, before, -1), (cluster, after, 1)]
            });
            both.filter(|&(_, size, _)| size > 0)
        };
        self.sizes.change(|rows| {
            for ((level, id), size, diff) in changes() {
                rows.push(
                    &[Value::Integer(level), Value::Text(id), Value::Integer(size)],
                    diff,
                );
            }
        });
        self.ranking.change(|rows| {
            for ((level, id), size, diff) in changes() {
                rows.push(
                    &[
                        Value::Integer(level),
                        Value::Integer(-size),
                        Value::Text(id),
                    ],
                    diff,
                );
            }
        });
        for ((level, _), size, diff) in changes() {
            *self
                .histograms
                .entry(level)
                .or_default()
                .entry(size)
                .or_default() += i64::from(diff);
        }
        self.histograms.retain(|_, histogram| {
            histogram.retain(|_, count| *count > 0);
            !histogram.is_empty()
        });
    }
}
