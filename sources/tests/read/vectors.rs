//! Points and features.

use graphtide_sources::{FileReader, Needs, Shape};

use crate::support::*;

pub const VECTORS: Needs = Needs {
    shape: Shape::Vectors,
    ..EDGES
};

#[test]
fn tables_as_people_save_them() {
    let named = "a>[1.5, 2.0] b>[-3.0, 0.04]";
    let numbered = ">[1.5, 2.0] >[-3.0, 0.04]";
    for (content, flags, expected) in [
        ("id,x,y\na,1.5,2\nb,-3,4e-2\n", "", named),
        ("x,y,Node\r\n1.5,2,a\r\n-3,4e-2,b", "", named),
        ("a\t1.5\t2\nb\t-3\t4e-2\n", "", named),
        (",0,1\na,1.5,2\nb,-3,4e-2\n", "", named),
        ("name;weight;time\na;1,5;2\nb;-3;0,04\n", "", named),
        (
            "who,at,kind\na,\"[1.5, 2]\",u\nb,\"[-3,0.04]\",v\n",
            "",
            named,
        ),
        ("1.5 a 2\n-3 b 0.04\n", "--id 2", named),
        ("a\t0:1.5 1:2\nb\t1:0.04 0:-3\n", "", named),
        (
            "{\"id\":\"a\",\"embedding\":[1.5,2]}\n{\"embedding\":[-3, 4e-2],\"id\":\"b\"}",
            "",
            named,
        ),
        (
            "{\"k\":\"a\",\"at\":{\"v\":[1.5,2]}}\n{\"k\":\"b\",\"at\":{\"v\":[-3,0.04]}}",
            "--id k --vector at.v",
            named,
        ),
        ("x,y\n1.5,2\n-3,0.04\n", "", numbered),
        ("1.5,2,red\n-3,0.04,blue\n", "--ignore 3", numbered),
        (
            "x,class,y\n1.5,7,2\n-3,7,0.04\n",
            "--ignore class",
            numbered,
        ),
        ("{\"vector\":[1.5,2]}\n{\"vector\":[-3,0.04]}", "", numbered),
        (
            "op,id,x\ndelete,a\nset,b,2\n",
            "--ignore class",
            "-a> =b>[2.0]",
        ),
        ("delete,7\ninsert,8,2,3\n", "--id 1", "-7> 8>[2.0, 3.0]"),
        // A row that is passed over still takes its number.
        ("x\n1.5\nnone\n2.5\n", "--skip-bad", ">[1.5] -> >[2.5]"),
    ] {
        assert_eq!(read_as(content, flags, VECTORS), expected, "{content}");
    }
}

#[test]
fn doubts_and_faults_name_their_cause() {
    for (content, flags, parts) in [
        ("7,1.5\n8,2.5\n", "", &["--id 1", "--no-id"][..]),
        ("1.5,2,red\n3,4,blue\n", "", &["--ignore 3"]),
        ("0,1,2\n1.5,2,3\n", "", &["--header"]),
        ("id,x\na,1\n", "--ignore z", &["\"z\"", "--ignore"]),
        ("id,x,y\na,1,2\nb,,2\n", "", &["line 3", "not a number"]),
        ("id,x\na,1\nb,2\nc,NaN\n", "", &["line 4", "NaN"]),
        ("id,x\n,1\n", "", &["id is missing"]),
        (
            "{\"id\":1,\"vector\":[1,2]}\n{\"id\":2,\"vector\":[1]}",
            "",
            &["line 2", "1 values, where 2"],
        ),
        (
            "{\"id\":1,\"vector\":[1]}\n{\"vector\":[1]}",
            "",
            &["id is missing"],
        ),
        ("{\"id\":1,\"at\":[1]}", "", &["--vector"]),
        ("1 0:1\n1 1:1\n", "", &["--ignore 1"]),
        ("a 5:1\n", "--dimensions 3", &["\"5:1\"", "below 3"]),
    ] {
        refused_as(content, flags, VECTORS, parts);
    }
}

#[test]
fn sparse_rows_are_as_wide_as_the_widest() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "a 1:1\nb 6:1\nc\n").unwrap();
    let dimensions = FileReader::dimensions(&[file.path().into()], &options(""));
    assert_eq!(dimensions.unwrap(), Some(7));
}
