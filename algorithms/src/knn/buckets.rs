//! Voronoi hashing: a locality-sensitive hash whose buckets are the cells of sampled points.
//!
//! Unlike random hyperplanes, it follows the data's own position, scale and density.

use xxhash_rust::xxh3::xxh3_64;

use super::block::{Block, Near, Nearest};
use crate::operators::{NONE, Peers};
use crate::{Node, Vector};

/// A bucket takes this many times the mean number of points.
const CAP: usize = 8;
/// A point joins the nearest of this many buckets that has room.
pub const CHOICES: usize = 8;

pub type Bucket = u32;
/// A bucket, and how far a point is from its pivot.
pub type Probe = (Bucket, f32);

/// What all workers know of the buckets.
pub struct Buckets {
    /// The sampled points. Without any there is one bucket, and the search is exact.
    pivots: Block,
    sizes: Vec<usize>,
    cap: usize,
    /// How many points have found no room, and so are nobody's candidate.
    pub homeless: usize,
}

/// A random order of the points that depends only on their names.
fn shuffled(rank: u64) -> u64 {
    xxh3_64(&rank.to_le_bytes())
}

impl Buckets {
    pub fn single() -> Self {
        Self {
            pivots: Block::default(),
            sizes: vec![0],
            cap: usize::MAX,
            homeless: 0,
        }
    }

    /// Empty buckets around `2 * sqrt(total)` of all workers' points, which come with their ranks.
    pub async fn sample(peers: &Peers, mut points: Vec<(u64, Vector)>, total: usize) -> Self {
        let count = (2 * total.isqrt()).min(total);
        let keep_first = |points: &mut Vec<(u64, Vector)>| {
            points.sort_by_cached_key(|point| shuffled(point.0));
            points.truncate(count);
        };
        keep_first(&mut points);
        let mut points = peers.pool(points).await;
        keep_first(&mut points);
        let mut pivots = Block::default();
        for (bucket, (_, vector)) in (0..).zip(&points) {
            pivots.push(bucket.into(), bucket, vector);
        }
        Self {
            pivots,
            sizes: vec![0; count],
            cap: CAP * total.div_ceil(count),
            homeless: 0,
        }
    }

    pub fn is_single(&self) -> bool {
        self.pivots.is_empty()
    }

    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    pub fn cap(&self) -> usize {
        self.cap
    }

    /// For each point, the `count` nearest buckets, in order.
    pub fn probes(&self, points: &[&[f32]], count: usize) -> Vec<Box<[Probe]>> {
        if self.is_single() {
            return vec![[(0, 0.0)].into(); points.len()];
        }
        let mut probes = Vec::with_capacity(points.len());
        for points in points.chunks(256) {
            let mut nearest = vec![Nearest::default(); points.len()];
            let reaches = &mut vec![f32::MAX; points.len()];
            self.pivots.search(points, reaches, |at, near| {
                nearest[at].offer(near, count);
                nearest[at].reach()
            });
            let probe = |near: &Near| (near.node, near.squared_distance().sqrt());
            let buckets = |nearest: Nearest| nearest.list.iter().map(probe).collect();
            probes.extend(nearest.into_iter().map(buckets));
        }
        probes
    }

    /// Finds a bucket, or `NONE`, for each of this worker's new points, which come with their ranks
    /// and choices. Every worker seats all workers' points, in the same order.
    pub async fn seat(
        &mut self,
        peers: &Peers,
        points: Vec<(u64, Node, [Bucket; CHOICES])>,
    ) -> Vec<(Node, Bucket)> {
        let mut points = peers.pool(points).await;
        points.sort_by_cached_key(|point| shuffled(point.0));
        let mut seats = Vec::new();
        for (_, node, choices) in points {
            let has_room = |&bucket: &Bucket| self.sizes[bucket as usize] < self.cap;
            let home = choices.into_iter().find(has_room);
            *home.map_or(&mut self.homeless, |home| &mut self.sizes[home as usize]) += 1;
            if peers.partition().owns(node) {
                seats.push((node, home.unwrap_or(NONE)));
            }
        }
        seats
    }

    /// Notes that a point has left its bucket, which may be `NONE`.
    pub fn leave(&mut self, home: Bucket) {
        *self
            .sizes
            .get_mut(home as usize)
            .unwrap_or(&mut self.homeless) -= 1;
    }
}
