//! Starts a pipeline from its state.
//!
//! The checkpoint and the records logged since go into the tables as one new epoch. That needs
//! nothing of the views but their published rows, and works for any number of workers.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use graphtide_sinks::Table;
use graphtide_sources::Shape;
use tracing::info;

use super::committer::{Committer, Entry};
use super::journal::{Journal, KeptAnchors, Published};
use super::overlay::Overlay;
use super::schedule::Schedule;
use super::sinks::Sinks;
use super::{Observer, State};
use crate::engine::{Anchors, Engine};
use crate::failure::Result;
use crate::pipeline::config::Pipeline;
use crate::pipeline::control::Control;
use crate::pipeline::launch::Receipts;
use crate::pipeline::status::Status;
use crate::pipeline::{Closed, Seeding, Throttle};
use crate::state::{
    Ceilings, DEAD_LETTERS, Head, Inheritance, Manifest, Recovered, Replayed, Writer,
};

/// How far a stored score may be from the recomputed one, in a view without a tolerance of its own.
const TOLERANCE: f64 = 1e-3;

/// What the journal and its threads report to.
pub struct Surroundings {
    pub control: Arc<Control>,
    pub status: Status,
    pub receipts: Receipts,
    pub observers: Vec<Box<dyn Observer>>,
}

/// Brings the engine to where the state ends, and starts the committer and the sinks.
pub fn start(
    pipeline: &Pipeline,
    state: State,
    engine: &mut Engine,
    seedings: &mut [Seeding],
    surroundings: Surroundings,
) -> Result<Journal> {
    let Surroundings {
        control,
        status,
        receipts,
        observers,
    } = surroundings;
    let progress = state.progress();
    let State {
        store,
        manifest,
        mut stored,
    } = state;
    let seed_sources = pipeline
        .plan
        .sources
        .iter()
        .enumerate()
        .filter(|(_, source)| source.needs.shape != Shape::Edges);
    let mut anchors = KeptAnchors(
        seed_sources
            .map(|(id, source)| (id, Anchors::new(source.needs.shape, Default::default())))
            .collect(),
    );
    let mut stored_rows = stored
        .as_mut()
        .map(|(recovered, _)| std::mem::take(&mut recovered.rows))
        .unwrap_or_default();
    let mut committer = Committer {
        store: store.clone(),
        writer: None,
        next_epoch: store.next_epoch(),
        tables: manifest
            .views
            .iter()
            .map(|view| {
                stored_rows
                    .remove(&view.id)
                    .unwrap_or_else(|| Table::new(view.schema.clone()))
            })
            .collect(),
        head: head(
            &manifest,
            stored.as_ref().map(|(recovered, _)| &recovered.head),
        ),
        dead_letters: pipeline.dead_letters.clone(),
        unsynced: Vec::new(),
        progress,
        receipts,
        observers,
    };
    drop(stored_rows);
    let mut views: Vec<_> = committer
        .tables
        .iter_mut()
        .map(|table| Published {
            overlay: Overlay::none(table.schema().clone()),
            rows: table.rows().len(),
            table_changes: 0,
        })
        .collect();
    let mut schedule = Schedule::new(pipeline.checkpoint_interval, committer.head.written_at, 0);

    let mut first_epoch = None;
    if let Some((recovered, inheritance)) = stored.filter(|(recovered, _)| recovered.next_epoch > 0)
    {
        let started = Instant::now();
        let records = load(&recovered, &inheritance, engine, seedings, &mut anchors)?;
        schedule.count_logged(records + recovered.logged_rows);
        first_epoch = Some(reconcile(
            &manifest,
            &inheritance,
            &mut committer.tables,
            &mut views,
            engine,
        ));
        if recovered.head.manifest == manifest {
            committer.writer = Some(Writer::resume(store.clone(), &recovered)?);
        }
        info!(
            "restored the state up to epoch {}: {} edges in {:.1?}",
            recovered.next_epoch - 1,
            engine.edges(),
            started.elapsed()
        );
    } else {
        committer.write(Entry::BeginCheckpoint(engine.latest_times()))?;
        committer.write(Entry::EndCheckpoint { stands_alone: true })?;
    }

    let ceilings = Ceilings::note(
        store.clone(),
        pipeline.destinations().map(ToString::to_string),
    )?;
    let (is_changed, state_id, start_epoch) = (
        committer.writer.is_none(),
        committer.head.state_id.clone(),
        committer.next_epoch,
    );
    let (entries, committer) = committer.spawn(control.clone());
    let mut journal = Journal {
        max_backlog: pipeline.max_backlog,
        warnings: Throttle::new(Throttle::WARNINGS),
        sinks: None,
        store,
        control,
        status,
        entries,
        committer,
        schedule,
        anchors,
        views,
    };
    // A segment has one manifest. The new one must not count before the rows that go with it do.
    if is_changed {
        journal.checkpoint(engine, false)?;
    }
    first_epoch.map_or(Ok(()), |closed| journal.log(closed))?;
    journal.sinks = Some(Sinks::start(
        pipeline,
        &manifest,
        &state_id,
        start_epoch,
        ceilings,
        &journal,
    ));
    Ok(journal)
}

