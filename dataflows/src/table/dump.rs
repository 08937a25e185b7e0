//! A table's contents as records, which rebuild it on any number of workers.

use std::collections::BTreeMap;

use graphtide_algorithms::Node;
use graphtide_algorithms::operators::{Pause, Peers};
use graphtide_sources::{Op, Record, Records};

use super::Gauge;
use super::dictionary::Dictionary;
use super::keys::Key;
use super::pairs::Pair;
use crate::blueprint::SourceId;

const CHUNK: usize = 1 << 15;

/// Records with the source of their keys, if they have keys.
pub type Dumped = (Option<SourceId>, Records);

/// One contribution to an edge.
pub struct Entry<'a> {
    pub pair: Pair,
    pub weight: f64,
    pub time: Option<i64>,
    pub key: Option<&'a Key>,
}

/// Hands every worker's `entries` to worker 0's `gauge`. No worker gets more than a chunk ahead.
pub async fn dump<'a>(
    mut entries: impl Iterator<Item = Entry<'a>>,
    dictionary: &Dictionary,
    peers: &Peers,
    gauge: &Gauge,
    pause: &Pause,
) {
    loop {
        let chunk: Vec<_> = entries.by_ref().take(CHUNK).collect();
        if !peers.any(!chunk.is_empty()).await {
            return;
        }
        let named = peers
            .gather(with_names(&chunk, dictionary, peers).await)
            .await;
        gauge.dumped.replace(named.into_iter().flatten().collect());
        while !gauge.dumped.borrow().is_empty() {
            pause.take().await;
        }
    }
}

async fn with_names(chunk: &[Entry<'_>], dictionary: &Dictionary, peers: &Peers) -> Vec<Dumped> {
    let partition = peers.partition();
    let mut questions = vec![Vec::new(); partition.workers()];
    for node in chunk
        .iter()
        .flat_map(|entry| [entry.pair.src, entry.pair.dst])
    {
        questions[partition.owner(node)].push(node);
    }
    let answer = |nodes: Vec<Node>| {
        let mut text = String::new();
        let lengths: Vec<u32> = nodes
            .into_iter()
            .map(|node| dictionary.name(node).as_str())
            .inspect(|name| text.push_str(name))
            .map(|name| name.len() as u32)
            .collect();
        (text, lengths)
    };
    let answers = peers
        .exchange(questions)
        .await
        .into_iter()
        .map(answer)
        .collect();
    let answers = peers.exchange(answers).await;
    let mut unread: Vec<_> = answers
        .iter()
        .map(|(text, lengths)| (text.as_str(), lengths.iter()))
        .collect();
    let mut name = |node| {
        let (text, lengths) = &mut unread[partition.owner(node)];
        let name;
        (name, *text) =
            text.split_at(*lengths.next().expect("an answer for each question") as usize);
        name
    };
    let mut by_source = BTreeMap::<_, Records>::new();
    for &Entry {
        pair,
        weight,
        time,
        key,
    } in chunk
    {
        by_source
            .entry(key.map(|key| key.0))
            .or_default()
            .push(Record {
                weight,
                key: key.map(|key| key.1.as_str()),
                time,
                ..Record::new(Op::Insert, name(pair.src), name(pair.dst))
            });
    }
    by_source.into_iter().collect()
}
