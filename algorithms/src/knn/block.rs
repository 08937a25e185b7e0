//! Points stored for vector instructions, and the search among them.

use serde::{Deserialize, Serialize};

use crate::Node;

/// A tile holds this many points, one in each lane.
const LANES: usize = 16;
/// This many queries share each load of a tile.
const QUERIES: usize = 6;
/// So many numbers stay in a core's cache while all queries pass over them.
const CACHED_NUMBERS: usize = 1 << 15;

/// A candidate. Nearer ones come first, and then those of lesser rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Near {
    /// The bits of the squared distance, which order as it does.
    distance: u32,
    rank: u64,
    pub node: Node,
}

impl Near {
    pub fn squared_distance(self) -> f32 {
        f32::from_bits(self.distance)
    }
}

/// The nearest candidates of one point: all that come no later than `bound`.
#[derive(Clone, Default)]
pub struct Nearest {
    pub list: Vec<Near>,
    /// `None` if no candidate has been left out.
    pub bound: Option<Near>,
}

impl Nearest {
    /// Adds a candidate, unless it is too far or `most` nearer ones are known.
    #[inline]
    pub fn offer(&mut self, near: Near, most: usize) {
        if self.bound.is_some_and(|bound| near > bound) {
            return;
        }
        self.list.truncate(most - 1);
        self.list
            .reserve_exact(most.min(64) - self.list.len().min(64));
        let at = self.list.partition_point(|other| *other < near);
        self.list.insert(at, near);
        if self.list.len() == most {
            self.bound = self.list.last().copied();
        }
    }

    /// No candidate with a greater squared distance matters.
    #[inline]
    pub fn reach(&self) -> f32 {
        self.bound.map_or(f32::MAX, Near::squared_distance)
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f32; LANES]);

/// Points of one width.
#[derive(Clone, Default)]
pub struct Block {
    /// Each point's rank and node.
    points: Vec<(u64, Node)>,
    /// Tile after tile, each dimension after dimension. Unused lanes are infinitely far.
    tiles: Vec<Lanes>,
}

impl Block {
    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    /// Adds a point, and returns its position.
    pub fn push(&mut self, rank: u64, node: Node, vector: &[f32]) -> usize {
        let (at, width) = (self.points.len(), vector.len());
        self.points.push((rank, node));
        self.tiles
            .resize((at / LANES + 1) * width, Lanes([f32::INFINITY; LANES]));
        for (lanes, &value) in self.tiles[at / LANES * width..].iter_mut().zip(vector) {
            lanes.0[at % LANES] = value;
        }
        at
    }

    /// Removes the point at a position, and returns the one that has taken its place.
    pub fn swap_remove(&mut self, at: usize, width: usize) -> Option<Node> {
        self.points.swap_remove(at);
        let last = self.points.len();
        for dimension in 0..width {
            let from = &mut self.tiles[last / LANES * width + dimension].0[last % LANES];
            let value = std::mem::replace(from, f32::INFINITY);
            if at < last {
                self.tiles[at / LANES * width + dimension].0[at % LANES] = value;
            }
        }
        self.tiles.truncate(last.div_ceil(LANES) * width);
        self.points.get(at).map(|point| point.1)
    }

    /// Calls `found` with a query's position for each point within its reach. That returns the
    /// query's new reach.
    pub fn search(
        &self,
        queries: &[&[f32]],
        reaches: &mut [f32],
        mut found: impl FnMut(usize, Near) -> f32,
    ) {
        let Some(width) = queries.first().map(|query| query.len()) else {
            return;
        };
        let tiles_in_part = (CACHED_NUMBERS / LANES / width).max(1);
        let points = self.points.chunks(tiles_in_part * LANES);
        for (tiles, points) in self.tiles.chunks(tiles_in_part * width).zip(points) {
            scan(tiles, queries, reaches, &mut |query, at, distance| {
                let ((rank, node), distance) = (points[at], distance.to_bits());
                found(
                    query,
                    Near {
                        distance,
                        rank,
                        node,
                    },
                )
            });
        }
    }
}

/// Each lane sums its own pair in the order of the dimensions, so a distance has the same bits on
/// any processor, in any tile and from either end.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512dq+avx512bw",
    "x86_64+avx2+fma"
))]
fn scan(
    tiles: &[Lanes],
    queries: &[&[f32]],
    reaches: &mut [f32],
    found: &mut dyn FnMut(usize, usize, f32) -> f32,
) {
    let width = queries[0].len();
    for (first, group) in (0..).step_by(QUERIES).zip(queries.chunks(QUERIES)) {
        let rows = std::array::from_fn(|at| group[at.min(group.len() - 1)]);
        for (start, tile) in (0..).step_by(LANES).zip(tiles.chunks_exact(width)) {
            for (query, sums) in (first..first + group.len()).zip(&distances(tile, rows)) {
                let reach = &mut reaches[query];
                if sums.iter().fold(false, |any, sum| any | (*sum <= *reach)) {
                    for (lane, &sum) in sums.iter().enumerate() {
                        if sum <= *reach {
                            *reach = found(query, start + lane, sum);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn distances(tile: &[Lanes], rows: [&[f32]; QUERIES]) -> [[f32; LANES]; QUERIES] {
    #[inline(always)]
    fn step(mut sums: [f32; LANES], lanes: &Lanes, value: f32) -> [f32; LANES] {
        for (sum, lane) in sums.iter_mut().zip(&lanes.0) {
            let gap = lane - value;
            *sum = gap.mul_add(gap, *sum);
        }
        sums
    }
    let width = tile.len();
    let [a, b, c, d, e, f] = rows;
    let (a, b, c, d, e, f) = (
        &a[..width],
        &b[..width],
        &c[..width],
        &d[..width],
        &e[..width],
        &f[..width],
    );
    let mut sums = [[0.0; LANES]; QUERIES];
    for (at, lanes) in tile.iter().enumerate() {
        sums = [
            step(sums[0], lanes, a[at]),
            step(sums[1], lanes, b[at]),
            step(sums[2], lanes, c[at]),
            step(sums[3], lanes, d[at]),
            step(sums[4], lanes, e[at]),
            step(sums[5], lanes, f[at]),
        ];
    }
    sums
}
