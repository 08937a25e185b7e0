//! Text as people save it.

use crate::support::*;

#[test]
fn saved_forms_give_the_same_edges() {
    for text in [
        "1 2\n2 3\n",
        "1\t2\r\n2\t3",
        "1,2\r2,3\r",
        "\u{feff}1;2\n\n;\n2;3\n",
        "1|2\n2|3\n",
        "   1    2  \n   2 \t 3\n",
        " 1 , \"2\" \n\"2\",3,,\n",
        "1,\t2\n2,\t3\n",
        "# it's \"odd\n% more\n1 2\n  # between\n2 3\n",
        "Source,TARGET\n1,2\n2,3\n",
        "note,To,From\nx,2,1\ny,3,2\n",
        ",node_1,node_2\n0,1,2\n1,2,3\n",
        "Payments in March\nid_1,id_2\n1,2\n2,3\n",
        "Payments, March\n\nsrc,dst\n1,2\n2,3\n",
        "target,src\n2,1\n3,2\n",
        "src,dst,2024\n1,2,x\n2,3,y\n",
        "sep=;\nsrc;dst\n1;2\n2;3\n",
        "# dst src\n2 1\n3 2\n",
        "src,dst\n1,2\n\u{feff}src,dst\n2,3\n",
        "src\tdst\tweight\n1\t2\t\n2\t3\n",
    ] {
        assert_eq!(read(text, ""), "1>2 2>3", "{text:?}");
    }
}

#[test]
fn ids_are_kept_as_written() {
    assert_eq!(read("007,7\n1.0,1e3\n", ""), "007>7 1.0>1e3");
    assert_eq!(read("u#1 v\nu#2 w\n", ""), "u#1>v u#2>w");
    assert_eq!(
        read(
            "src,dst\n\"a,\"\"b\"\"\",\" c\r\nd\"\n\"#e\",5\" nail\n",
            ""
        ),
        "a,\"b\"> c\r\nd #e>5\" nail"
    );
    assert_eq!(
        read("New York,San Jose\nSan Jose,El Paso\n", ""),
        "New York>San Jose San Jose>El Paso"
    );
}

#[test]
fn chunks_keep_order_and_line_numbers() {
    let rows = 150_000;
    let mut text = String::from("src,dst\r\n");
    text.extend((0..rows).map(|row| format!("{row},\"x\n{row}\"\r\n")));
    let expected: Vec<_> = (0..rows).map(|row| format!("{row}>x\n{row}")).collect();
    assert!(read(&text, "") == expected.join(" "));
    refused(
        text + "lonely\r\n",
        "",
        &[&format!("line {}:", 2 * rows + 2), "dst is missing"],
    );
}

#[test]
fn a_header_of_changes_overrules_the_edge_files_options() {
    let changes = "op,src,dst\ninsert,1,2\ndelete,2,3\n";
    for flags in [
        "",
        "--columns src,dst,weight",
        "--no-header --columns _,src,dst",
    ] {
        assert_eq!(read(changes, flags), "1>2 -2>3", "{flags}");
    }
    assert_eq!(
        read("src,dst,weight\n1,2,5\n", "--columns dst,src,_"),
        "2>1"
    );
}

#[test]
fn doubt_is_a_question() {
    assert!(
        refused(
            "1 2 1082040961\n",
            "",
            &["line 1", "1 2 1082040961", "pass --columns src,dst,time"]
        )
        .is_usage()
    );
    refused(
        "user,friend\nann,bob\n",
        "",
        &["user,friend", "--header or --no-header"],
    );
    refused(
        "gene1,gene2\nTP53,BRCA1\n",
        "",
        &["--header or --no-header"],
    );
    assert_eq!(
        read("user1,user2\nuser3,user4\n", ""),
        "user1>user2 user3>user4"
    );
    assert_eq!(read("Title\n1\t2\n2\t3\n", "--header"), "1>2 2>3");
    refused("u v\n1 2\n", "", &["--header or --no-header"]);
    refused(
        "3 2\n7 8\n8 9\n",
        "",
        &["numbers of nodes and edges", "--header"],
    );
    refused(
        "payer,payee,amount\n1,2,3\n",
        "",
        &["\"payer\", \"payee\", \"amount\"", "--src and --dst"],
    );
    refused("src,dst,from,to\n1,2,3,4\n", "", &["more than one pair"]);
    refused("src,dst,dst\n1,2,3\n", "", &["more than one column"]);
    refused("a;b,1\nc;d,2\n", "", &["--delimiter"]);
    assert_eq!(read("user,friend\nann,bob\n", "--header"), "ann>bob");
    assert_eq!(
        read("user,friend\nann,bob\n", "--no-header"),
        "user>friend ann>bob"
    );
    assert_eq!(read("3 2\n7 8\n8 9\n", "--header"), "7>8 8>9");
    assert_eq!(read("3 2\n7 8\n5 9\n", ""), "3>2 7>8 5>9");
    assert_eq!(read("a b\nc d\n", ""), "a>b c>d");
}

#[test]
fn bad_rows_are_named_or_counted() {
    refused("#N/A\t2\n2\t3\n", "", &["line 1", "spreadsheet"]);
    refused("1,2\n3,4,5\n", "", &["line 2", "3 fields"]);
    refused("1,2\n\"3,4\n5,6\n", "", &["line 2", "never closed"]);
    refused(b"1,2\ncaf\xe9,4\n", "", &["line 2", "--encoding"]);
    let (shown, reader) = read_with("1,2\n\"3,4\n5,6\n7\n\"8\",9\n", "--skip-bad", EDGES).unwrap();
    assert_eq!(shown, "1>2 5>6 8>9");
    assert_mentions(reader.summary(), &["skipped: 2", "line 2"]);
}
