//! Algorithm commands with `--follow`.

use crate::model::spelt;
use crate::site::*;

#[test]
fn outputs_stay_current_until_a_signal() {
    for processes in [1, 2] {
        let site = Site::new("", "src,dst\na,b\n");
        let outputs = "-o now.csv --changes rings.csv --stats stats.jsonl --dead-letters bad.jsonl";
        let process = site.spawn(&format!(
            "components edges.csv --follow {outputs} --processes {processes}"
        ));
        eventually("epoch 0", || spelt(&site.current("now.csv")) == "a b");
        site.append("edges.csv", "lonely\nb,c\n");
        eventually("the new edge", || {
            spelt(&site.current("now.csv")) == "a b c"
        });
        assert_eq!(site.table("rings"), site.current("now.csv"));
        assert_eq!(site.read("stats.jsonl").lines().count(), 2);
        assert_mentions(&site.read("bad.jsonl"), &["lonely", "line 3"]);
        assert_mentions(
            &process.stop(),
            &["2 records, 1 rejected", "3 nodes, 2 edges"],
        );
    }
}

#[test]
fn the_sources_file_is_followed_too() {
    let site = Site::new("", "src,dst\na,b\nx,y\n");
    site.write("ids.txt", "a\n");
    let process = site.spawn("ppr edges.csv --sources ids.txt --follow --changes near.csv");
    let pairs =
        || Vec::from_iter(site.table("near").iter().map(|row| row[..2].join(">"))).join(" ");
    eventually("a's rows", || pairs() == "a>a a>b");
    site.write("ids.new", "x\ny\n");
    std::fs::rename(site.path("ids.new"), site.path("ids.txt")).unwrap();
    eventually("the rows of the new list", || pairs() == "x>x x>y y>y");
    assert_mentions(&process.stop(), &["source,node,score\nx,x,"]);
}

#[test]
fn a_pipe_is_followed_to_its_end() {
    let site = Site::new("", "");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(site.path("pipe"))
            .status()
            .unwrap()
            .success()
    );
    let process = site.spawn("components pipe --follow --changes rings.csv");
    site.append("pipe", "src,dst\na,b\nb,c\n");
    process.ends_with(0);
    assert_eq!(spelt(&site.table("rings")), "a b c");
}

#[test]
fn a_file_that_never_stops_growing_is_no_backlog() {
    let site = Site::new("", "src,dst\n");
    let _process = site.spawn("components edges.csv --follow --stats stats.jsonl");
    let mut lines = 0;
    eventually("four epochs", || {
        site.append("edges.csv", "a,b\n");
        lines += 1;
        site.read("stats.jsonl").lines().count() >= 4
    });
    assert!(lines < 1500, "epochs were held open as for a backlog");
}
