//! A folder to run the command in.

use std::collections::BTreeSet;
use std::process::Command;

pub struct Scratch(tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    /// A folder with these files. In their text, `|` stands for a line break.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        files
            .iter()
            .for_each(|(name, text)| scratch.write(name, &text.replace('|', "\n")));
        scratch
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn files(&self) -> BTreeSet<String> {
        self.0
            .path()
            .read_dir()
            .unwrap()
            .map(|file| file.unwrap().file_name().into_string().unwrap())
            .collect()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_graphtide"));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path());
        command
    }

    pub fn try_run(&self, arguments: &str) -> Run {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn run(&self, arguments: &str) -> Run {
        let run = self.try_run(arguments);
        assert_eq!(run.status, 0, "{arguments}: {}", run.stderr);
        run
    }

    /// The rows that the command prints, without the header, joined by `|`.
    pub fn rows(&self, arguments: &str) -> String {
        self.run(arguments)
            .stdout
            .lines()
            .skip(1)
            .collect::<Vec<_>>()
            .join("|")
    }

    /// The table after each of `epochs`, replayed from the command's changelog.
    pub fn tables(&self, arguments: &str, epochs: usize) -> Vec<BTreeSet<String>> {
        let run = self.run(&format!("{arguments} --changes changes.csv"));
        let (changes, mut table) = (self.read("changes.csv"), BTreeSet::new());
        let mut changes = changes
            .lines()
            .skip(1)
            .map(|line| line.splitn(3, ',').collect::<Vec<_>>())
            .peekable();
        let tables = (0..epochs).map(|epoch| {
            let before = table.clone();
            while let Some(change) = changes.next_if(|change| change[0] == epoch.to_string()) {
                let applies = if change[1] == "1" {
                    !before.contains(change[2]) && table.insert(change[2].to_owned())
                } else {
                    table.remove(change[2])
                };
                assert!(applies, "{arguments}: {change:?} changes nothing");
            }
            table.clone()
        });
        let tables: Vec<_> = tables.collect();
        assert_eq!(changes.next(), None, "{arguments}");
        assert_eq!(
            tables[epochs - 1],
            run.stdout.lines().skip(1).map(String::from).collect(),
            "{arguments}"
        );
        tables
    }
}

/// Checks rows whose last column is a score.
#[track_caller]
pub fn assert_scores(rows: &str, expected: &[(&str, f64)], tolerance: f64) {
    let found: Vec<_> = rows
        .split_terminator('|')
        .map(|row| row.rsplit_once(',').unwrap())
        .collect();
    assert!(
        found
            .iter()
            .map(|row| row.0)
            .eq(expected.iter().map(|row| row.0)),
        "{rows}"
    );
    for ((_, score), (_, expected)) in found.iter().zip(expected) {
        assert!(
            (score.parse::<f64>().unwrap() - expected).abs() <= tolerance,
            "{rows}"
        );
    }
}

/// The number that follows `label` in a summary.
pub fn figure(run: &Run, label: &str) -> f64 {
    let rest = run
        .stderr
        .split_once(label)
        .unwrap_or_else(|| panic!("no {label} in {}", run.stderr))
        .1;
    rest.split([' ', '%', '\n'])
        .next()
        .unwrap()
        .parse()
        .unwrap()
}
