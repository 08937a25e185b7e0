//! `[sources.NAME]`, and what the views use each source for.

use std::collections::BTreeMap;
use std::path::Path;

use graphtide_sources::{Column, Needs, OnReplace, ReadOptions, Shape, SourceConfig};
use serde_json::Value;

use super::document::{Section, unknown};
use crate::blueprint::{Blueprint, GraphOptions, SourceId};
use crate::failure::Result;
use crate::pipeline::{Seeding, Source, settle_dimensions};
use crate::state::SourceEntry;
use crate::views::AnchorSpec;

/// The keys that decide what a record means, as opposed to how it is fetched or spelt.
const MEANING: [&str; 15] = [
    "columns",
    "src",
    "dst",
    "weight",
    "time",
    "op",
    "key",
    "where",
    "src_type",
    "dst_type",
    "weight_scale",
    "id",
    "no_id",
    "ignore",
    "vector",
];

pub struct SourceSettings {
    pub name: String,
    pub config: SourceConfig,
    section: Section,
    /// What its records stand for, once a view has said.
    shape: Option<Shape>,
    bipartite: Option<bool>,
}

pub struct Sources(pub Vec<SourceSettings>);

impl Sources {
    pub fn read(sections: Vec<(String, Section)>, folder: &Path) -> Result<Self> {
        let read = |(name, section): (String, Section)| {
            let section = section.expanded()?;
            section.clone().choose("type", &["file", "kafka"])?;
            let mut config: SourceConfig = section.parse(&[])?;
            if let SourceConfig::File(file) = &mut config {
                file.path = folder.join(&file.path);
            }
            Ok(SourceSettings {
                name,
                config,
                section,
                shape: None,
                bipartite: None,
            })
        };
        sections
            .into_iter()
            .map(read)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn find(&self, name: &str, user: &Section) -> Result<SourceId> {
        let names: Vec<_> = self.0.iter().map(|source| source.name.as_str()).collect();
        names
            .iter()
            .position(|other| *other == name)
            .ok_or_else(|| user.fault(unknown("source", name, &names)))
    }

    /// The sources of a view's edges: those named, or else all that give no anchors.
    pub fn for_edges(
        &mut self,
        names: Option<&[String]>,
        graph: &GraphOptions,
        view: &Section,
    ) -> Result<Vec<SourceId>> {
        let mut ids: Vec<_> = match names {
            Some(names) => names
                .iter()
                .map(|name| self.find(name, view))
                .collect::<Result<_>>()?,
            None => (0..self.0.len())
                .filter(|&id| self.0[id].shape.is_none_or(|shape| shape == Shape::Edges))
                .collect(),
        };
        ids.sort_unstable();
        ids.dedup();
        if ids.is_empty() {
            return Err(view.fault("it has no source of edges\nhint: add a [sources.NAME] table, and name it in edges under [graph]"));
        }
        for &id in &ids {
            let source = &mut self.0[id];
            source.use_as(Shape::Edges)?;
            if source.bipartite.replace(graph.bipartite) == Some(!graph.bipartite) {
                return Err(source.section.fault(
                    "bipartite renames its ids, so the views that read it must agree on that",
                ));
            }
            graph.type_ends(source.options());
            if source.reloads_without_keys() && ids.len() > 1 {
                return Err(source.section.fault(
                    "it cannot be reloaded, because its edges are added to those of other sources\nhint: set key to a column that tells its records apart",
                ));
            }
        }
        Ok(ids)
    }

    pub fn for_anchors(&mut self, spec: &AnchorSpec<'_>, view: &Section) -> Result<()> {
        if spec.validate.is_some() {
            return Err(view
                .fault("validate is for the algorithm's own command, which reports the accuracy"));
        }
        let Some(name) = spec.source else {
            if spec.shape == Shape::Vectors {
                let key = format!("{}s", spec.noun);
                return Err(view.fault(format!(
                    "{key} is missing\nhint: set {key} to the name of a source"
                )));
            }
            return Ok(());
        };
        let id = self.find(name, view)?;
        let source = &mut self.0[id];
        source.use_as(spec.shape)?;
        let options = source.options();
        for (own, given) in [
            (&mut options.src, &spec.read.src),
            (&mut options.dst, &spec.read.dst),
        ] {
            if given
                .as_ref()
                .is_some_and(|given| own.get_or_insert_with(|| given.clone()) != given)
            {
                return Err(view.fault(format!(
                    "it reads source {name:?} by other fields than the source or another view does"
                )));
            }
        }
        // A list of seeds is edited in place, and means what it says now.
        if let SourceConfig::File(file) = &mut source.config
            && !source.section.keys.contains_key("on_replace")
        {
            file.on_replace = OnReplace::Reload;
        }
        Ok(())
    }

    /// Settles the dimensions of each source of vectors, and tells the views that read it.
    pub fn settle_dimensions(&mut self, blueprint: &mut Blueprint) -> Result<()> {
        for source in self
            .0
            .iter_mut()
            .filter(|source| source.shape == Some(Shape::Vectors))
        {
            let paths = match &source.config {
                SourceConfig::File(file) => vec![file.path.clone()],
                SourceConfig::Kafka(_) => Vec::new(),
            };
            let dimensions = settle_dimensions(&paths, source.options())
                .map_err(|failure| source.section.blame(failure))?;
            for view in &mut blueprint.views {
                let spec = view.algorithm.view().anchors();
                if spec.is_some_and(|spec| spec.source == Some(&source.name)) {
                    view.algorithm.set_dimensions(dimensions);
                }
            }
        }
        Ok(())
    }

    /// The sources, ready to be opened.
    pub fn plan(&self, blueprint: &Blueprint) -> Result<Vec<Source>> {
        let plan = |(id, source): (_, &SourceSettings)| {
            let needs = match source.shape {
                Some(Shape::Edges) => blueprint.needs(id, crate::cluster::cores()),
                Some(shape) => Seeding::needs(shape),
                None => return Err(source.section.fault("no view reads it\nhint: name it in edges under [graph], or as a view's seeds or sources")),
            };
            Ok(Source::configured(
                &source.name,
                source.config.clone(),
                needs,
            ))
        };
        self.0.iter().enumerate().map(plan).collect()
    }
}

impl SourceSettings {
    fn use_as(&mut self, shape: Shape) -> Result<()> {
        match self.shape.replace(shape) {
            Some(other) if other != shape => Err(self.section.fault(format!(
                "it is used for both {} and {}\nhint: give each use a source of its own",
                role(other),
                role(shape)
            ))),
            _ => Ok(()),
        }
    }

