//! `demo`: generated payments, six views of them, and the dashboard.

mod stream;

use std::time::Duration;

use clap::Args;
use graphtide_algorithms::ClusterIds;
use graphtide_sources::{Op, Positions, Record, Records};
use serde_json::json;

use crate::blueprint::{Blueprint, Filters, GraphOptions};
use crate::cluster::{ClusterOptions, supervisor};
use crate::engine::Engine;
use crate::failure::Result;
use crate::generate::Payments;
use crate::http::{Access, Feed, HttpOptions};
use crate::pipeline::{self, Closed, Leader, Outlet, Pace, Plan, Seeding, Source, Until};
use stream::Paced;

const PAYMENTS: usize = 0;
/// The window holds this many payments for each account.
const REMEMBERED: u64 = 5;
const EPOCH_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct Demo {
    /// Payments a second
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    rate: u32,
    /// Accounts; there is a fraud ring for each 400
    #[arg(long, default_value_t = 4000, value_parser = clap::value_parser!(u32).range(400..=1_000_000))]
    accounts: u32,
    /// The same seed gives the same payments
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    http: HttpOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Demo {
    pub fn run(self) -> Result<()> {
        supervisor::supervise(false)?;
        let Self {
            rate,
            accounts,
            seed,
            ..
        } = self;
        let (payments, window) = (
            Payments::new(accounts, seed),
            REMEMBERED * u64::from(accounts),
        );
        let blueprint = blueprint(&payments, window)?;
        let open = move |_: &Positions| Ok(Paced::new(Payments::new(accounts, seed), window, rate));
        let mut plan = Plan {
            sources: vec![Source::local(
                "payments",
                blueprint.needs(PAYMENTS, 1),
                open,
            )],
            pace: Pace {
                interval: EPOCH_INTERVAL,
                ..Pace::default()
            },
            until: Until::Stopped,
            is_durable: false,
            fingerprint: format!("{blueprint:?}"),
            blueprint,
        };
        if !self.cluster.leads() {
            return pipeline::follow(plan, &self.cluster);
        }
        let (seedings, leader) = (seedings(&plan.blueprint, &payments), Leader::new(&plan));
        let feed = leader.serve(Access::new(self.http.listen.as_deref(), None)?, &mut plan)?;
        leader.run(
            plan,
            &self.cluster,
            vec![Positions::default()],
            seedings,
            |_, _, _| Ok(Shown(feed)),
        )
    }
}

/// The views, over the last `window` payments.
fn blueprint(payments: &Payments, window: u64) -> Result<Blueprint> {
    let all = GraphOptions {
        window: Some(window.to_string()),
        ..GraphOptions::default()
    };
    let large = GraphOptions {
        filters: Filters {
            min_weight: Some(Payments::LARGE),
            ..Filters::default()
        },
        ..all.clone()
    };
    let known: Vec<_> = payments.known_fraud().take(20).collect();
    let views = [
        ("rings", &large, json!({ "algorithm": "components" })),
        (
            "risk",
            &all,
            json!({ "algorithm": "labels", "seeds": "known accounts", "decay": 0.03, "tolerance": 0.003 }),
        ),
        (
            "influence",
            &all,
            json!({ "algorithm": "pagerank", "tolerance": 0.01 }),
        ),
        (
            "associates",
            &all,
            json!({ "algorithm": "ppr", "source": known, "top": 16, "epsilon": 1e-5 }),
        ),
        (
            "cells",
            &all,
            json!({ "algorithm": "affinity", "levels": 3, "linkage": "max", "threshold": Payments::LARGE }),
        ),
        (
            "circles",
            &all,
            json!({ "algorithm": "coconductance", "exponent": 2.0 }),
        ),
    ];
    let mut blueprint = Blueprint::new();
    for (name, graph, options) in views {
        let algorithm = serde_json::from_value(options).expect("the options are valid");
        blueprint.add_view(name, algorithm, graph, vec![PAYMENTS], ClusterIds::Sticky)?;
    }
    Ok(blueprint)
}

fn seedings(blueprint: &Blueprint, payments: &Payments) -> Vec<Seeding> {
    let mut known = Records::default();
    payments
        .seeds()
        .for_each(|(node, label)| known.push(Record::new(Op::Insert, &node, label)));
    let seedings = blueprint
        .views
        .iter()
        .enumerate()
        .filter_map(|(view, plan)| {
            let spec = plan.algorithm.view().anchors()?;
            let mut seeding = Seeding::new(view, &spec, None, Default::default());
            if spec.source.is_some() {
                seeding.apply(&known);
            }
            Some(seeding)
        });
    seedings.collect()
}

/// The epochs go to the server and nowhere else.
struct Shown(Feed);

impl Outlet for Shown {
    fn close(&mut self, _: &Engine, closed: Closed) -> Result<()> {
        self.0.publish(&closed.epoch);
        Ok(())
    }

    fn tend(&mut self, _: &mut Engine) -> Result<bool> {
        Ok(true)
    }

    fn finish(self, _: &Engine, _: &[Seeding], verdict: Result<()>) -> Result<()> {
        verdict
    }
}
