//! Borrows lists from the workers that own them, a bounded amount at a time.

use timely::ExchangeData;

use super::{Global, Peers};
use crate::Node;

/// A batch of tasks ends once the lists that it needs hold this many items.
const BATCH_ITEMS: usize = 1 << 21;

/// The lists that one batch of tasks needs.
pub struct Lookup<T> {
    peers: Peers,
    /// One more than each wanted node's position in its owner's answer.
    positions: Global<u32>,
    /// By owner.
    wanted: Vec<Vec<Node>>,
    items: usize,
    /// By owner: the lists back to back, and their bounds.
    answers: Vec<(Vec<T>, Vec<usize>)>,
}

impl<T: ExchangeData> Lookup<T> {
    pub fn new(peers: Peers) -> Self {
        Self {
            positions: Global::new(0),
            wanted: vec![Vec::new(); peers.partition().workers()],
            items: 0,
            answers: Vec::new(),
            peers,
        }
    }

    /// Takes a batch off `tasks` and fetches its lists, or gives `None` if no worker has a task
    /// left. All workers call this together.
    ///
    /// `ask` calls [`want`](Self::want) for each list that a task needs, and `answer` appends the
    /// list of one of this worker's nodes.
    pub async fn next_batch<'a, Task>(
        &mut self,
        tasks: &mut &'a [Task],
        mut ask: impl FnMut(&Task, &mut Self),
        mut answer: impl FnMut(Node, &mut Vec<T>),
    ) -> Option<&'a [Task]> {
        for node in self.wanted.iter_mut().flat_map(std::mem::take) {
            self.positions[node] = 0;
        }
        (self.items, self.answers) = (0, Vec::new());
        let mut count = 0;
        while count < tasks.len() && self.items < BATCH_ITEMS {
            ask(&tasks[count], self);
            count += 1;
        }
        let questions = self.wanted.iter().map(|nodes| (count > 0, nodes.clone()));
        let questions = self.peers.exchange(questions.collect()).await;
        if questions.iter().all(|(has_tasks, _)| !has_tasks) {
            return None;
        }
        let answers = questions.into_iter().map(|(_, nodes)| {
            let (mut items, mut bounds) = (Vec::new(), vec![0]);
            for node in nodes {
                answer(node, &mut items);
                bounds.push(items.len());
            }
            (items, bounds)
        });
        self.answers = self.peers.exchange(answers.collect()).await;
        tasks.split_off(..count)
    }

    /// Asks for the list of `node`, which holds at most about `size` items.
    #[inline]
    pub fn want(&mut self, node: Node, size: usize) {
        let position = &mut self.positions[node];
        if *position == 0 {
            let wanted = &mut self.wanted[self.peers.partition().owner(node)];
            wanted.push(node);
            *position = wanted.len() as u32;
            self.items += size + 1;
        }
    }

    /// Counts other memory that a task needs towards the bound on a batch.
    pub fn charge(&mut self, items: usize) {
        self.items += items;
    }

    /// A list that this batch asked for.
    #[inline]
    pub fn list(&self, node: Node) -> &[T] {
        let (items, bounds) = &self.answers[self.peers.partition().owner(node)];
        let position = self.positions[node] as usize;
        &items[bounds[position - 1]..bounds[position]]
    }
}
