//! The command line: what was typed is parsed here, and checked by what runs it.

use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand};

use crate::cluster::supervisor;
use crate::failure::Result;
use crate::job::Job;
use crate::views::Algorithm;
use crate::{demo, evaluate, generate, pipeline, usage};

/// The commands that are not an algorithm.
#[derive(Subcommand)]
enum Tool {
    /// Score a clustering, against its graph and optionally against true classes
    Evaluate(Box<evaluate::Evaluate>),
    /// Run a pipeline: several sources, views and sinks, with durable state
    Run(pipeline::Run),
    /// Validate a pipeline and try each connection
    Check(pipeline::Check),
    /// Write a seeded graph and a stream of changes to it
    Generate(generate::Generate),
    /// Show the dashboard on a generated stream of payments with fraud rings
    Demo(demo::Demo),
    /// Print completions for a shell
    Completions(usage::Completions),
}

pub fn command() -> Command {
    let root = Command::new("graphtide").version(env!("CARGO_PKG_VERSION"));
    let with_job_options = |algorithm: Command| {
        let about = algorithm.get_about().cloned().unwrap_or_default();
        Job::augment_args(algorithm).about(about).long_about(None)
    };
    let root = Tool::augment_subcommands(
        Algorithm::augment_subcommands(root).mut_subcommands(with_job_options),
    );
    usage::with_examples(root)
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .long_about(None)
        .subcommand_required(true)
        .arg_required_else_help(true)
}

/// Runs the command that the process was given, and exits.
pub fn main() -> ! {
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .init();
    supervisor::exit_on_panic();
    supervisor::exit(run(&command().get_matches()))
}

fn run(matches: &ArgMatches) -> Result<()> {
    let (name, options) = matches.subcommand().expect("a subcommand is required");
    if Algorithm::has_subcommand(name) {
        return parsed::<Job>(options).run(name, parsed(matches));
    }
    match parsed(matches) {
        Tool::Evaluate(evaluate) => evaluate.run(),
        Tool::Run(run) => run.run(),
        Tool::Check(check) => check.run(),
        Tool::Generate(generate) => generate.run(),
        Tool::Demo(demo) => demo.run(),
        Tool::Completions(completions) => completions.run(command()),
    }
}

fn parsed<T: FromArgMatches>(matches: &ArgMatches) -> T {
    T::from_arg_matches(matches).unwrap_or_else(|error| error.exit())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_options_are_consistent() {
        super::command().debug_assert();
    }
}
