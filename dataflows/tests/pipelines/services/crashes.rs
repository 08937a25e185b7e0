//! Kills, with the broker and the database each restarted once.
//!
//! `GRAPHTIDE_FULL_SIZE=1` makes it a million changes and 50 kills, and `GRAPHTIDE_SEED` varies it.

use std::process::Command;

use super::{Topic, output, postgres_rows, script, variable};
use crate::crashes::{assert_sinks, kill_repeatedly, pipeline};
use crate::model::{Change, Model};
use crate::site::Site;

const PARTITIONS: i32 = 6;

/// A broker and a database of this test's own, so that restarting them disturbs no other.
struct Services {
    port: u16,
    folder: String,
}

impl Services {
    fn start() -> Self {
        let shared = variable("SERVICES_DIR");
        let services = Self {
            port: variable("SERVICES_PORT").parse::<u16>().unwrap() + 10,
            folder: format!("{shared}-crashes"),
        };
        output(&mut services.script("clean"));
        std::fs::create_dir_all(&services.folder).unwrap();
        std::fs::copy(
            format!("{shared}/classpath"),
            format!("{}/classpath", services.folder),
        )
        .unwrap();
        output(&mut services.script("start"));
        services
    }

    fn script(&self, arguments: &str) -> Command {
        let mut command = script(arguments);
        command
            .env("GRAPHTIDE_SERVICES_PORT", self.port.to_string())
            .env("GRAPHTIDE_SERVICES_DIR", &self.folder);
        command
    }

    fn variable(&self, name: &str) -> String {
        let (lines, start) = (
            output(&mut self.script("env")),
            format!("export GRAPHTIDE_TEST_{name}="),
        );
        lines
            .lines()
            .find_map(|line| line.strip_prefix(&start))
            .unwrap()
            .into()
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        _ = self.script("clean").output();
    }
}

#[test]
#[ignore = "needs Kafka and PostgreSQL"]
fn every_sink_ends_equal_to_the_oracle() {
    let (changes, kills) = if std::env::var_os("GRAPHTIDE_FULL_SIZE").is_some() {
        (1_000_000, 50)
    } else {
        (30_000, 12)
    };
    let seed = std::env::var("GRAPHTIDE_SEED").map_or(1, |text| text.parse().unwrap());
    let services = Services::start();
    let (brokers, url) = (services.variable("KAFKA"), services.variable("POSTGRES"));
    let (input, rings) = (
        Topic::create(&brokers, PARTITIONS),
        Topic::at(&brokers, "rings"),
    );
    let sinks = format!(
        "[sinks.topic]\nview = 'rings'\npartitions = 3\n{}[sinks.postgres]\ntype = 'postgres'\nview = 'heavy'\nurl = '{url}'\ntable = 'heavy'\n",
        rings.keys()
    );
    let site = Site::new(&(pipeline(&input.keys()) + &sinks), "");

    let mut model = Model::new(seed, changes as u32 / 5);
    let (mut sent, mut bad_records) = (0, 0);
    let mut send = |until: usize, most: usize| {
        // Past its quota it trickles, since a fail point is reached only while there is work.
        let count = until.saturating_sub(sent).clamp(5, most);
        for _ in 0..count {
            let Change {
                src,
                dst,
                weight,
                op,
            } = model.change();
            let json = format!(r#"{{"src":{src},"dst":{dst},"weight":{weight},"op":"{op}"}}"#);
            input.send(src as i32 % PARTITIONS, None, Some(&json));
        }
        if (sent + count) / 5000 > sent / 5000 && sent > 1000 {
            input.send(bad_records as i32 % PARTITIONS, None, Some("{\"src\":1}"));
            bad_records += 1;
        }
        sent += count;
    };
    let mut restarts = vec![
        (2 * kills / 3, "restart-postgres"),
        (kills / 3, "restart-kafka"),
    ];
    let mut restarting = Vec::new();
    kill_repeatedly(&site, seed, kills, |killed| {
        send(changes * (killed + 1) / kills, changes / kills / 30);
        if let Some((_, restart)) = restarts.pop_if(|restart| killed >= restart.0) {
            restarting.push(services.script(restart).spawn().unwrap());
        }
    });
    assert!(restarts.is_empty());
    restarting
        .iter_mut()
        .for_each(|restart| assert!(restart.wait().unwrap().success()));
    send(changes, changes);
    input.flush();

    site.once("--processes 3");
    assert_sinks(&site, &model, bad_records);
    assert!(rings.rows(3) == site.table("rings"));
    assert!(postgres_rows(&url, "heavy") == site.table("heavy"));
    println!(
        "{sent} changes, {kills} kills, {} lines of changelog",
        site.read("rings.csv").lines().count()
    );
}
