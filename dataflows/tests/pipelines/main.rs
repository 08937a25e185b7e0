//! Pipelines and streaming commands, driven through the real program.

mod changes;
mod cluster;
mod configuration;
mod crashes;
mod faults;
mod following;
#[path = "../http/mod.rs"]
mod http;
mod model;
mod restarts;
mod services;
mod shared_data;
mod site;
mod windows;
