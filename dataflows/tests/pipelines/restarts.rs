//! A restart with the same pipeline.

use std::fs;

use crate::model::{HEADER, Model, partition, spelt};
use crate::site::*;

const VIEWS: [(&str, &str); 7] = [
    ("rank", "algorithm = 'pagerank'"),
    ("near", "algorithm = 'ppr'\nsource = [1, 2, 3]\ntop = 5"),
    ("risk", "algorithm = 'labels'\nseeds = 'seeds'"),
    ("tree", "algorithm = 'affinity'\nlevels = 3"),
    ("groups", "algorithm = 'modularity'"),
    ("tight", "algorithm = 'coconductance'"),
    ("heavy", "algorithm = 'components'\nmin_weight = 3"),
];
const SEEDS: &str = "[sources.seeds]\ntype = 'file'\npath = 'seeds.csv'\nfollow = true\n";

/// Has a checkpoint hold everything, and the log before it deleted.
pub fn checkpoint(site: &Site) {
    let pipeline = site.read("pipeline.toml");
    site.write(
        "pipeline.toml",
        &format!("checkpoint_interval = '0s'\n{pipeline}"),
    );
    let before = site.segments();
    site.once("");
    assert!(
        site.segments()
            .iter()
            .all(|segment| !before.contains(segment))
    );
    site.write("pipeline.toml", &pipeline);
}

#[test]
fn without_new_input_nothing_is_published_on_any_number_of_processes() {
    let views: String = VIEWS.iter().map(|(name, keys)| view(name, keys)).collect();
    let mut model = Model::new(1, 300);
    let site = Site::new(
        &format!("[epochs]\nmax_records = 150\n{SEEDS}{RINGS}{views}"),
        &(HEADER.to_owned() + &model.csv(900)),
    );
    site.write(
        "seeds.csv",
        &(0..20).fold("node,label\n".into(), |text: String, node| {
            text + &format!("{node},{}\n", node % 2)
        }),
    );
    site.once("");
    let names = || VIEWS.iter().map(|view| view.0).chain(["rings"]);
    let files = || {
        Vec::from_iter(
            names()
                .flat_map(|name| [format!("{name}.csv"), format!(".{name}.csv.progress")])
                .map(|name| site.read(&name)),
        )
    };
    for round in 0..2 {
        let before = files();
        for options in ["--workers 1", "--processes 3"] {
            site.once(options);
            assert_eq!(files(), before);
        }
        checkpoint(&site);
        site.once("--workers 3");
        assert_eq!(files(), before);

        site.append("edges.csv", &model.csv(100));
        site.once(["--processes 2", "--workers 2"][round]);
        names().for_each(|name| assert!(!site.table(name).is_empty()));
        assert_eq!(partition(&site.table("rings")), model.components(0));
        assert_eq!(partition(&site.table("heavy")), model.components(3));
        model.assert_pagerank(&site.table("rank"));
    }
}

#[test]
fn sticky_ids_outlive_a_restart() {
    let site = Site::new(RINGS, "src,dst\na,b\nb,c\nx,y\n");
    site.once("");
    let before = site.table("rings");
    site.append("edges.csv", "c,x\n");
    site.once("--processes 2");
    let after = site.table("rings");
    assert_eq!(spelt(&after), "a b c x y");
    assert_eq!(after.intersection(&before).count(), 3);
}

#[test]
fn keys_and_exact_weights_survive_a_checkpoint() {
    let keyed = "[sources.keyed]\ntype = 'file'\npath = 'keyed.csv'\nkey = 'key'\nfollow = true\n";
    let site = Site::new(
        &format!("{keyed}{RINGS}min_weight = 0.0000001"),
        "src,dst,weight\na,b,1e12\na,b,1e-7\nc,d,1e12\n",
    );
    site.write(
        "keyed.csv",
        "key,src,dst,op\n1,p,q,set\n2,p,q,set\n3,x,a-long-name-for-y,set\n",
    );
    site.once("");
    checkpoint(&site);
    site.append("edges.csv", "a,b,-1e12\nc,d,-1e12\n");
    site.append("keyed.csv", "1,,,delete\n3,x,z,set\n");
    site.once("--workers 3");
    assert_eq!(spelt(&site.table("rings")), "a b | c | d | p q | x z");
}

#[test]
fn seeds_follow_their_file_across_checkpoints() {
    let site = Site::new(
        &format!("{SEEDS}{RINGS}{}", view("risk", VIEWS[2].1)),
        "src,dst\na,b\nx,y\n",
    );
    let labels =
        || Vec::from_iter(site.table("risk").iter().map(|row| row[..2].join("="))).join(" ");
    site.write("seeds.csv", "node,label\na,bad\n");
    site.once("");
    checkpoint(&site);
    let process = site.start("");
    site.append("seeds.csv", "x,good\n");
    eventually("the new seed", || labels() == "a=bad b=bad x=good y=good");
    process.stop();
    site.write("seeds.csv", "node,label\ny,worse\n");
    site.once("");
    assert_eq!(labels(), "x=worse y=worse");
}

#[test]
fn a_checkpoint_leaves_no_trace_of_what_was_deleted() {
    let site = Site::new(
        RINGS,
        "src,dst,op\nalice@example.com,zoe,insert\nyan,zoe,insert\n",
    );
    let holds = |text: &str| {
        let files = fs::read_dir(site.path("state"))
            .unwrap()
            .map(|entry| fs::read(entry.unwrap().path()).unwrap());
        files
            .into_iter()
            .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    };
    site.once("");
    site.append("edges.csv", "alice@example.com,zoe,delete\n");
    site.once("");
    assert!(holds("alice"));
    checkpoint(&site);
    assert!(holds("zoe") && !holds("alice"));
}

#[test]
fn a_half_written_line_waits_and_a_bad_one_is_kept_once() {
    let site = Site::new(RINGS, "src,dst\na,b\nlonely\nc,d");
    assert_mentions(&site.once(""), &["rejected a record", "line 3"]);
    assert_eq!(spelt(&site.table("rings")), "a b");
    site.append("edges.csv", "an\n");
    site.once("");
    assert_eq!(spelt(&site.table("rings")), "a b | c dan");
    let letters = site.read("state/rejected.jsonl");
    assert_eq!(letters.lines().count(), 1);
    assert_mentions(&letters, &[r#""source":"edges""#, r#""record":"lonely""#]);
}

#[test]
fn a_reloaded_file_replaces_its_edges() {
    let site = Site::new(
        &RINGS.replace("follow = true", "on_replace = 'reload'"),
        "src,dst\na,b\nb,c\n",
    );
    site.once("");
    site.write("edges.csv", "src,dst\nb,c\nx,y\ny,z\n");
    for _ in 0..2 {
        site.once("");
        assert_eq!(spelt(&site.table("rings")), "b c | x y z");
    }
}

#[test]
fn a_bad_record_before_any_good_one_is_kept_once_too() {
    let site = Site::new(RINGS, "src,dst\nlonely\n");
    for more in ["", "alone\n", "a,b\n"] {
        site.append("edges.csv", more);
        site.once("");
    }
    assert_eq!(site.read("state/rejected.jsonl").lines().count(), 2);
    assert_eq!(spelt(&site.table("rings")), "a b");
}
