//! Help at the command line: an example for each command, and shell completions.

use std::io::Write;

use clap::{Args, Command};
use clap_complete::Shell;

use crate::failure::{Attempting, Failure, Result};

/// What each example does, and its command line.
const EXAMPLES: &[(&str, &str)] = &[
    (
        "Watch fraud rings form in a generated stream, at http://127.0.0.1:7878",
        "graphtide demo",
    ),
    (
        "Find the components of a file of edges",
        "graphtide components edges.csv -o components.csv",
    ),
    (
        "Keep them current from a topic, with the API and the dashboard",
        "graphtide components kafka://localhost:9092/payments --src payer --dst payee --listen 7878",
    ),
    (
        "Rank the nodes, and log how a file of changes moves them",
        "graphtide pagerank edges.csv --updates changes.csv --changes moves.csv -o ranks.csv",
    ),
    (
        "Recommend ten items to one user",
        "graphtide ppr ratings.csv --src-type user --dst-type item --undirected --source user:42 --only item --exclude-neighbors --top 10",
    ),
    (
        "Spread known labels to the other nodes",
        "graphtide labels edges.csv --seeds known.csv -o labels.csv",
    ),
    (
        "Build three levels of clusters from similarities",
        "graphtide affinity similarities.csv --levels 3 --threshold 0.5",
    ),
    (
        "Find small, tight groups",
        "graphtide coconductance edges.csv -o clusters.csv",
    ),
    (
        "Find communities, smaller than by default",
        "graphtide modularity edges.csv --resolution 2 -o communities.csv",
    ),
    (
        "Cluster records whose match scores are above one half",
        "graphtide correlation matches.csv --offset 0.5",
    ),
    (
        "Find communities that may share nodes",
        "graphtide personas edges.csv -o communities.csv",
    ),
    (
        "Count each node's triangles",
        "graphtide triangles edges.csv -o triangles.csv",
    ),
    (
        "Suggest five new neighbours for one node",
        "graphtide similar edges.csv --source 42 --top 5",
    ),
    (
        "Smooth features over two hops, for a model",
        "graphtide propagate edges.csv --features features.csv -o smoothed.parquet",
    ),
    (
        "Join each point to its 50 nearest, leaving out the fifth column",
        "graphtide knn iris.csv --ignore 5 --k 50",
    ),
    (
        "See the graph that the last 30 days make",
        "graphtide edges payments.csv --time paid_at --window 30d",
    ),
    (
        "Score a clustering against true classes",
        "graphtide evaluate edges.csv clusters.csv --classes truth.csv",
    ),
    (
        "Run a pipeline on three local processes",
        "graphtide run pipeline.toml --processes 3",
    ),
    (
        "Try a pipeline's settings and connections",
        "graphtide check pipeline.toml",
    ),
    (
        "Write a graph and changes to it",
        "graphtide generate social --nodes 100000 -o edges.csv --updates changes.csv",
    ),
    (
        "Print the script for bash; load it with source <(graphtide completions bash)",
        "graphtide completions bash",
    ),
];

/// How many of the examples the program's own help shows.
const INTRODUCTORY: usize = 3;

fn examples_of(command: &str) -> impl Iterator<Item = &(&str, &str)> {
    EXAMPLES
        .iter()
        .filter(move |(_, line)| line.split(' ').nth(1) == Some(command))
}

fn after_help<'a>(
    command: Command,
    examples: impl Iterator<Item = &'a (&'a str, &'a str)>,
) -> Command {
    let style = *command.get_styles().get_header();
    let examples: Vec<_> = examples
        .map(|(purpose, line)| format!("  # {purpose}\n  {line}"))
        .collect();
    let heading = if examples.len() == 1 {
        "Example"
    } else {
        "Examples"
    };
    command.after_help(format!(
        "{style}{heading}:{style:#}\n{}",
        examples.join("\n\n")
    ))
}

/// Ends the help of the program, and of each command, with its examples.
pub fn with_examples(root: Command) -> Command {
    after_help(root, EXAMPLES.iter().take(INTRODUCTORY)).mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        after_help(command, examples_of(&name))
    })
}

#[derive(Args)]
pub struct Completions {
    /// The shell that is to load them
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut root: Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "graphtide", &mut script);
        match std::io::stdout().write_all(&script) {
            Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => {
                Err(Failure::OutputClosed)
            }
            written => written.attempting("write the completions"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{EXAMPLES, examples_of};
    use crate::cli::command;

    #[test]
    fn every_command_shows_an_example() {
        for command in command().get_subcommands_mut() {
            let name = command.get_name().to_owned();
            let (_, line) = examples_of(&name)
                .next()
                .unwrap_or_else(|| panic!("{name} needs a line in EXAMPLES"));
            assert!(command.render_help().to_string().contains(line));
        }
    }

    #[test]
    fn every_example_parses() {
        for (_, line) in EXAMPLES {
            if let Err(error) = command().try_get_matches_from(line.split(' ')) {
                panic!("{line}: {error}");
            }
        }
    }
}
