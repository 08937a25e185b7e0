//! Passes ids from old clusters to new ones, and makes ids for the rest.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::operators::Peers;
use crate::{Name, Node};

/// The size of a set of nodes. Sets of equal count are ordered by their members' names, so that
/// the order is the same on any number of workers.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
pub struct Size {
    count: u32,
    fingerprint: u64,
}

impl Size {
    pub fn add(&mut self, fingerprint: u64) {
        self.absorb(Self {
            count: 1,
            fingerprint,
        });
    }

    pub fn remove(&mut self, fingerprint: u64) {
        self.count -= 1;
        self.fingerprint ^= fingerprint;
    }

    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.fingerprint ^= other.fingerprint;
    }

    pub fn is_empty(self) -> bool {
        self.count == 0
    }
}

/// The nodes that had `id` and are now in `cluster`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Overlap {
    pub id: Name,
    pub cluster: Node,
    pub size: Size,
}

/// Matches ids with clusters, largest overlap first, and tells every worker the result.
///
/// Each id offers itself to its clusters in turn and each cluster holds its best offer. Both sides
/// rank by the same sizes, so this ends in the greedy matching.
pub async fn match_by_overlap(peers: &Peers, overlaps: Vec<Overlap>) -> HashMap<Node, Name> {
    let home = |id: &Name| peers.partition().owner_of_hash(id.fingerprint());
    let mut parts = peers.outbox();
    overlaps
        .into_iter()
        .for_each(|overlap| parts.send_to_worker(home(&overlap.id), overlap));
    let mut sizes: HashMap<(Name, Node), Size> = HashMap::default();
    for Overlap { id, cluster, size } in peers.route(parts).await {
        sizes.entry((id, cluster)).or_default().absorb(size);
    }
    let mut choices: HashMap<Name, Vec<(Size, Node)>> = HashMap::default();
    for ((id, cluster), size) in sizes {
        choices.entry(id).or_default().push((size, cluster));
    }
    choices
        .values_mut()
        .for_each(|choices| choices.sort_unstable());

    let mut held: HashMap<Node, (Size, Name)> = HashMap::default();
    let mut unmatched: Vec<Name> = choices.keys().cloned().collect();
    loop {
        let mut offers = peers.outbox();
        for id in unmatched {
            if let Some((size, cluster)) = choices.get_mut(&id).and_then(Vec::pop) {
                offers.send(cluster, (cluster, (size, id)));
            }
        }
        let offers = peers.route(offers).await;
        if offers.sent == 0 {
            break;
        }
        let mut refusals = peers.outbox();
        for (cluster, offer) in offers {
            let refused = match held.get(&cluster) {
                Some(best) if *best > offer => Some(offer),
                _ => held.insert(cluster, offer),
            };
            if let Some((_, id)) = refused {
                refusals.send_to_worker(home(&id), id);
            }
        }
        unmatched = peers.route(refusals).await.into_iter().collect();
    }
    let matches = held.into_iter().map(|(cluster, (_, id))| (cluster, id));
    peers.pool(matches.collect()).await.into_iter().collect()
}

/// Turns the smallest members of clusters born in `epoch` into ids: `c`, 40 bits of a hash, then
/// the epoch. Only births of one epoch can collide, and those get a suffix.
pub async fn mint(
    peers: &Peers,
    least_members: Vec<(Node, Name)>,
    epoch: u64,
) -> Vec<(Node, Name)> {
    let mut births = peers.outbox();
    for (cluster, member) in least_members {
        let hash = xxh3_64_with_seed(member.as_str().as_bytes(), epoch) >> 24;
        births.send_to_worker(
            peers.partition().owner_of_hash(hash << 24),
            (hash, member, cluster),
        );
    }
    let mut births: Vec<_> = peers.route(births).await.into_iter().collect();
    births.sort_unstable();
    let mut ids = peers.outbox();
    for (twin, &(hash, _, cluster)) in births
        .chunk_by(|a, b| a.0 == b.0)
        .flat_map(|twins| twins.iter().enumerate())
    {
        ids.send(cluster, (cluster, spell(hash, epoch, twin)));
    }
    peers.route(ids).await.into_iter().collect()
}

fn spell(hash: u64, epoch: u64, twin: usize) -> Name {
    const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let mut id = compact_str::CompactString::const_new("c");
    for (value, digits) in [
        (hash, 8),
        (epoch, epoch.checked_ilog(32).map_or(0, |log| log + 1)),
    ] {
        id.extend(
            (0..digits)
                .rev()
                .map(|digit| char::from(DIGITS[(value >> (5 * digit)) as usize % 32])),
        );
    }
    if twin > 0 {
        id.push_str(&format!("-{twin}"));
    }
    Name::from(id.as_str())
}
