//! Clusters, classes and communities, read from files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use foldhash::HashMap;
use graphtide_algorithms::Name;
use graphtide_sources::{FileReader, Needs, ReadOptions, Shape};

use crate::failure::{Attempting, Failure, Result};

/// Numbers for names, in the order they are met.
#[derive(Default)]
pub struct Ids {
    numbers: HashMap<Name, usize>,
    names: Vec<Name>,
}

impl Ids {
    pub fn number(&mut self, id: &str) -> usize {
        *self.numbers.entry(id.into()).or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.names.len() - 1
        })
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }
}

/// Named sets of nodes, which may overlap.
#[derive(Default)]
pub struct Groups {
    ids: Ids,
    /// Each in order, without repeats, once `tidied`.
    pub members: Vec<Vec<usize>>,
}

impl Groups {
    fn add(&mut self, group: &str, node: usize) {
        let group = self.ids.number(group);
        self.members.resize_with(self.ids.len(), Vec::new);
        self.members[group].push(node);
    }

    fn tidied(mut self) -> Self {
        for members in &mut self.members {
            members.sort_unstable();
            members.dedup();
        }
        self
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn name(&self, group: usize) -> &str {
        self.ids.names[group].as_str()
    }

    /// The groups of each of the first `nodes` nodes.
    pub fn by_node(&self, nodes: usize) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); nodes];
        for (group, members) in self.members.iter().enumerate() {
            members
                .iter()
                .filter(|&&node| node < nodes)
                .for_each(|&node| groups[node].push(group));
        }
        groups
    }

    pub fn covers_any_below(&self, nodes: usize) -> bool {
        self.missing_below(nodes) < nodes
    }

    pub fn missing_below(&self, nodes: usize) -> usize {
        self.by_node(nodes)
            .iter()
            .filter(|groups| groups.is_empty())
            .count()
    }

    /// Each node's one group, unless some node has several. A node without any gets its own.
    pub fn as_partition(&self, nodes: usize) -> Option<Vec<usize>> {
        let only = |(node, groups): (usize, Vec<usize>)| {
            (groups.len() <= 1).then(|| groups.first().copied().unwrap_or(self.len() + node))
        };
        self.by_node(nodes)
            .into_iter()
            .enumerate()
            .map(only)
            .collect()
    }
}

/// Reads `node,group` rows, with the level, if any, in the place of a key.
fn read_levels(reader: FileReader, path: &Path, ids: &mut Ids) -> Result<BTreeMap<i64, Groups>> {
    let mut levels: BTreeMap<i64, Groups> = BTreeMap::new();
    for records in reader {
        for record in records?.iter() {
            let level = record
                .key
                .map_or(Ok(1), str::parse)
                .ok()
                .filter(|_| !record.dst.is_empty());
            let level = level.ok_or_else(|| {
                Failure::Run(format!(
                    "{}: node {:?} needs a cluster, and any level must be a whole number",
                    path.display(),
                    record.src
                ))
            })?;
            levels
                .entry(level)
                .or_default()
                .add(record.dst, ids.number(record.src));
        }
    }
    Ok(levels
        .into_iter()
        .map(|(level, groups)| (level, groups.tidied()))
        .collect())
}

fn open(path: &Path, options: &ReadOptions) -> Result<FileReader> {
    let needs = Needs {
        shape: Shape::Ids,
        weights: false,
        negative_weights: true,
        times: false,
        threads: 1,
    };
    Ok(FileReader::open(&[path.into()], options, needs)?)
}

/// The clusters of each level, from the result of any clustering view or from two plain columns.
pub fn read_clusters(path: &Path, ids: &mut Ids) -> Result<BTreeMap<i64, Groups>> {
    if !path.is_file() {
        return Err(Failure::Usage(format!(
            "the clustering must be a file, and {} is not",
            path.display()
        )));
    }
    let with_levels = ReadOptions {
        key: Some("level".into()),
        ..ReadOptions::default()
    };
    read_levels(
        open(path, &with_levels).or_else(|_| open(path, &ReadOptions::default()))?,
        path,
        ids,
    )
}

pub fn read_classes(path: &Path, options: &ReadOptions, ids: &mut Ids) -> Result<Groups> {
    Ok(read_levels(open(path, options)?, path, ids)?
        .into_values()
        .next()
        .unwrap_or_default())
}

/// Each line is a community, named by its line number. Tabs, else commas, else spaces separate ids.
pub fn read_communities(path: &Path, ids: &mut Ids) -> Result<Groups> {
    let read = || {
        let (file, mut text) = (File::open(path)?, String::new());
        match path.extension().is_some_and(|extension| extension == "gz") {
            true => flate2::read::MultiGzDecoder::new(file).read_to_string(&mut text)?,
            false => (&file).read_to_string(&mut text)?,
        };
        Ok(text)
    };
    let text = read().attempting(format_args!("read {}", path.display()))?;
    let separator = ['\t', ',']
        .into_iter()
        .find(|&separator| text.contains(separator))
        .unwrap_or(' ');
    let mut groups = Groups::default();
    for (number, line) in (1..)
        .zip(text.trim_start_matches('\u{feff}').lines())
        .filter(|(_, line)| !line.starts_with('#'))
    {
        let name = u64::to_string(&number);
        line.split(separator)
            .map(str::trim)
            .filter(|id| !id.is_empty())
            .for_each(|id| groups.add(&name, ids.number(id)));
    }
    Ok(groups.tidied())
}
