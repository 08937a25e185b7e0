//! Mistakes get a message that names the cause, and cost nothing that was there.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::scratch::Scratch;

#[track_caller]
fn assert_fails(scratch: &Scratch, arguments: &str, status: i32, words: &[&str]) {
    let run = scratch.try_run(arguments);
    assert_eq!(
        (run.status, run.stdout.as_str()),
        (status, ""),
        "{arguments}: {}",
        run.stderr
    );
    assert!(
        words.iter().all(|word| run.stderr.contains(word)),
        "{arguments}: {}",
        run.stderr
    );
}

#[test]
fn a_bad_record_replaces_no_output() {
    let files = [
        ("edges", "src,dst,weight|a,b,1|"),
        ("updates", "src,dst,weight|b,c,2|c,d,heavy|"),
        ("out.csv", "old"),
        ("log.csv", "old"),
    ];
    let scratch = Scratch::with(&files);
    let arguments = "pagerank edges --updates updates --epoch-size 1 -o out.csv --changes log.csv";
    for processes in ["", "--processes 2"] {
        assert_fails(
            &scratch,
            &format!("{arguments} {processes}"),
            1,
            &["updates", "3", "heavy", "hint"],
        );
        assert_eq!(
            (
                scratch.read("out.csv"),
                scratch.read("log.csv"),
                scratch.files().len()
            ),
            ("old".into(), "old".into(), files.len())
        );
    }
    scratch.run(&format!("{arguments} --skip-bad"));
    assert_eq!(scratch.read("out.csv").lines().count(), 4);
}

#[test]
fn an_output_never_replaces_an_input() {
    let scratch = Scratch::with(&[
        ("edges.csv", "src,dst|a,b|"),
        ("seeds.csv", "node,label|a,x|"),
    ]);
    for output in [
        "-o edges.csv",
        "--changes ./edges.csv",
        "--stats edges.csv",
        "-o seeds.csv",
    ] {
        assert_fails(
            &scratch,
            &format!("labels edges.csv --seeds seeds.csv {output}"),
            2,
            &["input"],
        );
    }
    assert_eq!(scratch.read("edges.csv"), "src,dst\na,b\n");
}

#[test]
fn negative_weights_need_a_view_or_option_that_can_take_them() {
    let scratch = Scratch::with(&[("edges", "src,dst,weight|a,b,-1|")]);
    assert_fails(
        &scratch,
        "pagerank edges",
        1,
        &["--unweighted", "--min-weight"],
    );
    for arguments in [
        "components edges",
        "correlation edges",
        "pagerank edges --unweighted",
        "pagerank edges --min-weight 0",
    ] {
        assert_eq!(scratch.rows(arguments).split('|').count(), 2);
    }
}

#[test]
fn seeds_that_all_miss_the_graph_show_its_ids() {
    let scratch = Scratch::with(&[("edges", "src,dst|1,2|"), ("seeds", "node,label|1,red|")]);
    assert_fails(
        &scratch,
        "labels edges --seeds seeds --bipartite",
        1,
        &["no seed", "\"1\"", "src:1"],
    );
    assert_fails(
        &scratch,
        "ppr edges --source 01",
        1,
        &["no source", "\"01\"", "\"2\""],
    );
}

#[test]
fn wrong_usage_exits_with_2() {
    let scratch = Scratch::with(&[
        ("edges", "src,dst|a,b|"),
        ("seeds", "node,label|a,x|"),
        ("hosts", "192.0.2.1:7000|192.0.2.2:7000|"),
    ]);
    for (arguments, word) in [
        ("pagerank edges --damping 1", "damping"),
        ("ppr edges", "--all-sources"),
        ("labels edges --seeds seeds --tolerance 0.05", "tenth"),
        ("affinity edges --threshold 1,2", "thresholds"),
        ("components edges --window soon", "window"),
        ("components edges -o a.csv --changes a.csv", "a.csv"),
        ("components edges --hosts hosts --process 2", "2 hosts"),
        (
            "components edges --hosts hosts --process 0",
            "GRAPHTIDE_SECRET",
        ),
    ] {
        assert_fails(&scratch, arguments, 2, &[word]);
    }
}

#[test]
fn an_empty_file_gives_an_empty_table() {
    let scratch = Scratch::with(&[("edges", "")]);
    for (command, header) in [
        ("components", "node,component\n"),
        ("pagerank --normalize", "node,score\n"),
        ("modularity", "node,cluster\n"),
    ] {
        assert_eq!(scratch.run(&format!("{command} edges")).stdout, header);
    }
}

#[test]
fn pipes_work_at_both_ends_and_a_closed_one_is_no_error() {
    let scratch = Scratch::with(&[]);
    let mut child = scratch
        .command("components -")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let edges: String = (0..50_000)
        .map(|node| format!("{node} {}\n", node + 1))
        .collect();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(edges.as_bytes())
        .unwrap();
    let mut start = [0; 19];
    child.stdout.take().unwrap().read_exact(&mut start).unwrap();
    assert_eq!(&start, b"node,component\n0,0\n");
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_doubtful_first_seed_asks_for_an_option_that_works() {
    let scratch = Scratch::with(&[
        ("edges", "src,dst|ann,bob|"),
        ("seeds", "ann,fraud|bob,honest|"),
    ]);
    assert_fails(
        &scratch,
        "labels edges --seeds seeds --header",
        2,
        &["--nodes-header"],
    );
    assert_eq!(
        scratch.rows("labels edges --seeds seeds --nodes-header no"),
        "ann,fraud,1.0|bob,honest,1.0"
    );
}
