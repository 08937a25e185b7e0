use crate::scratch::Scratch;

#[test]
fn generated_files_are_seeded_and_their_changes_all_apply() {
    for (model, churn) in [
        ("social", "random"),
        ("rmat", "hubs"),
        ("road", "bridges"),
        ("social --ids uuid", "sliding"),
    ] {
        let scratch = Scratch::with(&[]);
        let generate = |seed| {
            scratch.run(&format!("generate {model} --nodes 900 --edges 1200 --seed {seed} -o edges.csv --updates updates.csv --update-count 600 --churn {churn}"));
            scratch.read("edges.csv") + &scratch.read("updates.csv")
        };
        assert_eq!(generate(1), generate(1));
        assert_ne!(generate(1), generate(2));
        assert_eq!(
            (
                scratch.read("edges.csv").lines().count(),
                scratch.read("updates.csv").lines().count()
            ),
            (1201, 601)
        );
        let summary = scratch
            .run("components edges.csv --undirected --updates updates.csv")
            .stderr;
        assert!(
            summary.contains("0 repeats, 0 ignored deletes"),
            "{model}: {summary}"
        );
    }
}
