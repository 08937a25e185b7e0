//! Measures a running pipeline, on Linux.
//!
//! `cargo bench --bench pipeline -- NAME [NUMBER]`, after `eval "$(scripts/services env)"`:
//!
//! - `rate N`: N changes a second from Kafka through `components` to Kafka, and their latency
//! - `backlog N`: the same for N changes that wait in the topic, and restarts
//! - `idle`: the CPU of that pipeline without input
//! - `restart N`: the first load of a file of N edges, and restarts
//! - `window N`: memory and disk over ten turnovers of a window of N edges

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

const NODES: u32 = 200_000;
const EDGES: usize = 400_000;
const PARTITIONS: u32 = 4;
const SECONDS: usize = 20;
const PROBES_A_SECOND: usize = 200;
const WAIT: Duration = Duration::from_secs(120);
const VIEW: &str = "[views.rings]\nalgorithm = 'components'\n";

fn main() {
    let words: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    let number = |default| {
        words
            .get(1)
            .map_or(default, |word| word.parse().expect("a number"))
    };
    match words.first().map(String::as_str) {
        Some("rate") => rate(number(5000)),
        Some("backlog") => backlog(number(3_000_000)),
        Some("idle") => idle(),
        Some("restart") => restart(number(3_000_000)),
        Some("window") => window(number(300_000)),
        _ => eprintln!("name a measurement: rate, backlog, idle, restart or window"),
    }
}

/// A folder with a pipeline, and its process.
struct Site {
    folder: tempfile::TempDir,
    process: Option<Child>,
}

impl Site {
    fn new(pipeline: &str) -> Self {
        let site = Self {
            folder: tempfile::tempdir().unwrap(),
            process: None,
        };
        fs::write(site.path("pipeline.toml"), pipeline).unwrap();
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn start(&mut self, options: &str) -> &mut Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_graphtide"));
        command
            .args(["run", "pipeline.toml", "--stats", "stats.jsonl"])
            .args(options.split_whitespace());
        self.process
            .insert(command.current_dir(&self.folder).spawn().unwrap())
    }

    fn seconds_to_catch_up(&mut self, options: &str) -> f64 {
        let started = Instant::now();
        assert!(
            self.start(&format!("--once {options}"))
                .wait()
                .unwrap()
                .success()
        );
        started.elapsed().as_secs_f64()
    }

    /// The sum of a field of `--stats`.
    fn total(&self, field: &str) -> usize {
        let stats = fs::read_to_string(self.path("stats.jsonl")).unwrap_or_default();
        let epochs = stats
            .lines()
            .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        epochs
            .map(|epoch| epoch[field].as_u64().unwrap() as usize)
            .sum()
    }

    fn wait_for_records(&self, records: usize) {
        let started = Instant::now();
        while self.total("records") < records {
            assert!(started.elapsed() < WAIT, "the pipeline is stuck");
            sleep(Duration::from_millis(20));
        }
    }

    /// A number from a file about the process in `/proc`.
    fn figure(&self, file: &str, word: usize) -> f64 {
        let text = fs::read_to_string(format!(
            "/proc/{}/{file}",
            self.process.as_ref().unwrap().id()
        ))
        .unwrap();
        text.split(' ').nth(word).unwrap().parse().unwrap()
    }

    fn cpu_seconds(&self) -> f64 {
        (self.figure("stat", 13) + self.figure("stat", 14)) / 100.0
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.process
            .iter_mut()
            .for_each(|process| _ = (process.kill(), process.wait()));
    }
}

/// Two topics, and a stream that adds random edges and, once there are enough, deletes the oldest.
struct Topics {
    client: ClientConfig,
    names: [String; 2],
    producer: BaseProducer,
    random: fastrand::Rng,
    live: VecDeque<(u32, u32)>,
}

impl Topics {
    fn create() -> (Self, Site) {
        let brokers = std::env::var("GRAPHTIDE_TEST_KAFKA")
            .expect("the variables of `scripts/services env` are set");
        let mut client = ClientConfig::new();
        client.set("bootstrap.servers", &brokers);
        let names = ["in", "out"].map(|end| format!("bench-{end}-{:x}", fastrand::u64(..)));
        let new = names
            .each_ref()
            .map(|name| NewTopic::new(name, PARTITIONS as i32, TopicReplication::Fixed(1)));
        let admin: AdminClient<DefaultClientContext> = client.create().unwrap();
        pollster::block_on(admin.create_topics(&new, &AdminOptions::new())).unwrap();
        sleep(Duration::from_millis(500));
        let [source, sink] = names
            .each_ref()
            .map(|name| format!("type = 'kafka'\nbrokers = '{brokers}'\ntopic = '{name}'"));
        let site = Site::new(&format!(
            "[sources.edges]\n{source}\n[sinks.rings]\n{sink}\n{VIEW}"
        ));
        let producer = client
            .clone()
            .set("enable.idempotence", "true")
            .create()
            .unwrap();
        (
            Self {
                client,
                names,
                producer,
                random: fastrand::Rng::with_seed(1),
                live: VecDeque::new(),
            },
            site,
        )
    }

