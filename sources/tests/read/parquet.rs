//! Parquet's types, nulls and row groups.

use std::sync::Arc;

use graphtide_sources::Needs;
use parquet::basic::Encoding;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use crate::support::*;

type Group<'a, 'b> = SerializedRowGroupWriter<'a, &'b mut Vec<u8>>;

fn table(fields: &str, groups: usize, fill: impl Fn(&mut Group<'_, '_>)) -> Vec<u8> {
    table_with(WriterProperties::default(), fields, groups, fill)
}

fn table_with(
    properties: WriterProperties,
    fields: &str,
    groups: usize,
    fill: impl Fn(&mut Group<'_, '_>),
) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message edges {{ {fields} }}")).unwrap());
    let mut bytes = Vec::new();
    let mut writer = SerializedFileWriter::new(&mut bytes, schema, properties.into()).unwrap();
    for _ in 0..groups {
        let mut group = writer.next_row_group().unwrap();
        fill(&mut group);
        group.close().unwrap();
    }
    writer.close().unwrap();
    bytes
}

fn column<T: DataType>(group: &mut Group<'_, '_>, values: &[T::T], levels: Option<&[i16]>) {
    let mut writer = group.next_column().unwrap().unwrap();
    writer
        .typed::<T>()
        .write_batch(values, levels, None)
        .unwrap();
    writer.close().unwrap();
}

pub fn counting(rows: i64) -> Vec<u8> {
    let ids: Vec<_> = (0..rows).collect();
    table("required int64 src; required int64 dst;", 1, |group| {
        (0..2).for_each(|_| column::<Int64Type>(group, &ids, None))
    })
}

#[test]
fn types_and_nulls() {
    let fields = "required int32 Source (UINT_32); optional binary target (UTF8); optional int64 weight (DECIMAL(9,2)); required int64 timestamp (TIMESTAMP(MILLIS,true)); optional group of { optional double id; }";
    let bytes = table(fields, 2, |group| {
        column::<Int32Type>(group, &[-1, 7], None);
        column::<ByteArrayType>(
            group,
            &[ByteArray::from("007"), ByteArray::from("é")],
            Some(&[1, 1]),
        );
        column::<Int64Type>(group, &[150], Some(&[0, 1]));
        column::<Int64Type>(group, &[1, 2], None);
        column::<DoubleType>(group, &[42.0], Some(&[2, 1]));
    });
    let group = "4294967295>007@1000 7>é*1.5@2000";
    assert_eq!(
        read_as(
            &bytes,
            "",
            Needs {
                times: true,
                ..EDGES
            }
        ),
        format!("{group} {group}")
    );
    refused(&bytes, "--dst of.id", &["row 2", "dst is missing"]);
    assert_eq!(
        read(&bytes, "--dst of.id --skip-bad"),
        "4294967295>42 4294967295>42"
    );
    refused(&bytes, "--dst weight", &["row 1"]);
}

#[test]
fn batches_keep_order() {
    let expected: Vec<_> = (0..40_000).map(|row| format!("{row}>{row}")).collect();
    assert!(read(counting(40_000), "") == expected.join(" "));
    assert_eq!(read(counting(0), ""), "");
}

#[test]
fn refusals() {
    let bytes = counting(5);
    refused(&bytes[..bytes.len() - 9], "", &["not a whole Parquet file"]);
    refused(gzip(&bytes), "", &["inside gzip"]);
    refused(
        table("required int32 src; repeated int32 dst;", 0, |_| ()),
        "",
        &["\"dst\" holds lists"],
    );
    assert_eq!(read("PAR1,PAR2\nPAR2,PAR3\n", ""), "PAR1>PAR2 PAR2>PAR3");
}

#[test]
fn strings_in_every_page_layout() {
    let rows = 0..35_000;
    let ids: Vec<_> = rows
        .clone()
        .map(|row| ByteArray::from(format!("é{row}").as_str()))
        .collect();
    let levels: Vec<_> = rows.clone().map(|row| i16::from(row % 7 != 0)).collect();
    let kept = rows.filter(|row| row % 7 != 0).enumerate();
    let expected: Vec<_> = kept
        .map(|(position, row)| format!("é{row}>é{position}"))
        .collect();
    // The dictionary overflows, so that plain pages follow those that use it.
    let small = || {
        WriterProperties::builder()
            .set_dictionary_page_size_limit(20_000)
            .set_data_page_row_count_limit(3000)
    };
    let second = || small().set_writer_version(WriterVersion::PARQUET_2_0);
    for properties in [small(), second(), second().set_encoding(Encoding::PLAIN)] {
        let bytes = table_with(
            properties.build(),
            "required binary src (UTF8); optional binary dst;",
            1,
            |group| {
                column::<ByteArrayType>(group, &ids, None);
                column::<ByteArrayType>(group, &ids[..expected.len()], Some(&levels));
            },
        );
        assert!(read(bytes, "--skip-bad") == expected.join(" "));
    }
}

#[test]
fn vectors_in_lists_and_in_columns() {
    use crate::vectors::VECTORS;
    let fields = "required int64 item; optional group at (LIST) { repeated group list { optional double element; } }";
    let lists = table(fields, 1, |group| {
        column::<Int64Type>(group, &[7, 8, 9], None);
        let mut writer = group.next_column().unwrap().unwrap();
        let (definitions, repetitions) = ([3, 3, 0, 3, 3], [0, 1, 0, 0, 1]);
        let typed = writer.typed::<DoubleType>();
        typed
            .write_batch(
                &[1.0, 2.5, 3.0, 4.0],
                Some(&definitions),
                Some(&repetitions),
            )
            .unwrap();
        writer.close().unwrap();
    });
    assert_eq!(
        read_as(&lists, "--skip-bad", VECTORS),
        "7>[1.0, 2.5] 9>[3.0, 4.0]"
    );
    refused_as(&lists, "", VECTORS, &["row 2"]);
    assert_eq!(read_as(counting(2), "--id src", VECTORS), "0>[0.0] 1>[1.0]");
}
