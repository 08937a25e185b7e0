//! Changed scores on their way along links.

use serde::{Deserialize, Serialize};

use super::cells::{Change, Open};
use super::count::Count;
use crate::Node;
use crate::operators::Partition;

/// What one worker tells another in a round.
#[derive(Default, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct News<C: Count> {
    /// For each node that tells anything, a change for each of its lines.
    #[serde(with = "crate::operators::as_bytes")]
    changes: Vec<Change<C>>,
    /// For each link, the slot that it leads to and where its changes start.
    #[serde(with = "crate::operators::as_bytes")]
    links: Vec<[u32; 2]>,
    #[serde(with = "crate::operators::as_bytes")]
    weights: Vec<C::Float>,
}

impl<C: Count> News<C> {
    #[inline(always)]
    pub fn deliver(&self, cells: &mut Open<'_, C>) {
        for (at, (&[slot, start], &weight)) in self.links.iter().zip(&self.weights).enumerate() {
            if let Some(&[later, _]) = self.links.get(at + 16) {
                cells.prefetch(later as usize);
            }
            cells.receive(slot as usize, &self.changes[start as usize..], weight);
        }
    }
}

/// One round's news for every worker.
pub struct Outgoing<C: Count> {
    partition: Partition,
    pub news: Vec<News<C>>,
}

impl<C: Count> Outgoing<C> {
    /// With room for this many `links`.
    pub fn new(partition: Partition, links: usize) -> Self {
        let room = links * 9 / 8 / partition.workers();
        let news = (0..partition.workers()).map(|_| News {
            changes: Vec::new(),
            links: Vec::with_capacity(room),
            weights: Vec::with_capacity(room),
        });
        Self {
            partition,
            news: news.collect(),
        }
    }

    /// Sends one node's `changes` along `links`.
    #[inline(always)]
    pub fn send(&mut self, changes: &[Change<C>], links: impl Iterator<Item = (Node, f64)>) {
        for (target, weight) in links {
            let news = &mut self.news[self.partition.owner(target)];
            let slot = self.partition.slot(target);
            news.links.push([slot as u32, news.changes.len() as u32]);
            news.weights.push(C::float(weight));
        }
        for news in &mut self.news {
            if news
                .links
                .last()
                .is_some_and(|link| link[1] as usize == news.changes.len())
            {
                changes.iter().for_each(|&change| news.changes.push(change));
            }
        }
    }

    /// The number of links that carry something.
    pub fn count(&self) -> usize {
        self.news.iter().map(|news| news.links.len()).sum()
    }
}
