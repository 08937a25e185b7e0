//! Sends updates to the owners of their nodes.

use timely::ExchangeData;
use timely::communication::Push;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::Message;
use timely::dataflow::channels::pact::{DistributorPact, ParallelizationContract};
use timely::dataflow::channels::pushers::exchange::{Distributor, DrainContainerDistributor};
use timely::progress::Stamp;

use super::Partition;
use crate::Node;

/// Like timely's `Exchange`, but a batch that is all for one worker goes whole. Most are: they come
/// from an operator with the same partition.
pub fn to_owners<D: ExchangeData + Clone>(
    node: impl Fn(&D) -> Node + Copy + 'static,
) -> impl ParallelizationContract<u64, Vec<(D, u64, isize)>> {
    let node = move |update: &(D, u64, isize)| node(&update.0);
    DistributorPact(move |workers| ToOwners {
        node,
        partition: Partition::new(0, workers),
        one_by_one: DrainContainerDistributor::<CapacityContainerBuilder<Vec<_>>, _>::new(
            move |update: &(D, u64, isize)| u64::from(node(update)),
            workers,
        ),
    })
}

struct ToOwners<F, E> {
    node: F,
    partition: Partition,
    one_by_one: E,
}

impl<U, F: Fn(&U) -> Node, E: Distributor<Vec<U>>> Distributor<Vec<U>> for ToOwners<F, E> {
    fn partition<T: Clone, P: Push<Message<T, Vec<U>>>>(
        &mut self,
        updates: &mut Vec<U>,
        stamp: &Stamp<T>,
        pushers: &mut [P],
    ) {
        let mut owners = updates
            .iter()
            .map(|update| self.partition.owner((self.node)(update)));
        match owners
            .next()
            .filter(|&first| owners.all(|owner| owner == first))
        {
            Some(owner) => Message::push_at(updates, stamp.clone(), &mut pushers[owner]),
            None => self.one_by_one.partition(updates, stamp, pushers),
        }
    }

    fn flush<T: Clone, P: Push<Message<T, Vec<U>>>>(
        &mut self,
        stamp: &Stamp<T>,
        pushers: &mut [P],
    ) {
        self.one_by_one.flush(stamp, pushers);
    }

    fn relax(&mut self) {
        self.one_by_one.relax();
    }
}
