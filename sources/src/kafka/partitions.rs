//! Which partitions this process reads, and how far it has got in each.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::time::Duration;

use rdkafka::consumer::Consumer;
use rdkafka::{Message, Offset};

use super::Start;
use super::client::{Client, offsets_lost};
use crate::stream::{Landmark, TopicPosition};
use crate::{Error, Positions, Share};

const SURVEY_INTERVAL: Duration = Duration::from_secs(2);
/// How long to wait for the consumer to close, which takes much longer if the brokers are down.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

struct Partition {
    /// The next offset to read, and the last one that a batch has carried.
    next: i64,
    sent: Option<i64>,
    /// The last message that was dealt with, if the partition may still have it.
    landmark: Option<Landmark>,
    /// Its end when last surveyed.
    end: i64,
    /// Whether the broker has said that nothing follows. Offsets alone cannot tell: they have gaps.
    at_end: bool,
}

impl Partition {
    /// The last message is read again, to see that the topic is still the same one.
    fn resumes_at(&self) -> i64 {
        self.landmark.map_or(self.next, |landmark| landmark.offset)
    }
}

fn landmark(message: &impl Message) -> Landmark {
    Landmark {
        offset: message.offset(),
        millis: message.timestamp().to_millis(),
        bytes: message.payload().map_or(0, <[u8]>::len),
    }
}

/// The first and end offsets of this process's partitions.
type Ranges = BTreeMap<i32, (i64, i64)>;

/// The assigned partitions.
pub struct Partitions {
    client: Arc<Client>,
    assigned: BTreeMap<i32, Partition>,
    first_partitions: i32,
    surveys: Receiver<Result<Ranges, Error>>,
}

/// Ends the surveying thread when dropped. That thread is the last to hold the consumer.
pub struct Surveyor {
    stop: Sender<()>,
    closed: Receiver<()>,
}

impl Drop for Surveyor {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.closed.recv_timeout(CLOSE_TIMEOUT);
    }
}

impl Partitions {
    /// Assigns this process's partitions, from their saved positions or else from `start`.
    pub fn assign(
        client: Arc<Client>,
        share: Share,
        start: Start,
        saved: &Positions,
    ) -> Result<(Self, Surveyor), Error> {
        let count = client.connect()?;
        let fresh = TopicPosition {
            first_partitions: count,
            ..TopicPosition::default()
        };
        let saved = saved.topics.get(&client.topic).unwrap_or(&fresh);
        let before = saved
            .offsets
            .keys()
            .map(|last| last + 1)
            .fold(saved.first_partitions, i32::max);
        if before > count {
            return Err(
                offsets_lost(&format!("it had {before} partitions, and now has {count}"))
                    .at(client.place()),
            );
        }
        let ranges = ranges(&client, share, count)?;
        let timed = match start {
            Start::At(time) => client.offsets_at(
                ranges.keys().copied(),
                Offset::Offset(time.as_millisecond().max(0)),
            )?,
            _ => BTreeMap::new(),
        };
        let (surveys, surveyor) = survey(client.clone(), share)?;
        let mut partitions = Self {
            client,
            assigned: BTreeMap::new(),
            first_partitions: saved.first_partitions,
            surveys,
        };
        let mut added = Vec::new();
        for (&id, &(first, end)) in &ranges {
            let sent = saved.offsets.get(&id).copied();
            let next = match sent {
                Some(next) if (first..=end).contains(&next) => next,
                Some(next) => {
                    let detail = format!(
                        "partition {id} should resume at offset {next}, but runs from {first} to {end}"
                    );
                    return Err(offsets_lost(&detail).at(partitions.client.place()));
                }
                None if start == Start::Earliest || id >= saved.first_partitions => first,
                None => timed.get(&id).copied().unwrap_or(end),
            };
            added.push((
                id,
                Partition {
                    next,
                    sent,
                    landmark: saved
                        .landmarks
                        .get(&id)
                        .copied()
                        .filter(|landmark| landmark.offset >= first),
                    end,
                    at_end: false,
                },
            ));
        }
        partitions.add(added)?;
        Ok((partitions, surveyor))
    }

    fn add(&mut self, added: Vec<(i32, Partition)>) -> Result<(), Error> {
        if !added.is_empty() {
            let list = self.client.list(
                added
                    .iter()
                    .map(|(id, partition)| (*id, Offset::Offset(partition.resumes_at()))),
            )?;
            self.client
                .consumer
                .incremental_assign(&list)
                .map_err(|cause| self.client.explain(&cause))?;
            self.assigned.extend(added);
        }
        Ok(())
    }

