//! Compression, encodings, folders, pipes, and files that are not edges at all.

use std::fs;
use std::io::Write;
use std::os::fd::AsRawFd;

use graphtide_sources::FileReader;

use crate::support::*;

#[test]
fn compressed_and_encoded_text() {
    let text = "src\tdst\r\ncafé\t2\r\n";
    let utf16 = |order: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(order)
            .collect()
    };
    let two_members = [gzip(&text[..5]), gzip(&text[5..])].concat();
    let zstd = zstd::encode_all(text.as_bytes(), 1).unwrap();
    for bytes in [
        two_members,
        zstd,
        utf16(u16::to_be_bytes),
        gzip(utf16(u16::to_le_bytes)),
    ] {
        assert_eq!(read(bytes, ""), "café>2");
    }
    assert_eq!(read(b"caf\xe9,2\n", "--encoding latin-1"), "café>2");
    assert_eq!(read(b"# caf\xe9\n1,2\n", ""), "1>2");
    refused(&utf16(u16::to_le_bytes)[2..], "", &["--encoding utf-16le"]);
}

#[test]
fn broken_files_are_refused_even_when_skipping() {
    let text: String = (0..50_000).map(|row| format!("{row} 1\n")).collect();
    for packed in [gzip(&text), zstd::encode_all(text.as_bytes(), 1).unwrap()] {
        refused(
            &packed[..packed.len() - 3],
            "--skip-bad",
            &["input", "cut short"],
        );
    }
    refused(b"PK\x03\x04\x14\0\0\0", "--skip-bad", &["binary"]);
    refused(
        ["1,2\n", &"x".repeat(17 << 20)].concat(),
        "--skip-bad",
        &["line 2", "16 MiB"],
    );
}

#[test]
fn files_without_records_are_empty() {
    for text in [
        "",
        "\n\n",
        "\u{feff}",
        "# nothing\n",
        "src,dst",
        "[]",
        "[ ]\n",
    ] {
        assert_eq!(read(text, ""), "", "{text:?}");
    }
    assert_eq!(read(gzip(""), ""), "");
}

#[test]
fn folders_are_read_in_natural_order() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("z=1")).unwrap();
    for (name, text) in [
        ("part-10", "to,from,note\n3,2,x\n"),
        ("part-2", "1,2"),
        ("part-1", ""),
        ("z=1/a", "3 4"),
        ("_SUCCESS", "ok"),
        (".crc", "\0"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let (shown, reader) = read_paths(&[folder.path().into()], "", EDGES).unwrap();
    assert_eq!(shown, "1>2 2>3 3>4");
    assert_eq!(reader.progress(), (25, Some(25)));
    assert_mentions(
        reader.summary(),
        &["and 1 more", "src = \"from\"", "not used: \"note\""],
    );
    assert_mentions(
        read_paths(&[folder.path().join("absent")], "", EDGES)
            .err()
            .unwrap(),
        &["absent", "cannot open"],
    );
}

#[test]
fn a_pipe_hands_over_what_has_arrived() {
    let (output, mut input) = std::io::pipe().unwrap();
    input.write_all(b"1 2\n3 ").unwrap();
    let path = format!("/dev/fd/{}", output.as_raw_fd());
    let mut reader = FileReader::open(&[path.into()], &options(""), EDGES).unwrap();
    assert_eq!(
        reader
            .next()
            .unwrap()
            .unwrap()
            .iter()
            .map(show)
            .collect::<Vec<_>>(),
        ["1>2"]
    );
    input.write_all(b"4").unwrap();
    drop(input);
    assert_eq!(drain(&mut reader).unwrap(), "3>4");
}
