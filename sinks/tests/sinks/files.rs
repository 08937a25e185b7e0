use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::Path;

use graphtide_sinks::{ChangesFile, Rows, Schema, TableFile, WriteOptions};

use crate::{changes, components, levels, scores};

fn write(path: &Path, schema: &Schema, options: &WriteOptions, rows: &Rows) {
    TableFile::create(Some(path), schema, options)
        .unwrap()
        .write(rows)
        .unwrap();
}

fn text_of(name: &str, schema: &Schema, options: &WriteOptions, rows: &Rows) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    write(&path, schema, options, rows);
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_large_table_keeps_its_order() {
    let ids: Vec<_> = (0..70_001).map(|id| id.to_string()).collect();
    let rows: Vec<_> = ids.iter().map(|id| (id.as_str(), "c", 1)).collect();
    let text = text_of(
        "t.csv",
        &components(),
        &WriteOptions::default(),
        &changes(&rows),
    );
    assert!(
        text.lines()
            .skip(1)
            .eq(ids.iter().map(|id| format!("{id},c")))
    );
}

#[test]
fn numbers_are_numbers_and_ids_are_text() {
    let rows = scores(&[("007", 1, 0.1, 1), ("a\t\"b\"", -2, 1e-7, 1)]);
    let text = |name| text_of(name, &levels(), &WriteOptions::default(), &rows);
    assert_eq!(
        text("t.CSV"),
        "node,level,score\n007,1,0.1\n\"a\t\"\"b\"\"\",-2,1e-7\n"
    );
    assert_eq!(
        text("t.tsv"),
        "node\tlevel\tscore\n007\t1\t0.1\n\"a\t\"\"b\"\"\"\t-2\t1e-7\n"
    );
    assert_eq!(
        text("t.jsonl"),
        "{\"node\":\"007\",\"level\":1,\"score\":0.1}\n{\"node\":\"a\\t\\\"b\\\"\",\"level\":-2,\"score\":1e-7}\n"
    );
}

#[test]
fn csv_cells_are_quoted_and_formulas_disarmed() {
    let verbatim = WriteOptions {
        verbatim: true,
        ..WriteOptions::default()
    };
    for (id, safe, exact) in [
        ("=1+1", "'=1+1", "=1+1"),
        ("@SUM(1,2)", "\"'@SUM(1,2)\"", "\"@SUM(1,2)\""),
        ("-a|b", "'-a|b", "-a|b"),
        ("+a!b", "'+a!b", "+a!b"),
        ("@handle", "@handle", "@handle"),
        ("+4912345", "+4912345", "+4912345"),
        ("-5", "-5", "-5"),
        ("#tag", "\"#tag\"", "\"#tag\""),
        ("a ", "\"a \"", "\"a \""),
        ("a\nb", "\"a\nb\"", "\"a\nb\""),
    ] {
        let text = |options: &WriteOptions| {
            text_of("t.csv", &components(), options, &changes(&[(id, "c", 1)]))
        };
        let default = WriteOptions::default();
        assert_eq!(text(&default), format!("node,component\n{safe},c\n"));
        assert_eq!(text(&verbatim), format!("node,component\n{exact},c\n"));

        // A large table is checked for such cells all at once.
        let mut rows = vec![("plain", "c", 1); 20_000];
        rows.push((id, "c", 1));
        let large = text_of("t.csv", &components(), &default, &changes(&rows));
        assert!(large.ends_with(&format!("plain,c\n{safe},c\n")), "{id}");
    }
}

#[test]
fn a_bad_place_is_refused_at_once() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("d.csv")).unwrap();
    for (name, cause) in [
        ("t.xlsx", "'.xlsx'"),
        ("no/t.csv", "folder does not exist"),
        ("d.csv", "directory"),
    ] {
        let path = folder.path().join(name);
        let error = TableFile::create(Some(&path), &components(), &WriteOptions::default())
            .err()
            .unwrap();
        assert!(
            error.is_usage() && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn replacing_follows_links_and_keeps_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let (real, link) = (folder.path().join("real"), folder.path().join("link.csv"));
    fs::write(&real, "old").unwrap();
    fs::set_permissions(&real, Permissions::from_mode(0o660)).unwrap();
    symlink("real", &link).unwrap();
    write(
        &link,
        &components(),
        &WriteOptions::default(),
        &changes(&[]),
    );
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&real).unwrap(), "node,component\n");
    assert_eq!(
        fs::metadata(&real).unwrap().permissions().mode() & 0o777,
        0o660
    );
}

#[test]
fn a_named_pipe_is_written_in_place() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| fs::read_to_string(&path).unwrap());
        write(
            &path,
            &components(),
            &WriteOptions::default(),
            &changes(&[("a", "b", 1)]),
        );
        assert_eq!(reader.join().unwrap(), "node,component\na,b\n");
    });
    assert!(fs::metadata(&path).unwrap().file_type().is_fifo());
}

#[test]
fn a_changelog_appears_only_when_finished() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("changes.csv");
    fs::write(&path, "old").unwrap();
    let start = || {
        let mut file = ChangesFile::create(
            Some(path.as_path()),
            &components(),
            &WriteOptions::default(),
        )
        .unwrap();
        file.append(0, &changes(&[("a", "x", 1)])).unwrap();
        file.append(2, &changes(&[("a", "x", -1), ("a", "y", 1)]))
            .unwrap();
        file
    };
    drop(start());
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    start().finish().unwrap();
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        "epoch,diff,node,component\n0,1,a,x\n2,-1,a,x\n2,1,a,y\n"
    );
}

#[test]
fn parquet_has_typed_columns() {
    use parquet::file::reader::SerializedFileReader;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("changes.parquet");
    let mut file = ChangesFile::create(Some(&path), &levels(), &WriteOptions::default()).unwrap();
    file.append(0, &scores(&[("=007", 1, 0.5, 1)])).unwrap();
    file.append(4, &scores(&[("", -2, 0.25, -1)])).unwrap();
    file.finish().unwrap();
    let reader = SerializedFileReader::try_from(path.as_path()).unwrap();
    let rows: Vec<_> = reader
        .into_iter()
        .map(|row| row.unwrap().to_string())
        .collect();
    assert_eq!(
        rows,
        [
            r#"{epoch: 0, diff: 1, node: "=007", level: 1, score: 0.5}"#,
            r#"{epoch: 4, diff: -1, node: "", level: -2, score: 0.25}"#
        ]
    );
}

#[test]
fn a_large_parquet_table_keeps_its_rows_together() {
    use parquet::file::reader::SerializedFileReader;

    let ids: Vec<_> = (0..40_000).map(|id| format!("n{id}")).collect();
    let rows: Vec<_> = (0..)
        .zip(&ids)
        .map(|(at, id)| (id.as_str(), at, at as f64 + 0.5, 1))
        .collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    write(&path, &levels(), &WriteOptions::default(), &scores(&rows));
    let reader = SerializedFileReader::try_from(path.as_path()).unwrap();
    let expected =
        (0..ids.len()).map(|at| format!(r#"{{node: "n{at}", level: {at}, score: {at}.5}}"#));
    assert!(
        reader
            .into_iter()
            .map(|row| row.unwrap().to_string())
            .eq(expected)
    );
}
