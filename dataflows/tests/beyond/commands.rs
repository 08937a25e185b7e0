//! Each view as a command, on inputs small enough to work out by hand.

use crate::site::{Site, assert_mentions};
use crate::{leading, table};

/// Two triangles that share c, and a tail.
const BOWTIE: &str = "src,dst\na,b\nb,c\nc,a\nc,d\nd,e\ne,c\ne,f\nb,a\nf,f\n";

#[test]
fn triangles_and_similar_nodes() {
    let site = Site::new("", BOWTIE);
    let counts = leading(site.result("triangles edges.csv"), 2);
    assert_eq!(counts, table("a,1 b,1 c,2 d,1 e,1 f,0"));
    let similar = site.result("similar edges.csv --source f --measure jaccard --top 1");
    assert_eq!(similar, table("f,d,0.5"));
    assert_eq!(site.result("similar edges.csv --measure ego"), table(""));
}

#[test]
fn a_shared_node_is_in_both_communities() {
    let site = Site::new("", "src,dst\n1,2\n2,3\n3,1\n3,4\n4,5\n5,3\n");
    for clustering in [
        "components",
        "affinity",
        "coconductance",
        "modularity",
        "correlation",
    ] {
        let rows = site.result(&format!("personas edges.csv --clustering {clustering}"));
        assert_eq!(
            rows,
            table("1,1/2 2,1/2 3,1/2 3,3/4 4,3/4 5,3/4"),
            "{clustering}"
        );
    }
    let log = site.spawn("personas edges.csv --exponent 2").ends_with(2);
    assert_mentions(&log, &["exponent", "coconductance"]);
}

#[test]
fn features_spread_and_lone_nodes_keep_theirs() {
    let site = Site::new("", "src,dst\na,b\n");
    site.write("features.txt", "a\t0:4\nz\t1:0.5\n");
    let rows = site.result("propagate edges.csv --features features.txt --hops 1 --teleport 0.5");
    let number = |cell: &String| {
        cell.parse()
            .map_or(cell.clone(), |number: f64| number.to_string())
    };
    let rows: Vec<_> = rows
        .iter()
        .map(|row| Vec::from_iter(row.iter().map(number)).join(","))
        .collect();
    assert_eq!(
        rows.join(" "),
        "a,0,4,0 a,1,3,0 b,0,0,0 b,1,1,0 z,0,0,0.5 z,1,0,0.5"
    );
    assert!(site.read("result.csv").starts_with("node,hop,f0,f1\n"));
}

#[test]
fn updates_go_on_numbering_the_points() {
    let site = Site::new("", "");
    site.write("points.csv", "0.0,0\n1.0,0\n4.0,0\n");
    site.write("more.csv", "5.0,0\n");
    site.write("changes.csv", "op,id,x,y\ndelete,1\nset,2,0,3\n");
    site.write("wider.csv", "5.0,0,1\n");
    let knn = "knn points.csv --k 1 --metric euclidean";
    for spread in ["--workers 1", "--processes 2 --workers 2"] {
        let rows = site.result(&format!("{knn} --updates more.csv {spread}"));
        assert_eq!(rows, table("0,1,0.5 1,0,0.5 2,3,0.5 3,2,0.5"));
    }
    let rows = site.result(&format!("{knn} --updates changes.csv --epoch-size 1"));
    assert_eq!(rows, table("0,2,0.25 2,0,0.25"));
    let rows = site.result(&format!("{knn} --follow --once"));
    assert_eq!(rows, table("0,1,0.5 1,0,0.5 2,1,0.25"));
    let log = site
        .spawn(&format!("{knn} --updates wider.csv"))
        .ends_with(1);
    assert_mentions(&log, &["wider.csv", "3 values, where 2"]);
}
