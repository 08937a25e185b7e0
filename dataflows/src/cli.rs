//! The command line: what was typed is parsed here, and checked by what runs it.

use std::process::ExitCode;

use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand};

use crate::failure::{Failure, Result};
use crate::job::Job;
use crate::views::Algorithm;
use crate::{cluster, engine, evaluate, generate};

/// The commands that are not an algorithm.
#[derive(Subcommand)]
enum Tool {
    /// Score a clustering, against its graph and optionally against true classes
    Evaluate(Box<evaluate::Evaluate>),
    /// Write a seeded graph and a stream of changes to it
    Generate(generate::Generate),
}

fn command() -> Command {
    let root = Command::new("graphtide").version(env!("CARGO_PKG_VERSION"));
    let with_job_options = |algorithm: Command| {
        let about = algorithm.get_about().cloned().unwrap_or_default();
        Job::augment_args(algorithm).about(about).long_about(None)
    };
    let root = Tool::augment_subcommands(
        Algorithm::augment_subcommands(root).mut_subcommands(with_job_options),
    );
    root.about(env!("CARGO_PKG_DESCRIPTION"))
        .long_about(None)
        .subcommand_required(true)
        .arg_required_else_help(true)
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let invitation = std::env::var(cluster::LEADER_VARIABLE).ok();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .init();
    exit_on_panic(invitation.is_some());
    let outcome = match invitation {
        Some(invitation) => cluster::follow_parent(&invitation)
            .and_then(|(network, blueprint)| engine::follow(network, blueprint)),
        None => run(&command().get_matches()),
    };
    match outcome {
        Ok(()) | Err(Failure::OutputClosed) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("error: {failure}");
            failure.exit_status().into()
        }
    }
}

fn run(matches: &ArgMatches) -> Result<()> {
    let (name, options) = matches.subcommand().expect("a subcommand is required");
    if Algorithm::has_subcommand(name) {
        return parsed::<Job>(options).run(name, parsed(matches));
    }
    match parsed(matches) {
        Tool::Evaluate(evaluate) => evaluate.run(),
        Tool::Generate(generate) => generate.run(),
    }
}

fn parsed<T: FromArgMatches>(matches: &ArgMatches) -> T {
    T::from_arg_matches(matches).unwrap_or_else(|error| error.exit())
}

/// A worker that panics would leave the others waiting for ever, so it ends the process. That is
/// also how timely reports a lost peer.
fn exit_on_panic(parent_reports: bool) {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let thread = std::thread::current();
        let link = thread.name().and_then(|name| {
            name.strip_prefix("timely:recv-")
                .or(name.strip_prefix("timely:send-"))
        });
        match link {
            Some(_) if parent_reports => {}
            Some(process) => eprintln!(
                "error: lost the connection to process {process}; its own log says why it stopped"
            ),
            None => report(panic),
        }
        std::process::exit(1);
    }));
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_options_are_consistent() {
        super::command().debug_assert();
    }
}