    fn send(&self, partition: u32, json: &str) {
        let record = || {
            BaseRecord::<(), _>::to(&self.names[0])
                .partition((partition % PARTITIONS) as i32)
                .payload(json)
        };
        while self.producer.send(record()).is_err() {
            self.producer.poll(Duration::from_millis(1));
        }
        self.producer.poll(Duration::ZERO);
    }

    fn send_changes(&mut self, count: usize) {
        for _ in 0..count {
            let (op, (src, dst)) = if self.live.len() > EDGES {
                ("delete", self.live.pop_front().unwrap())
            } else {
                let edge = (self.random.u32(..NODES), self.random.u32(..NODES));
                self.live.push_back(edge);
                ("insert", edge)
            };
            self.send(
                src,
                &format!(r#"{{"src":"u{src}","dst":"u{dst}","weight":1.5,"op":"{op}"}}"#),
            );
        }
    }

    /// Starts the pipeline on the initial graph, and returns a consumer that has read the result.
    fn warm_up(&mut self, site: &mut Site) -> BaseConsumer {
        self.send_changes(EDGES);
        self.producer.flush(WAIT).unwrap();
        site.start("");
        site.wait_for_records(EDGES);
        let mut client = self.client.clone();
        client
            .set("group.id", &self.names[1])
            .set("enable.auto.commit", "false")
            .set("isolation.level", "read_committed")
            .set("fetch.queue.backoff.ms", "1");
        let consumer: BaseConsumer = client.create().unwrap();
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(&self.names[1], 0, PARTITIONS as i32 - 1);
        partitions.set_all_offsets(Offset::Beginning).unwrap();
        consumer.assign(&partitions).unwrap();
        consumer.poll(WAIT).unwrap().unwrap();
        while consumer.poll(Duration::from_millis(700)).is_some() {}
        consumer
    }
}

impl Drop for Topics {
    fn drop(&mut self) {
        let admin: AdminClient<DefaultClientContext> = self.client.create().unwrap();
        let progress = format!("{}-progress", self.names[1]);
        _ = pollster::block_on(admin.delete_topics(
            &[&self.names[0], &self.names[1], &progress],
            &AdminOptions::new(),
        ));
    }
}

/// A probe is a loop on a new node. Its latency runs from when it was due to be sent until a
/// consumer at `read_committed` has its row.
fn rate(per_second: usize) {
    let (mut topics, mut site) = Topics::create();
    let consumer = topics.warm_up(&mut site);
    let (probes, started, cpu) = (
        SECONDS * PROBES_A_SECOND,
        Instant::now(),
        site.cpu_seconds(),
    );
    let due = move |probe: usize| {
        started + Duration::from_secs(1) * probe as u32 / PROBES_A_SECOND as u32
    };
    let watcher = std::thread::spawn(move || {
        let mut latencies = Vec::new();
        while latencies.len() < probes {
            assert!(started.elapsed() < WAIT, "some probes have no row");
            let Some(row) = consumer.poll(WAIT).transpose().unwrap() else {
                continue;
            };
            if let Some(probe) = row.key().and_then(|key| key.strip_prefix(b"probe")) {
                latencies.push(due(str::from_utf8(probe).unwrap().parse().unwrap()).elapsed());
            }
        }
        latencies
    });
    for probe in 0..probes {
        sleep(due(probe).saturating_duration_since(Instant::now()));
        topics.send_changes(per_second / PROBES_A_SECOND - 1);
        topics.send(
            probe as u32,
            &format!(r#"{{"src":"probe{probe}","dst":"probe{probe}"}}"#),
        );
    }
    let mut latencies = watcher.join().unwrap();
    let (seconds, last) = (started.elapsed().as_secs_f64(), latencies[probes - 1]);
    latencies.sort_unstable();
    let [median, p99, worst] =
        [probes / 2, probes * 99 / 100, probes - 1].map(|rank| latencies[rank]);
    println!(
        "{} changes in {seconds:.2} s, on {:.2} cores; latency: median {median:.0?}, 99% {p99:.0?}, worst {worst:.0?}, last {last:.0?}",
        site.total("records") - EDGES,
        (site.cpu_seconds() - cpu) / seconds
    );
    drop(site);
}

fn backlog(changes: usize) {
    let (mut topics, mut site) = Topics::create();
    topics.send_changes(changes);
    topics.producer.flush(WAIT).unwrap();
    let seconds = site.seconds_to_catch_up("");
    assert_eq!(site.total("records"), changes);
    println!(
        "{changes} changes in {seconds:.2} s: {:.0} a second",
        changes as f64 / seconds
    );
    for options in ["", "--processes 3"] {
        println!(
            "restart {options:?}: {:.2} s",
            site.seconds_to_catch_up(options)
        );
        assert_eq!(site.total("rows_changed"), 0);
    }
}

fn idle() {
    let (mut topics, mut site) = Topics::create();
    drop(topics.warm_up(&mut site));
    let cpu = site.cpu_seconds();
    sleep(Duration::from_secs(SECONDS as u64));
    println!(
        "idle: {:.2}% of a core",
        100.0 * (site.cpu_seconds() - cpu) / SECONDS as f64
    );
    drop(site);
}

const FILE_SOURCE: &str = "[sources.edges]\ntype = 'file'\npath = 'edges.csv'\nfollow = true\n";

fn restart(edges: usize) {
    let mut site = Site::new(&format!(
        "{FILE_SOURCE}[sinks.rings]\ntype = 'changes'\npath = 'rings.csv'\n{VIEW}"
    ));
    let (mut file, mut random) = (
        BufWriter::new(File::create(site.path("edges.csv")).unwrap()),
        fastrand::Rng::with_seed(1),
    );
    (0..edges).for_each(|_| {
        writeln!(
            file,
            "{},{}",
            random.usize(..edges / 6),
            random.usize(..edges / 6)
        )
        .unwrap()
    });
    file.into_inner().unwrap().sync_all().unwrap();
    let runs = [
        (true, ""),
        (false, ""),
        (false, "--processes 3"),
        (true, "--processes 3"),
    ];
    let mut times = runs.map(|_| Vec::new());
    for _ in 0..7 {
        for ((is_first, options), times) in runs.iter().zip(&mut times) {
            if *is_first {
                _ = fs::remove_dir_all(site.path("state"));
                _ = fs::remove_file(site.path("rings.csv"));
            }
            times.push(site.seconds_to_catch_up(options));
            assert_eq!(site.total("rows_changed") > 0, *is_first);
        }
    }
    for ((is_first, options), mut times) in runs.into_iter().zip(times) {
        times.sort_by(f64::total_cmp);
        let name = if is_first { "first load" } else { "restart" };
        println!(
            "{name} {options:?}: best {:.2} s, median {:.2} s",
            times[0],
            times[times.len() / 2]
        );
    }
}

fn window(edges: usize) {
    const STEPS: usize = 10;
    let mut site = Site::new(&format!("{FILE_SOURCE}{VIEW}window = {edges}"));
    let mut file = File::create(site.path("edges.csv")).unwrap();
    file.write_all(b"src,dst,time\n").unwrap();
    site.start("");
    // The first pass fills the window.
    for turnover in 0..=10 {
        let (mut memory, mut disk) = (0.0_f64, 0);
        for step in turnover * STEPS..(turnover + 1) * STEPS {
            let range = step * edges / STEPS..(step + 1) * edges / STEPS;
            let lines: String = range
                .clone()
                .map(|at| {
                    format!(
                        "account-{at:09},device-{:09},{}\n",
                        at / 3,
                        1_000_000_000 + at
                    )
                })
                .collect();
            file.write_all(lines.as_bytes()).unwrap();
            site.wait_for_records(range.end);
            let files = fs::read_dir(site.path("state"))
                .unwrap()
                .filter_map(|entry| entry.ok()?.metadata().ok());
            (memory, disk) = (
                memory.max(site.figure("statm", 1) * 4096.0),
                disk.max(files.map(|file| file.len()).sum()),
            );
        }
        println!(
            "turnover {turnover}: memory {:.0} MB, disk {:.0} MB",
            memory / 1e6,
            disk as f64 / 1e6
        );
    }
}
