//! The API, the demo and the examples, through the real program.

mod access;
mod changes;
mod demo;
mod examples;
mod graph;
mod views;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::site::{Process, Site, eventually};

/// A followed file of `op,src,dst,weight`, served on any free port. Tests add views to it.
const SERVED: &str = "
[http]
listen = '127.0.0.1:0'

[epochs]
interval = '10ms'

[sources.edges]
type = 'file'
path = 'edges.csv'
follow = true

[views.rings]
algorithm = 'components'
cluster_ids = 'smallest'
";
const HEADER: &str = "op,src,dst,weight\n";

struct Server {
    process: Process,
    /// `HOST:PORT`
    address: String,
    agent: ureq::Agent,
}

impl Server {
    /// Waits until the process answers.
    fn of(mut process: Process) -> Self {
        process.wait_for("http://", 1);
        let address = process
            .log()
            .split("http://")
            .nth(1)
            .unwrap()
            .split('/')
            .next()
            .unwrap()
            .into();
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .into();
        let server = Self {
            process,
            address,
            agent,
        };
        eventually("the first epoch", || {
            server.request("/healthz", &[]).status() == 200
        });
        server
    }

    fn start(site: &Site, options: &str) -> Self {
        Self::of(site.start(options))
    }

    fn request(&self, path: &str, headers: &[(&str, &str)]) -> ureq::http::Response<ureq::Body> {
        let request = self.agent.get(format!("http://{}{path}", self.address));
        headers
            .iter()
            .fold(request, |request, (name, value)| {
                request.header(*name, *value)
            })
            .call()
            .unwrap()
    }

    #[track_caller]
    fn text(&self, path: &str, status: u16) -> String {
        let mut response = self.request(path, &[]);
        let text = response.body_mut().read_to_string().unwrap();
        assert_eq!(response.status(), status, "{path}: {text}");
        text
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(path, 200)).unwrap()
    }

    #[track_caller]
    fn refuses(&self, path: &str, status: u16, part: &str) {
        let error: Value = serde_json::from_str(&self.text(path, status)).unwrap();
        assert!(text(&error["error"]).contains(part), "{path}: {error}");
    }

    /// Appends records, and waits until they are all in the answers.
    fn apply(&self, site: &Site, records: &str) {
        let mark = format!("mark-{}", site.read("edges.csv").len());
        site.append("edges.csv", &format!("{records}insert,{mark},{mark},0\n"));
        eventually("the records", || {
            !list(&self.get(&format!("/views/rings/nodes/{mark}"))["rows"]).is_empty()
        });
    }

    /// The items under `field` of every page. A page's `next` is given back as `cursor`.
    fn pages(&self, path: &str, field: &str, cursor: &str) -> Vec<Value> {
        let (mut items, mut page) = (Vec::new(), self.get(path));
        loop {
            items.extend_from_slice(list(&page[field]));
            let Some(next) = page["next"].as_str() else {
                return items;
            };
            page = self.get(&format!("{path}&{cursor}={}", encoded(next)));
        }
    }
}

fn encoded(id: &str) -> String {
    id.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// One field of each object in a list.
fn each<'a>(objects: &'a Value, field: &str) -> Vec<&'a str> {
    list(objects)
        .iter()
        .map(|object| text(&object[field]))
        .collect()
}

/// Inserts and deletes among `nodes` nodes, which `edges` follows.
fn churn(random: &mut fastrand::Rng, nodes: u32, edges: &mut BTreeSet<(u32, u32)>) -> String {
    let change = |_| {
        let doomed = random
            .choice(edges.iter().copied())
            .filter(|_| random.u32(..2 * nodes) < edges.len() as u32);
        let (src, dst) = doomed.unwrap_or_else(|| (random.u32(..nodes), random.u32(..nodes)));
        let op = if edges.remove(&(src, dst)) {
            "delete"
        } else {
            "set"
        };
        edges.extend((op == "set").then_some((src, dst)));
        format!("{op},{src},{dst},{}\n", 1 + src + dst)
    };
    (0..nodes).map(change).collect()
}
