//! `check`: validates a pipeline and tries each connection, changing nothing.

use std::path::PathBuf;

use clap::Args;
use graphtide_sinks::DeadLetters;

use super::config::Pipeline;
use crate::failure::{Failure, Result};
use crate::state::Recovered;

#[derive(Args)]
pub struct Check {
    /// The pipeline file
    #[arg(value_name = "PIPELINE.toml")]
    pipeline: PathBuf,
}

impl Check {
    pub fn run(self) -> Result<()> {
        let mut pipeline = Pipeline::read(&self.pipeline, true)?;
        let mut failures = Vec::new();
        let mut report = |part: String, outcome: Result<String>| match outcome {
            Ok(found) => println!("ok: {part}: {found}"),
            Err(failure) => failures.push(failure.within(part)),
        };
        for (settings, source) in pipeline.sources.0.iter().zip(&pipeline.plan.sources) {
            report(
                format!("source {}", source.name),
                settings.config.check(source.needs).map_err(Failure::from),
            );
        }
        let schema = |view: usize| {
            pipeline.plan.blueprint.views[view]
                .algorithm
                .view()
                .schema()
        };
        for (index, view) in pipeline.plan.blueprint.views.iter().enumerate() {
            let columns: Vec<_> = schema(index)
                .columns
                .into_iter()
                .map(|column| column.name)
                .collect();
            report(format!("view {}", view.name), Ok(columns.join(",")));
        }
        let sinks = pipeline.sinks.iter().map(|sink| {
            (
                format!("sink {}", sink.name),
                &sink.config,
                schema(sink.view),
            )
        });
        for (part, config, schema) in sinks.chain([(
            "dead letters".into(),
            &pipeline.dead_letters.sink,
            DeadLetters::schema(),
        )]) {
            // A run makes the state folder before it opens what is inside.
            let awaits_folder = !pipeline.state_dir.exists()
                && super::config::path_of(config).and_then(|path| path.parent())
                    == Some(&pipeline.state_dir);
            let outcome = if awaits_folder {
                Ok(())
            } else {
                config.check(&schema)
            };
            report(
                part,
                outcome.map(|()| config.to_string()).map_err(Failure::from),
            );
        }
        report(
            format!("state {}", pipeline.state_dir.display()),
            state(&mut pipeline),
        );

        let last = failures.pop();
        failures
            .iter()
            .for_each(|failure| eprintln!("error: {failure}"));
        last.map_or(Ok(()), Err)
    }
}

fn state(pipeline: &mut Pipeline) -> Result<String> {
    let recovered = pipeline
        .state_dir
        .exists()
        .then(|| Recovered::read(&pipeline.state_dir))
        .transpose()?;
    let Some(recovered) = recovered.flatten() else {
        return Ok("none yet".into());
    };
    pipeline
        .manifest()?
        .inherit(&recovered.head.manifest, &recovered.progress)?;
    Ok(format!(
        "intact, and fits this pipeline; its next epoch is {}",
        recovered.next_epoch
    ))
}
