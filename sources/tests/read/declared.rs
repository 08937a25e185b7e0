//! Matrix Market, KONECT and Gephi.

use crate::support::*;

fn declared(text: &str, flags: &str) -> (String, Option<bool>) {
    let (shown, reader) = read_with(text, flags, EDGES).unwrap();
    (shown, reader.declared_undirected())
}

#[test]
fn matrix_market() {
    let symmetric = "%%MatrixMarket matrix coordinate pattern symmetric\n% note\n3 3 2\n2 1\n3 1\n";
    assert_eq!(declared(symmetric, ""), ("2>1 3>1".into(), Some(true)));
    refused(
        symmetric.trim_end_matches("3 1\n"),
        "",
        &["announces 2 entries, but there are 1"],
    );
    let oblong = "%%MatrixMarket matrix coordinate real general\r\n2 3 1\r\n1 1 2.5e-1\r\n";
    refused(oblong, "", &["--bipartite"]);
    assert_eq!(
        declared(oblong, "--src-type r --dst-type c"),
        ("r:1>c:1*0.25".into(), Some(false))
    );
    refused(
        "%%MatrixMarket matrix array real general\n2 1\n1\n2\n",
        "",
        &["coordinate"],
    );
}

#[test]
fn konect() {
    assert_eq!(
        declared("% sym posweighted\n% 2 3 3\n1 2 1\n2 3 8\n", ""),
        ("1>2 2>3*8".into(), Some(true))
    );
    assert_eq!(
        declared("% asym unweighted\n1\t2 \n2 3 1 1082040961\n", ""),
        ("1>2 2>3".into(), Some(false))
    );
    let timed = graphtide_sources::Needs {
        times: true,
        ..EDGES
    };
    assert_eq!(read_as("% sym positive\n1 2 1\n", "", timed), "1>2");
    assert_eq!(
        read_as("% sym positive\n1 2 1 3\n", "", timed),
        "1>2@3000000"
    );
    refused("% bip unweighted\n1 1\n", "", &["--bipartite"]);
}

#[test]
fn gephi() {
    let text = "Source,Target,Type,Id,Label,Weight\na,b,Undirected,0,,2.0\n";
    assert_eq!(declared(text, ""), ("a>b*2".into(), Some(true)));
    refused(
        format!("{text}b,c,Directed,1,,1\n"),
        "",
        &["line 3", "first edge is undirected"],
    );
    assert_eq!(
        declared("source,target,type\na,b,friend\n", ""),
        ("a>b".into(), None)
    );
}
