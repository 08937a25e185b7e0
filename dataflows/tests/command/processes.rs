//! Real processes give the rows that threads do.

use std::net::TcpListener;
use std::process::Stdio;

use crate::scratch::Scratch;

fn generated() -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.run("generate social --nodes 300 --edges 500 -o edges.csv --updates updates.csv --update-count 600 --seeds seeds.csv --seed-share 0.05");
    scratch
}

const STREAM: &str = "edges.csv --updates updates.csv --epoch-size 50";

#[test]
fn three_processes_publish_the_same_changes_as_one_thread() {
    let scratch = generated();
    for command in [
        "components",
        "pagerank",
        "ppr --sources seeds.csv",
        "labels --seeds seeds.csv",
        "affinity",
        "coconductance",
        "modularity",
        "correlation --resolution 0.1",
    ] {
        let alone = scratch.tables(&format!("{command} {STREAM} --workers 1"), 13);
        assert!(alone.windows(2).any(|pair| pair[0] != pair[1]), "{command}");
        for layout in ["--workers 5", "--processes 3 --workers 2"] {
            assert!(
                scratch.tables(&format!("{command} {STREAM} {layout}"), 13) == alone,
                "{command} {layout}"
            );
        }
    }
}

#[test]
fn large_loads_and_upheavals_do_not_depend_on_the_layout() {
    let scratch = Scratch::with(&[]);
    scratch.run("generate social --nodes 12000 --edges 30000 -o edges.csv --updates updates.csv --update-count 6100");
    for command in [
        "components",
        "affinity --levels 3",
        "coconductance",
        "modularity",
    ] {
        let run = |layout| {
            scratch.tables(
                &format!("{command} edges.csv --updates updates.csv --epoch-size 6000 {layout}"),
                3,
            )
        };
        assert!(
            run("--workers 1") == run("--processes 3 --workers 1"),
            "{command}"
        );
    }
}

#[test]
fn hosts_start_in_any_order_and_agree_on_their_workers() {
    let scratch = generated();
    let free_port = |_| TcpListener::bind("127.0.0.1:0").unwrap();
    let hosts = [0, 1, 2]
        .map(free_port)
        .map(|listener| format!("{}\n", listener.local_addr().unwrap()));
    scratch.write("hosts", &hosts.concat());
    let start = |process: usize| {
        let mut command = scratch.command(&format!(
            "pagerank {STREAM} --hosts hosts --process {process} --workers {}",
            process + 1
        ));
        command
            .env("GRAPHTIDE_SECRET", "shared")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let outputs = [0, 2, 1]
        .map(start)
        .map(|child| child.wait_with_output().unwrap());
    assert!(outputs.iter().all(|output| output.status.success()));
    assert_eq!(
        String::from_utf8_lossy(&outputs[0].stdout),
        scratch.run(&format!("pagerank {STREAM}")).stdout
    );
    assert!(outputs[1].stdout.is_empty());
}
