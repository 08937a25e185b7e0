//! `/metrics`, in Prometheus's text format.

use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{CounterVec, GaugeVec, HistogramOpts, HistogramVec, Opts, Registry, TextEncoder};

use super::Shared;
use crate::pipeline::Figures;

const VALID: &str = "the metrics are well formed";

/// Each view's epoch times.
pub struct Timings(HistogramVec);

impl Timings {
    pub fn new() -> Self {
        let help =
            "From an epoch's records entering the dataflow until the view's rows have left it";
        let options = HistogramOpts::new("graphtide_epoch_seconds", help)
            .buckets(prometheus::exponential_buckets(0.00025, 2.0, 18).expect(VALID));
        Self(HistogramVec::new(options, &["view"]).expect(VALID))
    }

    pub fn observe(&self, view: &str, elapsed: Duration) {
        self.0
            .with_label_values(&[view])
            .observe(elapsed.as_secs_f64());
    }
}

/// The figures of one moment.
struct Scrape(Registry);

impl Scrape {
    /// Adds a metric with a value for each thing that `label` names. A name that ends in `_total`
    /// is a counter's.
    fn add(
        &self,
        name: &str,
        help: &str,
        label: &[&str],
        values: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
    ) {
        let options = Opts::new(name, help).namespace("graphtide");
        let values = values.into_iter();
        let metric: Box<dyn Collector> = if name.ends_with("_total") {
            let counters = CounterVec::new(options, label).expect(VALID);
            values.for_each(|(of, value)| {
                counters
                    .with_label_values(&[of.as_ref()][..label.len()])
                    .inc_by(value)
            });
            Box::new(counters)
        } else {
            let gauges = GaugeVec::new(options, label).expect(VALID);
            values.for_each(|(of, value)| {
                gauges
                    .with_label_values(&[of.as_ref()][..label.len()])
                    .set(value)
            });
            Box::new(gauges)
        };
        self.0.register(metric).expect(VALID);
    }

    fn add_one(&self, name: &str, help: &str, value: Option<u64>) {
        self.add(name, help, &[], value.map(|value| ("", value as f64)));
    }
}

pub(super) fn render(shared: &Shared) -> String {
    let scrape = Scrape(Registry::new());
    scrape
        .0
        .register(Box::new(shared.timings.0.clone()))
        .expect(VALID);
    let (figures, snapshot) = (
        shared.status.figures().clone(),
        shared.snapshot.borrow().clone(),
    );
    let epoch = snapshot.as_ref().map(|snapshot| snapshot.epoch);
    scrape.add_one("epoch", "The last committed epoch", epoch);
    scrape.add_one(
        "resident_memory_bytes",
        "The memory of process 0",
        resident_bytes(),
    );

    let sources = || figures.sources.iter();
    scrape.add(
        "source_records_total",
        "Good records read",
        &["source"],
        sources().map(|(name, source)| (name, source.records as f64)),
    );
    scrape.add(
        "source_bad_records_total",
        "Records rejected",
        &["source"],
        sources().map(|(name, source)| (name, source.rejected as f64)),
    );
    scrape.add(
        "source_lag",
        "Messages of a topic, or bytes of files, still to be read",
        &["source"],
        sources().map(|(name, source)| (name, source.lag as f64)),
    );

    let sinks = || sinks(&figures, epoch);
    scrape.add(
        "sink_lag_epochs",
        "Committed epochs that the sink does not have yet",
        &["sink"],
        sinks().map(|(name, lag, _)| (name, lag as f64)),
    );
    scrape.add(
        "sink_up",
        "0 while the sink cannot be written",
        &["sink"],
        sinks().map(|(name, _, is_up)| (name, f64::from(is_up))),
    );

    let names = || shared.blueprint.views.iter().map(|plan| &plan.name);
    let views = || names().zip(snapshot.iter().flat_map(|snapshot| &snapshot.views));
    scrape.add(
        "nodes",
        "Nodes in the view's graph",
        &["view"],
        views().map(|(name, view)| (name, view.report.nodes as f64)),
    );
    scrape.add(
        "edges",
        "Edges in the view's graph, hidden ones included",
        &["view"],
        views().map(|(name, view)| (name, view.report.edges as f64)),
    );
    scrape.add(
        "rows",
        "Rows of the view",
        &["view"],
        views().map(|(name, view)| (name, view.rows.len() as f64)),
    );
    TextEncoder::new()
        .encode_to_string(&scrape.0.gather())
        .expect(VALID)
}

/// Each sink's name, how many epochs it is behind the `committed` one, and whether it is up.
pub fn sinks(figures: &Figures, committed: Option<u64>) -> impl Iterator<Item = (&str, u64, bool)> {
    figures.sinks.iter().map(move |(name, sink)| {
        let lag = committed.map_or(0, |epoch| (epoch + 1).saturating_sub(sink.next_epoch));
        (
            name.strip_prefix("sink ").unwrap_or(name),
            lag,
            sink.outage.is_none(),
        )
    })
}

/// Known only on Linux.
pub fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.strip_suffix("kB")?.trim().parse::<u64>().ok()? << 10)
}
