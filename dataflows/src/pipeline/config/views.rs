//! `[graph]` and `[views.NAME]`. Their keys are the flags of the algorithm commands, and go through
//! the same parser, so that an option has one name, one default and one check.

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Subcommand};
use serde_json::Value;

use super::document::Section;
use crate::blueprint::GraphOptions;
use crate::failure::Result;
use crate::views::Algorithm;

pub struct ViewSettings {
    pub algorithm: Algorithm,
    pub graph: GraphOptions,
    /// The names of its sources, if the file gives them.
    pub edges: Option<Vec<String>>,
}

/// Checks `[graph]` alone, so that a fault in it is not laid at a view's door.
pub fn check_graph(graph: &Section) -> Result<()> {
    let command = GraphOptions::augment_args(Command::new("graph"));
    parse(&mut graph.clone(), &command.clone(), command, &[]).map(drop)
}

pub fn view(graph: &Section, mut view: Section) -> Result<ViewSettings> {
    let root = Algorithm::augment_subcommands(Command::new("view"))
        .mut_subcommands(GraphOptions::augment_args);
    let names: Vec<_> = root.get_subcommands().map(Command::get_name).collect();
    let name = names[view.choose("algorithm", &names)?];
    for (key, value) in &graph.keys {
        view.keys.entry(key).or_insert_with(|| value.clone());
    }
    let (matches, edges) = parse(
        &mut view,
        root.find_subcommand(name).expect("it was listed"),
        root.clone(),
        &[name],
    )?;
    let options = matches.subcommand_matches(name).expect("it was given");
    Ok(ViewSettings {
        algorithm: Algorithm::from_arg_matches(&matches).map_err(|cause| view.fault(cause))?,
        graph: GraphOptions::from_arg_matches(options).map_err(|cause| view.fault(cause))?,
        edges,
    })
}

fn key_of(arg: &Arg) -> String {
    arg.get_long().unwrap_or_default().replace('-', "_")
}

/// Has `root` parse `words` and then the section's keys, which must be the flags of `command`.
fn parse(
    section: &mut Section,
    command: &Command,
    root: Command,
    words: &[&str],
) -> Result<(ArgMatches, Option<Vec<String>>)> {
    let known: Vec<_> = command
        .get_arguments()
        .map(key_of)
        .chain(["edges".into()])
        .collect();
    section.allow(&known)?;
    if let Some(one @ Value::String(_)) = section.keys.get_mut("edges") {
        *one = vec![one.take()].into();
    }
    let edges = section.take("edges")?;
    let mut line: Vec<_> = words.iter().map(ToString::to_string).collect();
    for arg in command.get_arguments() {
        let (key, flag) = (
            key_of(arg),
            format!("--{}", arg.get_long().unwrap_or_default()),
        );
        match (section.keys.get(&key), arg.get_action()) {
            (None, _) | (Some(Value::Bool(false)), ArgAction::SetTrue) => {}
            (Some(Value::Bool(true)), ArgAction::SetTrue) => line.push(flag),
            (Some(_), ArgAction::SetTrue) => {
                return Err(section.fault(format!("{key} must be true or false, without quotes")));
            }
            (Some(Value::Array(items)), ArgAction::Append) => {
                line.extend(items.iter().map(|item| format!("{flag}={}", text(item))))
            }
            (Some(Value::Array(_) | Value::Object(_)), _) => {
                return Err(section.fault(format!("{key} takes a single value")));
            }
            (Some(value), _) => line.push(format!("{flag}={}", text(value))),
        }
    }
    let matches = root
        .no_binary_name(true)
        .try_get_matches_from(line)
        .map_err(|error| {
            let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
            let key = context(ContextKind::InvalidArg)
                .split(' ')
                .next()
                .unwrap_or_default()
                .trim_start_matches('-')
                .replace('-', "_");
            let value = context(ContextKind::InvalidValue);
            section.fault(match (error.kind(), std::error::Error::source(&error)) {
                (ErrorKind::MissingRequiredArgument, _) => format!("{key} is missing"),
                (ErrorKind::InvalidValue, _) => format!(
                    "{key} cannot be {value:?}\nhint: the choices are {}",
                    context(ContextKind::ValidValue)
                ),
                (_, Some(cause)) => format!("{key} cannot be {value:?}: {cause}"),
                (kind, None) => format!("{key}: {kind}"),
            })
        })?;
    Ok((matches, edges))
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}
