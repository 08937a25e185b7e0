//! Finds each cluster's smallest member among all workers', and makes its id from that.

use super::sticky;
use crate::operators::{Inbox, Local, NONE, Peers};
use crate::{Name, Node};

pub struct Agreement {
    peers: Peers,
    /// Scratch: where each cluster that this worker owns is in the list of least members.
    places: Local<u32>,
}

impl Agreement {
    pub fn new(peers: Peers) -> Self {
        Self {
            places: Local::new(peers.partition(), NONE),
            peers,
        }
    }

    /// The ids of the clusters whose `least_members` this worker gives. They are minted if there is
    /// an epoch of `birth`. All workers call this together.
    pub async fn ids(
        &mut self,
        least_members: impl Iterator<Item = (Node, Name)>,
        birth: Option<u64>,
    ) -> Inbox<Vec<(Node, Name)>> {
        let mut proposals = self.peers.outbox();
        let worker = self.peers.partition().index() as u32;
        least_members.for_each(|(cluster, name)| proposals.send(cluster, (cluster, worker, name)));
        let (mut least, mut askers) = (Vec::<(Node, Name)>::new(), Vec::new());
        for (cluster, worker, name) in self.peers.route(proposals).await {
            askers.push((cluster, worker));
            match least.get_mut(self.places[cluster] as usize) {
                Some(known) if name < known.1 => known.1 = name,
                Some(_) => {}
                None => {
                    self.places[cluster] = least.len() as u32;
                    least.push((cluster, name));
                }
            }
        }
        if let Some(epoch) = birth {
            least = sticky::mint(&self.peers, least, epoch).await;
            (0..)
                .zip(&least)
                .for_each(|(place, id)| self.places[id.0] = place);
        }
        let mut answers = self.peers.outbox();
        for (cluster, worker) in askers {
            answers.send_to_worker(
                worker as usize,
                least[self.places[cluster] as usize].clone(),
            );
        }
        least
            .into_iter()
            .for_each(|(cluster, _)| self.places[cluster] = NONE);
        self.peers.route(answers).await
    }
}
