//! Times node look-ups over HTTP while a durable pipeline takes changes.
//!
//! `lookups GRAPHTIDE EDGES.csv UPDATES.csv ALGORITHM...`, with files from `graphtide generate`.
//! Requests keep to a schedule and are timed from when they were due, so a stall counts in full.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

const SECONDS: u32 = 15;
const LOOKUPS_A_SECOND: u32 = 5000;
const CHANGES_A_SECOND: u32 = 5000;
const CHANGES_IN_WRITE: u32 = 50;
const CONNECTIONS: u32 = 8;
const REPEATS: usize = 200;

struct Client(BufReader<TcpStream>);

impl Client {
    fn new(address: &str) -> io::Result<Self> {
        let socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        Ok(Self(BufReader::new(socket)))
    }

    /// The body, which must hold `expected`.
    fn get(&mut self, path: &str, expected: &str) -> io::Result<String> {
        let request = format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n");
        self.0.get_mut().write_all(request.as_bytes())?;
        let (mut line, mut length) = (String::new(), 0);
        while self.0.read_line(&mut line)? > 2 {
            if let Some(value) = line.strip_prefix("content-length: ") {
                length = value.trim().parse().map_err(io::Error::other)?;
            }
            line.clear();
        }
        let mut body = String::new();
        self.0.by_ref().take(length).read_to_string(&mut body)?;
        if body.contains(expected) {
            Ok(body)
        } else {
            Err(io::Error::other(format!("{path}: {body}")))
        }
    }

    fn metric(&mut self, name: &str) -> io::Result<f64> {
        let metrics = self.get("/metrics", "graphtide_")?;
        let line = metrics
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        Ok(line.and_then(|value| value.parse().ok()).unwrap_or(0.0))
    }
}

fn wait_until(due: Instant) {
    thread::sleep(due.saturating_duration_since(Instant::now()));
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    let at = |thousandths: usize| times[(times.len() - 1) * thousandths / 1000];
    println!(
        "{what}: {} requests, median {:.2?}, 99% {:.2?}, 99.9% {:.2?}, longest {:.2?}",
        times.len(),
        at(500),
        at(990),
        at(999),
        at(1000)
    );
}

fn pipeline(edges: &Path, algorithms: &[String]) -> String {
    let views = algorithms
        .iter()
        .map(|name| format!("[views.{name}]\nalgorithm = '{name}'\n"));
    format!(
        "[http]\nlisten = '127.0.0.1:0'\n[graph]\nedges = ['edges', 'updates']\n\
         [sources.edges]\ntype = 'file'\npath = {edges:?}\n\
         [sources.updates]\ntype = 'file'\npath = 'updates.csv'\nfollow = true\n{}",
        views.collect::<String>()
    )
}

