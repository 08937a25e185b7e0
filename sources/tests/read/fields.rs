//! Rules about fields, which every format shares.

use graphtide_sources::{Needs, Shape};

use crate::support::*;

const TIMED: Needs = Needs {
    times: true,
    ..EDGES
};

#[test]
fn operations() {
    assert_eq!(
        read("src,dst,OP\na,b,\na,b,+\na,b,Upsert\na,b,remove\n", ""),
        "a>b a>b =a>b -a>b"
    );
    assert_eq!(read("src,dst,action,key\na,b,delete,1\n", ""), "a>b");
    refused(
        "op,src,dst\nupdate,a,b\n",
        "",
        &["line 2", "\"update\" is not an operation"],
    );
}

#[test]
fn keyed_records_that_lose_their_edge_are_deletes() {
    let text = "id,op,src,dst,state\n1,,a,b,ok\n1,,a,,ok\n2,,a,b,void\n3,delete\n";
    assert_eq!(
        read(text, "--key id --where state=ok --src-type t"),
        "1:t:a>b -1:> -2:> -3:>"
    );
    refused("id,src,dst\n,a,b\n", "--key id", &["key is missing"]);
}

#[test]
fn filters_want_one_value_of_every_field() {
    let text = "src,dst,a,b\n1,2,x,p\n2,3,y,p\n3,4,x,q\n4,,z,p\n";
    let (shown, reader) = read_with(text, "--where a=x --where a=y --where b=p", EDGES).unwrap();
    assert_eq!((shown.as_str(), reader.summary().filtered), ("1>2 2>3", 2));
    refused(
        text,
        "--where c=1",
        &["no column or field \"c\" for --where"],
    );
}

#[test]
fn weights() {
    let table = |weight: &str| format!("src,dst,weight\na,b,{weight}\n");
    assert_eq!(read(table(""), "--weight-scale 2"), "a>b*2");
    assert_eq!(read(table("1e12"), ""), "a>b*1000000000000");
    refused(
        table("-1"),
        "",
        &["negative", "--unweighted", "--min-weight"],
    );
    assert_eq!(
        read_as(
            table("-1"),
            "",
            Needs {
                negative_weights: true,
                ..EDGES
            }
        ),
        "a>b*-1"
    );
    for bad in ["NaN", "inf", "2e12", "$5", "\"1,234.5\""] {
        refused(table(bad), "", &["line 2", "weight"]);
        assert_eq!(
            read_as(
                table(bad),
                "",
                Needs {
                    weights: false,
                    ..EDGES
                }
            ),
            "a>b"
        );
    }
}

#[test]
fn decimal_marks() {
    assert_eq!(
        read("a;b;0,5\nb;c;1,234\n", "--columns src,dst,weight"),
        "a>b*0.5 b>c*1.234"
    );
    assert_eq!(
        read("1 2 0,5\n2 3 1,5\n", "--columns src,dst,weight"),
        "1>2*0.5 2>3*1.5"
    );
    assert_eq!(
        read("src;dst;weight\na;b;1.234\nb;c;0.5\n", ""),
        "a>b*1.234 b>c*0.5"
    );
    refused(
        "src;dst;weight\na;b;1.234\n",
        "",
        &["thousands", "--decimal"],
    );
    refused(
        "src,dst,weight\na,b,\"1,234\"\n",
        "",
        &["thousands", "--decimal"],
    );
    assert_eq!(
        read("src;dst;weight\na;b;1.234\n", "--decimal point"),
        "a>b*1.234"
    );
}

#[test]
fn times() {
    let table = |time: &str| format!("src,dst,timestamp\na,b,{time}\n");
    for time in [
        "1700000000.25",
        "1700000000250",
        "1700000000250000",
        "1700000000250000999",
        "2023-11-14T22:13:20.25Z",
        "2023-11-14 22:13:20.25",
        "2023-11-14t23:13:20.250+01:00",
    ] {
        assert_eq!(
            read_as(table(time), "", TIMED),
            "a>b@1700000000250000",
            "{time}"
        );
    }
    assert_eq!(read_as(table("1970-01-02"), "", TIMED), "a>b@86400000000");
    assert_eq!(
        read_as(table("02/01/1970"), "--time-format %d/%m/%Y", TIMED),
        "a>b@86400000000"
    );
    assert_eq!(read_as(table("10"), "--time-format ms", TIMED), "a>b@10000");
    assert_eq!(read_as("op,src,dst,time\n-,a,b,\n", "", TIMED), "-a>b");
    assert_eq!(read(table("soon"), ""), "a>b");
    refused_as(table("02/01/1970"), "", TIMED, &["--time-format"]);
    refused_as(table("45293.1278"), "", TIMED, &["count of days"]);
    refused_as(table("20240131"), "", TIMED, &["date or Unix seconds"]);
    refused_as(table(""), "", TIMED, &["time is missing"]);
    refused_as(table("2924-01-31"), "", TIMED, &["future", "--max-future"]);
    assert!(read_with(table("2924-01-31"), "--max-future 400000d", TIMED).is_ok());
}

#[test]
fn ids_have_a_limit() {
    let id = "x".repeat(4096);
    assert_eq!(read(format!("1,{id}\n"), ""), format!("1>{id}"));
    refused(format!("1,{id}x\n"), "", &["4 KiB"]);
}

#[test]
fn seeds() {
    let seeds = Needs {
        shape: Shape::Seeds,
        ..EDGES
    };
    for text in [
        "0\t3\n1\t4\n",
        "id,target\n0,3\n1,4\n",
        "Label;Node\n3;0\n4;1\n",
        "account,label\n0,3\n1,4\n",
    ] {
        assert_eq!(read_as(text, "", seeds), "0>3 1>4", "{text:?}");
    }
    assert_eq!(
        read_as("ann,fraud\nbob,fraud,-0.5\n", "", seeds),
        "ann>fraud bob>fraud*-0.5"
    );
    assert_eq!(read_as("op,node,label\ndelete,ann,\n", "", seeds), "-ann>");
    refused_as("1,x,2\n", "", seeds, &["between -1 and 1"]);
    refused_as("a,b,c\n1,2,3\n", "", seeds, &["--seed-node"]);
}

#[test]
fn id_lists() {
    let ids = Needs {
        shape: Shape::Ids,
        ..EDGES
    };
    assert_eq!(read_as("0\n1\n", "", ids), "0> 1>");
    assert_eq!(read_as("Node\nann\nSan Jose\n", "", ids), "ann> San Jose>");
    assert_eq!(read_as("ann\nbob\n", "", ids), "ann> bob>");
    assert_eq!(read_as("0 3\n1 4\n", "", ids), "0>3 1>4");
    assert_eq!(read_as("{\"id\": 5}\n", "", ids), "5>");
    refused_as("customer\n17\n", "", ids, &["--nodes-header"]);
}
