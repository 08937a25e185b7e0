//! What a streaming run does, whether a pipeline file or a command line said so.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use graphtide_sources::{Error, Needs, Positions, Share, SourceConfig, Stream};

use crate::blueprint::{Blueprint, SourceId};
use crate::failure::Failure;

#[derive(Clone)]
pub struct Plan {
    pub blueprint: Blueprint,
    pub sources: Vec<Source>,
    pub pace: Pace,
    pub until: Until,
    /// Whether a later run can go on where this one stops. If so, it waits for lost peers and for
    /// sources that are down when it starts.
    pub is_durable: bool,
    /// What all the processes of a cluster must agree on.
    pub fingerprint: String,
}

impl Plan {
    /// Makes the tables of a source undirected if its first file says that it is.
    pub fn heed_declared_direction(&mut self, id: SourceId) -> Result<(), Failure> {
        let source = &self.sources[id];
        let stream = (source.open)(Share::ALL, &Positions::default())
            .map_err(|error| source.blame(error.into()))?;
        let is_undirected = stream.and_then(|stream| stream.declared_undirected()) == Some(true);
        let tables = self
            .blueprint
            .tables
            .iter_mut()
            .filter(|table| table.sources.contains(&id));
        tables.for_each(|table| table.undirected |= is_undirected);
        Ok(())
    }
}

/// When a run ends, if no signal comes first.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Stopped,
    /// No source can give any more.
    Ended,
    /// Every source has been caught up with once.
    CaughtUp,
}

/// When an epoch closes.
#[derive(Clone, Copy)]
pub struct Pace {
    pub interval: Duration,
    pub max_records: Option<NonZero<usize>>,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            interval: Duration::from_millis(100),
            max_records: None,
        }
    }
}

/// Opens one process's share of a source from saved positions, if it has a share.
type Opener = dyn Fn(Share, &Positions) -> Result<Option<Box<dyn Stream>>, Error> + Send + Sync;

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub needs: Needs,
    pub open: Arc<Opener>,
}

impl Source {
    pub fn configured(name: &str, config: SourceConfig, needs: Needs) -> Self {
        Self {
            name: name.into(),
            needs,
            open: Arc::new(move |share, saved| config.open(needs, share, saved)),
        }
    }

    pub fn blame(&self, failure: Failure) -> Failure {
        failure.within(format_args!("source {}", self.name))
    }

    /// A source that only process 0 reads.
    pub fn local<S: Stream + 'static>(
        name: &str,
        needs: Needs,
        open: impl Fn(&Positions) -> Result<S, Error> + Send + Sync + 'static,
    ) -> Self {
        let open = move |share: Share, saved: &Positions| {
            (share.process == 0)
                .then(|| Ok(Box::new(open(saved)?) as Box<dyn Stream>))
                .transpose()
        };
        Self {
            name: name.into(),
            needs,
            open: Arc::new(open),
        }
    }
}
