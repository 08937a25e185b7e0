//! Processes that start apart, and lose one another.

use std::io::Write;
use std::net::TcpStream;

use rustix::process::Signal;

use crate::model::spelt;
use crate::site::*;

fn pipeline() -> String {
    format!("[cluster]\nsecret = '${{SECRET}}'\n{RINGS}")
}

const SECRET: &[(&str, &str)] = &[("SECRET", "open sesame")];

fn grow(site: &Site, edge: &str, expected: &str) {
    site.append("edges.csv", edge);
    eventually(expected, || spelt(&site.table("rings")) == expected);
}

#[test]
fn the_others_wait_for_a_process_that_dies_stops_or_falls_silent() {
    let site = Site::new(&pipeline(), "src,dst\n");
    site.hosts(3);
    let [mut two, one, mut zero] = [2, 1, 0].map(|process| site.join(process, SECRET));
    grow(&site, "a,b\n", "a b");

    drop(one);
    zero.wait_for("starting generation 1", 1);
    let one = site.join(1, SECRET);
    grow(&site, "b,c\n", "a b c");

    one.signal(Signal::STOP);
    eventually("the silence to be noticed", || {
        (zero.log() + &two.log()).contains("process 1 has been silent")
    });
    one.signal(Signal::CONT);
    grow(&site, "c,d\n", "a b c d");

    one.stop();
    zero.wait_for("process 1 is stopping", 1);
    let mut one = site.join(1, SECRET);
    grow(&site, "d,e\n", "a b c d e");

    zero.stop();
    let zero = site.join(0, SECRET);
    grow(&site, "e,f\n", "a b c d e f");
    assert!(one.ended().is_none() && two.ended().is_none());
    let all = [zero, one, two];
    all.iter().for_each(|process| process.signal(Signal::TERM));
    _ = all.map(|process| process.ends_with(0));
}

#[test]
fn strangers_are_named_and_turned_away() {
    let site = Site::new(&pipeline(), "src,dst\n");
    let hosts = site.hosts(2);
    let mut zero = site.join(0, SECRET);
    let log = site.join(1, &[("SECRET", "guess")]).ends_with(2);
    assert_mentions(&log, &["cannot join process 0", "another secret"]);
    site.write("other.toml", &(pipeline() + "min_weight = 2"));
    let log = site
        .spawn_with("run other.toml --hosts hosts --process 1", SECRET)
        .ends_with(2);
    assert_mentions(&log, &["another pipeline"]);

    let mut one = site.join(1, SECRET);
    grow(&site, "a,b\n", "a b");
    for (host, process) in hosts.iter().zip([&mut zero, &mut one]) {
        let mut stranger = TcpStream::connect(host).unwrap();
        stranger
            .write_all(b"GET /metrics HTTP/1.1\r\n\r\n")
            .unwrap();
        process.wait_for("does not speak graphtide's cluster protocol", 1);
    }
    grow(&site, "b,c\n", "a b c");
    assert!(!zero.log().contains("generation") && !zero.log().contains("sesame"));
}

#[test]
fn once_ends_every_process_with_the_same_outcome() {
    let site = Site::new(&RINGS.replace("follow = true", ""), "src,dst\na,b\n");
    site.hosts(3);
    let start = || {
        [1, 0, 2].map(|process| {
            site.spawn(&format!(
                "run pipeline.toml --once --hosts hosts --process {process}"
            ))
        })
    };
    _ = start().map(|process| process.ends_with(0));
    assert_eq!(spelt(&site.table("rings")), "a b");
    site.append("edges.csv", "lonely\n");
    _ = start().map(|process| assert_mentions(&process.ends_with(1), &["line 3"]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_local_copy_that_dies_is_replaced() {
    let site = Site::new(RINGS, "src,dst\na,b\n");
    let mut parent = site.start("--processes 3");
    let children =
        std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", parent.child.id())).unwrap();
    let copy = rustix::process::Pid::from_raw(children.split(' ').next().unwrap().parse().unwrap())
        .unwrap();
    rustix::process::kill_process(copy, Signal::KILL).unwrap();
    parent.wait_for("running", 2);
    grow(&site, "b,c\n", "a b c");
    parent.stop();
}
