//! Each fault is named, and loses nothing.

use std::fs::{self, File};

use crate::model::spelt;
use crate::site::*;

#[test]
fn a_second_instance_is_turned_away() {
    let site = Site::new(RINGS, "src,dst\na,b\n");
    let first = site.start("");
    site.refuses(1, &["state folder", "another instance"]);
    site.append("edges.csv", "b,c\n");
    eventually("the first to go on", || {
        spelt(&site.table("rings")) == "a b c"
    });
    first.stop();
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_stops_the_run() {
    let site = Site::new(
        &format!("checkpoint_interval = '0s'\n{RINGS}"),
        "src,dst\na,b\n",
    );
    let process = site.start("");
    eventually("the first checkpoint", || {
        site.segments() == [site.path("state/segment-000000000001")]
    });
    std::os::unix::fs::symlink("/dev/full", site.path("state/checkpoint.partial")).unwrap();
    site.append("edges.csv", "b,c\n");
    assert_mentions(
        &process.ends_with(1),
        &["cannot write the state", "No space left"],
    );
    site.append("edges.csv", "c,d\n");
    site.once("");
    assert_eq!(spelt(&site.table("rings")), "a b c d");
}

#[test]
fn damaged_state_is_not_loaded() {
    let site = Site::new(RINGS, "src,dst\na,b\n");
    site.once("");
    let (segment, published) = (site.segments().remove(0), site.read("rings.csv"));
    let good = fs::read(&segment).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() - 60] ^= 1;
    site.append("edges.csv", "b,c\n");
    for (bytes, detail) in [
        (&flipped[..], "checksum"),
        (&good[..good.len() - 1], "cut to"),
    ] {
        fs::write(&segment, bytes).unwrap();
        site.refuses(1, &["state is damaged", "segment-", detail]);
        assert_eq!(fs::read(&segment).unwrap(), bytes);
    }
    fs::remove_file(&segment).unwrap();
    site.refuses(1, &["state is damaged", "missing"]);
    assert_eq!(site.read("rings.csv"), published);
}

#[test]
fn a_sink_ahead_of_a_restored_state_stays_refused() {
    let site = Site::new(RINGS, "src,dst\na,b\n");
    site.once("");
    let backup: Vec<_> = fs::read_dir(site.path("state"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .map(|path| (fs::read(&path).unwrap(), path))
        .collect();
    site.append("edges.csv", "b,c\n");
    site.once("");
    backup
        .iter()
        .for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
    // Each attempt adds epochs, so that the state soon has the sink's numbers again.
    for _ in 0..5 {
        site.refuses(1, &["sink rings", "ahead of the state"]);
    }
    fs::remove_file(site.path("rings.csv")).unwrap();
    site.once("");
    assert_eq!(spelt(&site.table("rings")), "a b c");
}

#[test]
fn a_wrong_format_consumes_nothing() {
    let lines: String = (0..1500).map(|node| format!("{node},hub\n")).collect();
    let site = Site::new(
        &RINGS.replace("follow", "format = 'json'\nfollow"),
        &format!("src,dst\n{lines}"),
    );
    site.refuses(2, &["source edges", "JSON"]);
    site.write("pipeline.toml", RINGS);
    site.once("");
    assert_eq!(site.table("rings").len(), 1501);
}

#[test]
fn a_sink_that_is_down_holds_the_log_and_then_the_sources() {
    let other = "[sinks.other]\ntype = 'changes'\npath = 'other.csv'\n";
    let site = Site::new(
        &format!("checkpoint_interval = '0s'\nmax_backlog = 0\n{RINGS}{other}"),
        "src,dst\na,b\n",
    );
    let lock = File::create(site.path("other.csv")).unwrap();
    lock.lock().unwrap();
    let mut process = site.start("");
    process.wait_for("sink other: trying again: cannot write 'other.csv'", 1);
    process.wait_for("reading is paused", 1);
    site.append("edges.csv", "b,c\n");
    std::thread::sleep(std::time::Duration::from_millis(600));
    assert_eq!(spelt(&site.table("rings")), "a b");
    assert_mentions(&process.stop(), &["sink other is behind"]);

    let mut process = site.start("");
    process.wait_for("trying again", 1);
    lock.unlock().unwrap();
    process.wait_for("sink other is back", 1);
    eventually("both sinks", || {
        ["rings", "other"]
            .iter()
            .all(|sink| spelt(&site.table(sink)) == "a b c")
    });
    process.stop();
}

#[test]
fn a_finite_run_needs_a_seed_in_the_graph() {
    let site = Site::new(
        &format!(
            "{RINGS}{}",
            view("near", "algorithm = 'ppr'\nsource = 'nobody'")
        ),
        "src,dst\na,b\n",
    );
    site.refuses(1, &["no source is in the graph", "\"nobody\""]);
}
