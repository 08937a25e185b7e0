//! Three processes are killed at random and at each fail point while changes pour in.

use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use crate::model::{HEADER, Model, partition};
use crate::site::*;

const FAIL_POINTS: [&str; 7] = [
    "log-before-write:2",
    "sink-after-commit:9",
    "checkpoint-before-rename",
    "log-after-sync:2",
    "sink-before-commit:4",
    "checkpoint-after-rename",
    "log-before-sync:3",
];

/// The views, and every kind of sink that needs no service. Its source is `edges`.
pub fn pipeline(source: &str) -> String {
    let views = [
        ("rings", "algorithm = 'components'"),
        ("heavy", "algorithm = 'components'\nmin_weight = 4"),
        ("rank", "algorithm = 'pagerank'"),
    ];
    let sinks = "[sinks.db]\ntype = 'sqlite'\nview = 'heavy'\npath = 'heavy.db'\ntable = 'heavy'\n[sinks.now]\ntype = 'file'\nview = 'rings'\npath = 'now.csv'\n";
    format!(
        "checkpoint_interval = '2s'\n[sources.edges]\n{source}\n{sinks}{}",
        views.map(|(name, keys)| view(name, keys)).concat()
    )
}

/// Makes `kills` kills, and stops the cluster. `feed` is called all along with the number so far.
pub fn kill_repeatedly(site: &Site, seed: u64, kills: usize, mut feed: impl FnMut(usize)) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut points = FAIL_POINTS
        .iter()
        .cycle()
        .skip(seed as usize % FAIL_POINTS.len());
    site.hosts(3);
    let mut processes: Vec<_> = (0..3).map(|process| site.join(process, &[])).collect();
    let (mut killed, started) = (0, Instant::now());
    while killed < kills {
        // Some kills strike while the cluster is forming or restoring.
        let (runs, waits) = (
            processes[0].log().matches("running").count(),
            killed == 0 || random.u8(..4) > 0,
        );
        let mut rounds = random.usize(1..25);
        eventually("the moment to kill", || {
            feed(killed);
            std::thread::sleep(Duration::from_millis(20));
            processes
                .iter_mut()
                .for_each(|process| assert_eq!(process.ended(), None));
            let is_running =
                runs > 0 && killed == 0
                    || processes[0].log().lines().last().is_some_and(|line| {
                        !line.contains("generation") && !line.contains("waiting")
                    });
            rounds -= usize::from(is_running || !waits);
            rounds == 0
        });
        let arms = killed + 1 < kills && random.u8(..3) > 0;
        let victim = if arms { 0 } else { random.usize(..3) };
        drop(processes.remove(victim));
        killed += 1;
        if arms {
            let point = points.next().unwrap();
            let mut armed = site.join(0, &[("GRAPHTIDE_FAIL_AT", point)]);
            eventually(point, || {
                feed(killed);
                std::thread::sleep(Duration::from_millis(20));
                armed.ended().is_some()
            });
            assert_eq!(armed.ended().unwrap().signal(), Some(9));
            killed += 1;
        }
        println!("{killed} kills after {:.1?}", started.elapsed());
        processes.insert(victim, site.join(victim, &[]));
    }
}

/// Holds the sinks of [`pipeline`] to the model, once it has caught up.
pub fn assert_sinks(site: &Site, model: &Model, bad_records: usize) {
    let (rings, heavy) = (site.table("rings"), site.table("heavy"));
    assert!(partition(&rings) == model.components(0), "rings are wrong");
    assert!(partition(&heavy) == model.components(4), "heavy is wrong");
    model.assert_pagerank(&site.table("rank"));
    assert!(site.current("now.csv") == rings);
    assert!(site.sqlite("heavy.db", "SELECT * FROM heavy") == heavy);
    assert_eq!(
        site.read("state/rejected.jsonl").lines().count(),
        bad_records
    );
}

#[test]
fn nothing_from_a_followed_file_is_lost_or_doubled() {
    let seed = std::env::var("GRAPHTIDE_SEED").map_or(3, |text| text.parse().unwrap());
    let mut model = Model::new(seed, 3000);
    let site = Site::new(
        &pipeline("type = 'file'\npath = 'edges.csv'\nfollow = true").replace("'2s'", "'500ms'"),
        &(HEADER.to_owned() + &model.csv(500)),
    );
    let mut bad_records = 0;
    kill_repeatedly(&site, seed, 17, |_| {
        site.append("edges.csv", &(model.csv(20) + "lonely\n"));
        bad_records += 1;
    });
    site.once("");
    assert_sinks(&site, &model, bad_records);
}