    /// Takes in the latest survey, if there is one: new ends, and new partitions.
    pub fn refresh(&mut self) -> Result<(), Error> {
        let Ok(ranges) = self.surveys.try_recv() else {
            return Ok(());
        };
        let mut added = Vec::new();
        for (id, (first, end)) in ranges? {
            match self.assigned.get_mut(&id) {
                Some(partition) => partition.end = end,
                None => added.push((
                    id,
                    Partition {
                        next: first,
                        sent: None,
                        landmark: None,
                        end,
                        at_end: false,
                    },
                )),
            }
        }
        self.add(added)
    }

    /// Whether a message is yet to be dealt with. It is an error if another was, in its place.
    pub fn is_new(&self, message: &impl Message) -> Result<bool, Error> {
        let (id, offset) = (message.partition(), message.offset());
        match self
            .assigned
            .get(&id)
            .filter(|partition| offset < partition.next)
        {
            None => Ok(true),
            Some(partition) if partition.landmark == Some(landmark(message)) => Ok(false),
            Some(_) => {
                let detail =
                    format!("partition {id} holds another message at offset {offset} than it did");
                Err(offsets_lost(&detail).at(self.client.place()))
            }
        }
    }

    /// Notes that a message has been dealt with.
    pub fn passed(&mut self, message: &impl Message) {
        if let Some(partition) = self.assigned.get_mut(&message.partition()) {
            (partition.next, partition.at_end) = (message.offset() + 1, false);
            partition.landmark = Some(landmark(message));
        }
    }

    pub fn reached_end(&mut self, id: i32) {
        if let Some(partition) = self.assigned.get_mut(&id) {
            partition.at_end = true;
        }
    }

    /// Moves past transaction markers and aborted messages, so that their expiry is not taken for
    /// a loss. Every message that the consumer has given must have been dealt with.
    pub fn pass_gaps(&mut self) {
        for element in self
            .client
            .consumer
            .position()
            .iter()
            .flat_map(|list| list.elements())
        {
            if let (Some(partition), Offset::Offset(next)) = (
                self.assigned.get_mut(&element.partition()),
                element.offset(),
            ) {
                partition.next = partition.next.max(next);
            }
        }
    }

    pub fn has_moved(&self) -> bool {
        self.assigned
            .values()
            .any(|partition| partition.sent != Some(partition.next))
    }

    /// The positions that have moved since the last call.
    pub fn take_moved(&mut self) -> Positions {
        let mut position = TopicPosition {
            first_partitions: self.first_partitions,
            ..TopicPosition::default()
        };
        for (&id, partition) in &mut self.assigned {
            if partition.sent.replace(partition.next) != Some(partition.next) {
                position.offsets.insert(id, partition.next);
                position
                    .landmarks
                    .extend(partition.landmark.map(|landmark| (id, landmark)));
            }
        }
        Positions {
            topics: [(self.client.topic.clone(), position)].into(),
            ..Positions::default()
        }
    }

    pub fn lag(&self) -> u64 {
        let behind = self.assigned.values().filter(|partition| !partition.at_end);
        behind
            .map(|partition| (partition.end - partition.next).max(0) as u64)
            .sum()
    }

    pub fn len(&self) -> usize {
        self.assigned.len()
    }

    pub fn contains(&self, id: i32) -> bool {
        self.assigned.contains_key(&id)
    }
}

fn ranges(client: &Client, share: Share, count: i32) -> Result<Ranges, Error> {
    let own = || (0..count).filter(|&id| share.owns(id));
    let firsts = client.offsets_at(own(), Offset::Beginning)?;
    let ends = client.offsets_at(own(), Offset::End)?;
    let range = |id| Some((id, (*firsts.get(&id)?, *ends.get(&id)?)));
    own()
        .map(range)
        .collect::<Option<_>>()
        .ok_or_else(|| Error::transient("a partition has no leader yet").at(client.place()))
}

/// Asks for partitions and their ends on a thread of its own, since a request can take seconds.
fn survey(
    client: Arc<Client>,
    share: Share,
) -> Result<(Receiver<Result<Ranges, Error>>, Surveyor), Error> {
    let (results, surveys) = sync_channel(1);
    let ((stop, stopped), (closing, closed)) = (channel(), channel());
    let work = move || {
        while stopped.recv_timeout(SURVEY_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let _ = results.try_send(
                client
                    .partition_count(SURVEY_INTERVAL)
                    .and_then(|count| ranges(&client, share, count)),
            );
        }
        drop(client);
        drop(closing);
    };
    std::thread::Builder::new()
        .name("kafka-survey".into())
        .spawn(work)
        .map_err(|cause| Error::new(format!("cannot start a thread: {cause}")))?;
    Ok((surveys, Surveyor { stop, closed }))
}