fn head(manifest: &Manifest, stored: Option<&Head>) -> Head {
    let mut last_changed = stored
        .map(|head| head.last_changed.clone())
        .unwrap_or_default();
    last_changed
        .retain(|&id, _| id == DEAD_LETTERS || manifest.views.iter().any(|view| view.id == id));
    Head {
        state_id: stored.map_or_else(
            || format!("{:016x}", fastrand::u64(..)),
            |head| head.state_id.clone(),
        ),
        first_epoch: 0,
        written_at: stored.map_or_else(SystemTime::now, |head| head.written_at),
        manifest: manifest.clone(),
        latest_times: Vec::new(),
        last_changed,
    }
}

/// Feeds the stored input to the engine, and returns the number of records.
fn load(
    recovered: &Recovered,
    inheritance: &Inheritance,
    engine: &mut Engine,
    seedings: &mut [Seeding],
    anchors: &mut KeptAnchors,
) -> Result<usize> {
    engine.skip_to(recovered.next_epoch);
    for (table, donor) in inheritance.donors.iter().enumerate() {
        engine.advance_time(
            table,
            donor.and_then(|donor| recovered.head.latest_times[donor]),
        );
    }
    let mut count = 0;
    recovered.replay(|replayed| match replayed {
        Replayed::Table(stored, (source, records)) => {
            count += records.len();
            // Records without keys belong to no source in particular.
            let source = source
                .and_then(|source| inheritance.sources[source])
                .unwrap_or_default();
            for (table, _) in inheritance
                .donors
                .iter()
                .enumerate()
                .filter(|(_, donor)| **donor == Some(stored))
            {
                engine.feed_table(table, source, records.clone());
            }
        }
        Replayed::Records(stored, records) => {
            count += records.len();
            let Some(source) = inheritance.sources[stored] else {
                return;
            };
            anchors.apply(source, &records);
            seedings
                .iter_mut()
                .filter(|seeding| seeding.source == Some(source))
                .for_each(|seeding| seeding.apply(&records));
            engine.feed(source, records);
        }
    })?;
    seedings
        .iter_mut()
        .for_each(|seeding| _ = seeding.flush(engine));
    Ok(count)
}

/// Closes the restoring epoch. Its rows are the differences in the views that have been changed.
fn reconcile(
    manifest: &Manifest,
    inheritance: &Inheritance,
    tables: &mut [Table],
    views: &mut [Published],
    engine: &mut Engine,
) -> Closed {
    for (view, table) in tables
        .iter_mut()
        .enumerate()
        .filter(|(view, _)| inheritance.keeps_ids[*view])
    {
        engine.restore_clusters(view, table.rows());
    }
    let mut epoch = engine.close_epoch();
    for (index, entry) in manifest.views.iter().enumerate() {
        let is_unchanged = inheritance.unchanged[index];
        let tolerance = if is_unchanged {
            entry.options["tolerance"].as_f64().unwrap_or(TOLERANCE)
        } else {
            0.0
        };
        let mut overlay = Overlay::new(
            entry.schema.clone(),
            tables[index].rows(),
            &epoch.rows[index],
            tolerance,
        );
        epoch.rows[index] =
            overlay.translate(graphtide_sinks::Rows::new(&entry.schema), !is_unchanged);
        (views[index].overlay, views[index].table_changes) =
            (overlay, engine.census(index).changes);
    }
    epoch.records = 0;
    Closed {
        epoch,
        progress: Vec::new(),
        rejected: Vec::new(),
        reseeded: Vec::new(),
        is_resumable: true,
    }
}