    fn reloads_without_keys(&self) -> bool {
        let SourceConfig::File(file) = &self.config else {
            return false;
        };
        let has_keys = file.read.key.is_some() || file.read.columns.contains(&Column::Key);
        file.on_replace == OnReplace::Reload && !has_keys
    }

    fn options(&mut self) -> &mut ReadOptions {
        match &mut self.config {
            SourceConfig::File(config) => &mut config.read,
            SourceConfig::Kafka(config) => &mut config.read,
        }
    }

    /// What the state remembers of it.
    pub fn entry(&self, needs: Needs) -> SourceEntry {
        let options =
            serde_json::to_value(self.config.read_options()).expect("options are plain data");
        let mut meaning: BTreeMap<String, Value> =
            MEANING.map(|key| (key.into(), options[key].clone())).into();
        let (key, origin) = match &self.config {
            // The folders above it may move.
            SourceConfig::File(file) => (
                "path",
                file.path
                    .file_name()
                    .unwrap_or_default()
                    .display()
                    .to_string(),
            ),
            SourceConfig::Kafka(kafka) => ("topic", kafka.topic.clone()),
        };
        if needs.shape == Shape::Vectors {
            meaning.insert("dimensions".into(), options["dimensions"].clone());
        }
        meaning.extend([
            (key.into(), origin.into()),
            ("the use".into(), role(needs.shape).into()),
        ]);
        SourceEntry {
            name: self.name.clone(),
            meaning,
            reloads: self.reloads_without_keys(),
            reads_weights: needs.weights,
            takes_negative_weights: needs.negative_weights,
        }
    }
}

fn role(shape: Shape) -> &'static str {
    match shape {
        Shape::Edges => "edges",
        Shape::Seeds => "seeds",
        Shape::Ids => "ids",
        Shape::Vectors => "vectors",
    }
}