fn measure(
    address: &str,
    edges: &str,
    mut feed: impl FnMut() -> io::Result<()> + Send,
    algorithms: &[String],
) -> io::Result<()> {
    // In a generated file the sources of the edges are in random order.
    let nodes = edges
        .lines()
        .skip(1)
        .filter_map(|line| line.split(',').next());
    let nodes: Vec<_> = nodes.take((SECONDS * LOOKUPS_A_SECOND) as usize).collect();
    let (mut client, edge_count) = (Client::new(address)?, edges.lines().count() - 1);
    while client.metric(&format!("graphtide_edges{{view=\"{}\"}}", algorithms[0]))?
        < edge_count as f64
    {
        thread::sleep(Duration::from_millis(100));
    }

    let (start, second) = (
        Instant::now() + Duration::from_secs(1),
        Duration::from_secs(1),
    );
    let look_up = |connection: u32| -> io::Result<Vec<Duration>> {
        let mut client = Client::new(address)?;
        let numbers = (connection..SECONDS * LOOKUPS_A_SECOND).step_by(CONNECTIONS as usize);
        let timed = numbers.map(|number| {
            let (view, node) = (
                &algorithms[number as usize % algorithms.len()],
                nodes[number as usize % nodes.len()],
            );
            let due = start + second * number / LOOKUPS_A_SECOND;
            wait_until(due);
            let body = client.get(&format!("/views/{view}/nodes/{node}"), "\"rows\":[")?;
            Ok((
                due.elapsed(),
                body.contains(&format!("\"node\":\"{node}\"")),
            ))
        });
        let timed = timed.collect::<io::Result<Vec<_>>>()?;
        // A few nodes lose their last edge.
        assert!(
            timed.iter().filter(|(_, found)| !found).count() < timed.len() / 100,
            "the nodes are found"
        );
        Ok(timed.into_iter().map(|(time, _)| time).collect())
    };
    let times = thread::scope(|scope| {
        let clients: Vec<_> = (0..CONNECTIONS)
            .map(|connection| scope.spawn(move || look_up(connection)))
            .collect();
        for written in (0..SECONDS * CHANGES_A_SECOND).step_by(CHANGES_IN_WRITE as usize) {
            wait_until(start + second * written / CHANGES_A_SECOND);
            feed()?;
        }
        clients
            .into_iter()
            .map(|client| client.join().expect("no client panics"))
            .collect::<io::Result<Vec<_>>>()
    })?;
    println!(
        "in {:.2?}: {} changes read, {} epochs, {:.0} MB resident",
        start.elapsed(),
        client.metric("graphtide_source_records_total{source=\"updates\"}")?,
        client.metric("graphtide_epoch")?,
        client.metric("graphtide_resident_memory_bytes")? / 1e6
    );
    report("look-ups", times.concat());

    let mut repeat = |what: &str, expected: &str, path: &dyn Fn(usize) -> String| {
        let timed = (0..REPEATS).map(|number| {
            // The workers rest between searches.
            thread::sleep(Duration::from_millis(5));
            let started = Instant::now();
            client
                .get(&path(number), expected)
                .map(|_| started.elapsed())
        });
        timed
            .collect::<io::Result<_>>()
            .map(|times| report(what, times))
    };
    if algorithms.iter().any(|name| name == "components") {
        repeat("largest clusters", "\"size\"", &|_| {
            "/views/components/clusters".into()
        })?;
    }
    repeat("neighbours", "\"edges\"", &|number| {
        format!("/nodes/{}/neighbors", nodes[number])
    })?;
    repeat("paths", "\"connected\":true", &|number| {
        format!("/path?from={}&to={}", nodes[number], nodes[number + 1])
    })
}

fn main() -> io::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [program, edges, updates, _, ..] = arguments.as_slice() else {
        return Err(io::Error::other(
            "usage: lookups GRAPHTIDE EDGES.csv UPDATES.csv ALGORITHM...",
        ));
    };
    let (algorithms, edge_text, updates) = (
        &arguments[3..],
        fs::read_to_string(edges)?,
        fs::read_to_string(updates)?,
    );
    assert!(
        updates.lines().count() > (SECONDS * CHANGES_A_SECOND) as usize,
        "there are enough changes"
    );
    let folder = std::env::temp_dir().join(format!("graphtide-lookups-{}", std::process::id()));
    fs::create_dir(&folder)?;
    fs::write(
        folder.join("pipeline.toml"),
        pipeline(&fs::canonicalize(edges)?, algorithms),
    )?;
    let (mut followed, mut lines) = (
        File::create(folder.join("updates.csv"))?,
        updates.split_inclusive('\n'),
    );
    let mut append =
        move |count| followed.write_all(lines.by_ref().take(count).collect::<String>().as_bytes());
    append(1)?;

    let mut server = Command::new(program)
        .arg("run")
        .arg(folder.join("pipeline.toml"))
        .stderr(Stdio::piped())
        .spawn()?;
    let mut log = BufReader::new(server.stderr.take().expect("it is piped"))
        .lines()
        .map_while(Result::ok);
    let address = log
        .by_ref()
        .inspect(|line| eprintln!("{line}"))
        .find_map(|line| Some(line.split_once("http://")?.1.replace('/', "")));
    let outcome = measure(
        &address.unwrap_or_default(),
        &edge_text,
        || append(CHANGES_IN_WRITE as usize),
        algorithms,
    );
    server.kill()?;
    server.wait()?;
    fs::remove_dir_all(folder)?;
    outcome
}
