//! Options for the files that say something about nodes: seeds, sources, features and classes.

use clap::Args;
use graphtide_sources::ReadOptions;

/// `--header` speaks of the edges alone; applied to another file it could drop a row in silence.
#[derive(Args)]
#[command(next_help_heading = "Reading the input")]
pub struct SideFiles {
    /// Whether files of seeds, sources or classes start with a header [default: told from the content]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    nodes_header: Option<bool>,
}

impl SideFiles {
    /// Adds to `own` the options that concern such a file, some of them the `edges`' too.
    pub fn options(&self, own: &ReadOptions, edges: &ReadOptions) -> ReadOptions {
        ReadOptions {
            encoding: edges.encoding.clone(),
            skip_bad: edges.skip_bad,
            header: self.nodes_header.or(own.header),
            ..own.clone()
        }
    }
}
