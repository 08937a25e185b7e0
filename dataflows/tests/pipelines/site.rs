//! A folder with a pipeline in it, and the processes that run there.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

const PATIENCE: Duration = Duration::from_secs(120);

/// A followed file, through `components`, to a changelog. Tests add to it.
pub const RINGS: &str = "
[sources.edges]
type = 'file'
path = 'edges.csv'
follow = true

[sinks.rings]
type = 'changes'
view = 'rings'
path = 'rings.csv'

[views.rings]
algorithm = 'components'
";

pub type Table = BTreeSet<Vec<String>>;

pub struct Site(tempfile::TempDir);

/// A view with a changelog of its name.
pub fn view(name: &str, keys: &str) -> String {
    format!(
        "\n[sinks.{name}]\ntype = 'changes'\nview = '{name}'\npath = '{name}.csv'\n[views.{name}]\n{keys}\n"
    )
}

pub fn cells(line: &str) -> Vec<String> {
    line.split(',').map(String::from).collect()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    parts
        .iter()
        .for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

impl Site {
    pub fn new(pipeline: &str, edges: &str) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        site.write("pipeline.toml", pipeline);
        site.write("edges.csv", edges);
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn append(&self, name: &str, text: &str) {
        File::options()
            .append(true)
            .open(self.path(name))
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn segments(&self) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.path("state"))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        paths
            .filter(|path| {
                path.file_name()
                    .unwrap()
                    .as_encoded_bytes()
                    .starts_with(b"segment-")
            })
            .collect()
    }

    /// Writes `hosts`, with free loopback ports, and returns them.
    pub fn hosts(&self, processes: usize) -> Vec<String> {
        // Below the range from which outgoing connections get theirs.
        let bind = || TcpListener::bind(("127.0.0.1", fastrand::u16(21_000..32_000))).ok();
        let listeners: Vec<_> = std::iter::repeat_with(bind)
            .flatten()
            .take(processes)
            .collect();
        let hosts: Vec<_> = listeners
            .iter()
            .map(|listener| listener.local_addr().unwrap().to_string())
            .collect();
        self.write("hosts", &hosts.join("\n"));
        hosts
    }

    pub fn spawn_with(&self, arguments: &str, variables: &[(&str, &str)]) -> Process {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_graphtide"));
        command
            .args(arguments.split_whitespace())
            .envs(variables.iter().copied())
            .current_dir(self.0.path());
        let output = log.reopen().unwrap();
        Process {
            child: command
                .stdout(output.try_clone().unwrap())
                .stderr(output)
                .spawn()
                .unwrap(),
            log,
        }
    }

    pub fn spawn(&self, arguments: &str) -> Process {
        self.spawn_with(arguments, &[])
    }

    /// Starts the pipeline, and waits until it runs.
    pub fn start(&self, options: &str) -> Process {
        let mut process = self.spawn(&format!("run pipeline.toml {options}"));
        process.wait_for("running", 1);
        process
    }

    /// Starts one process of the cluster in `hosts`.
    pub fn join(&self, process: usize, variables: &[(&str, &str)]) -> Process {
        self.spawn_with(
            &format!("run pipeline.toml --workers 1 --hosts hosts --process {process}"),
            variables,
        )
    }

    /// Runs the pipeline until it has caught up, and returns its log.
    #[track_caller]
    pub fn once(&self, options: &str) -> String {
        self.spawn(&format!("run pipeline.toml --once {options}"))
            .ends_with(0)
    }

    #[track_caller]
    pub fn refuses(&self, status: i32, parts: &[&str]) {
        assert_mentions(
            &self.spawn("run pipeline.toml --once").ends_with(status),
            parts,
        );
    }

    /// The table that a view's changelog adds up to. It must insert only absent keys, and retract
    /// only present rows.
    #[track_caller]
    pub fn table(&self, view: &str) -> Table {
        self.epochs(view, |_, _| {})
    }

    /// Like `table`, and visits it after each epoch that changed it.
    #[track_caller]
    pub fn epochs(&self, view: &str, mut visit: impl FnMut(u64, &Table)) -> Table {
        let text = self.read(&format!("{view}.csv"));
        let whole_lines = &text[..text.rfind('\n').unwrap_or(0)];
        let (mut table, mut keys, mut last) = (Table::new(), BTreeSet::new(), None);
        for line in whole_lines.lines().skip(1) {
            let mut row = cells(line);
            let (epoch, diff) = (row.remove(0).parse().unwrap(), row.remove(0));
            assert!(Some(epoch) >= last, "{view}: {line} is out of order");
            last.replace(epoch)
                .filter(|&last| last != epoch)
                .into_iter()
                .for_each(|last| visit(last, &table));
            let key = row[..row.len() - 1].to_vec();
            let is_sound = if diff == "1" {
                keys.insert(key) && table.insert(row)
            } else {
                keys.remove(&key) && table.remove(&row)
            };
            assert!(
                is_sound,
                "{view}: {line} does not follow from the lines before it"
            );
        }
        last.into_iter().for_each(|last| visit(last, &table));
        table
    }

    /// The rows of a current-table file.
    pub fn current(&self, name: &str) -> Table {
        self.read(name).lines().skip(1).map(cells).collect()
    }

    pub fn sqlite(&self, name: &str, query: &str) -> Table {
        let database = rusqlite::Connection::open(self.path(name)).unwrap();
        let mut query = database.prepare(query).unwrap();
        query
            .query_map([], |row| Ok(vec![row.get(0)?, row.get(1)?]))
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }
}

/// Killed when dropped.
pub struct Process {
    pub child: Child,
    log: tempfile::NamedTempFile,
}

impl Process {
    /// Its standard output and error.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    pub fn ended(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str, times: usize) {
        eventually(text, || {
            let (ended, log) = (self.ended(), self.log());
            let found = log.matches(text).count() >= times;
            assert!(
                found || ended.is_none(),
                "it ended without {text:?}:\n{log}"
            );
            found
        });
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for its end, and returns its log.
    #[track_caller]
    pub fn ends_with(mut self, status: i32) -> String {
        eventually("the process to end", || self.ended().is_some());
        assert_eq!(self.ended().unwrap().code(), Some(status), "{}", self.log());
        self.log()
    }

    #[track_caller]
    pub fn stop(self) -> String {
        self.signal(Signal::TERM);
        self.ends_with(0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- process {}\n{}", self.child.id(), self.log());
        }
    }
}
