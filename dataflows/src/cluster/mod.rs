//! Where the workers run: threads of this process, or several processes joined by TCP.

mod handshake;
mod local;
mod mesh;
mod pulse;
pub mod supervisor;
pub mod traffic;

use std::any::Any;
use std::net::TcpStream;
use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use timely::CommunicationConfig;
use timely::communication::Hooks;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::allocator::{AllocatorBuilder, ProcessBuilder};

use crate::blueprint::Blueprint;
use crate::failure::{Attempting, Failure, Result};
use handshake::Credentials;
use mesh::Membership;

const SECRET_VARIABLE: &str = "GRAPHTIDE_SECRET";

#[derive(Clone, Default, Args)]
#[command(next_help_heading = "Threads and processes")]
pub struct ClusterOptions {
    /// Threads in each process [default: the cores, shared among local processes]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    workers: Option<u16>,
    /// Start this many processes on this machine
    #[arg(long, value_name = "N", conflicts_with = "hosts", value_parser = clap::value_parser!(u16).range(1..=256))]
    processes: Option<u16>,
    /// Join a cluster: a file with one host:port a line. Off loopback, set GRAPHTIDE_SECRET too
    #[arg(long, value_name = "FILE", requires = "process")]
    hosts: Option<PathBuf>,
    /// This process's line of --hosts, from 0. Process 0 reads the input and writes the results
    #[arg(long, value_name = "I", requires = "hosts")]
    process: Option<usize>,
    /// A pipeline's secret, which comes before the environment's.
    #[arg(skip)]
    pub secret: Option<String>,
}

/// This process's place among the others, with its sockets open.
pub struct Network {
    pub index: usize,
    workers: usize,
    /// By process; `None` for this one.
    sockets: Vec<Option<TcpStream>>,
    /// Spare connections between process 0 and each other process, in order.
    pub feeds: Vec<TcpStream>,
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

impl ClusterOptions {
    /// Whether this is process 0.
    pub fn leads(&self) -> bool {
        self.process.unwrap_or(0) == 0 && !local::is_copy()
    }

    fn workers(&self, local_processes: usize) -> usize {
        self.workers
            .map_or((cores() / local_processes).max(1), usize::from)
    }

    /// Gathers the other processes and sends them the blueprint. They must have been given the
    /// same `job`.
    pub fn lead(&self, blueprint: &Blueprint, job: &str) -> Result<Network> {
        let processes = usize::from(self.processes.unwrap_or(1));
        match self.membership(job)? {
            Some(membership) => membership.lead(membership.listen()?, blueprint, || Ok(())),
            None if processes > 1 => local::lead(processes, self.workers(processes), blueprint),
            None => Ok(Network::alone(0, self.workers(1))),
        }
    }

    /// Joins process 0, and returns its blueprint.
    pub fn follow(&self, job: &str) -> Result<(Network, Blueprint)> {
        self.membership(job)?
            .map_or_else(local::accept, Ok)?
            .follow()
    }

    fn membership(&self, job: &str) -> Result<Option<Membership>> {
        let Some((path, index)) = self.hosts.as_ref().zip(self.process) else {
            return Ok(None);
        };
        let file = path.display();
        let text = std::fs::read_to_string(path)
            .map_err(|cause| Failure::Usage(format!("cannot read {file}: {cause}")))?;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let hosts: Vec<String> = lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(String::from)
            .collect();
        if index >= hosts.len() {
            return Err(Failure::Usage(format!(
                "--process is {index}, but {file} lists {} hosts, numbered from 0",
                hosts.len()
            )));
        }
        let addresses = hosts
            .iter()
            .map(|host| mesh::resolve(host))
            .collect::<Result<Vec<_>>>()?;
        let secret = self
            .secret
            .clone()
            .unwrap_or_else(|| std::env::var(SECRET_VARIABLE).unwrap_or_default());
        if secret.is_empty() && addresses.iter().any(|address| !address.ip().is_loopback()) {
            return Err(Failure::Usage(format!(
                "{file} lists a host that is not on loopback, so the processes must share a secret\nhint: set {SECRET_VARIABLE}, or secret under [cluster] in a pipeline, to the same long random text for each"
            )));
        }
        let local_processes = addresses
            .iter()
            .filter(|address| address.ip() == addresses[index].ip())
            .count();
        let credentials = Credentials::new(&secret, &format!("{} processes; {job}", hosts.len()));
        Ok(Some(Membership {
            index,
            addresses,
            workers: self.workers(local_processes),
            credentials,
        }))
    }
}

impl Network {
    /// A process that has yet to be joined to any other.
    fn alone(index: usize, workers: usize) -> Self {
        Self {
            index,
            workers,
            sockets: (0..=index).map(|_| None).collect(),
            feeds: Vec::new(),
        }
    }

    pub fn processes(&self) -> usize {
        self.sockets.len()
    }

    pub fn has_peers(&self) -> bool {
        self.sockets.len() > 1
    }

    pub fn has_cores_to_spin(&self) -> bool {
        !self.has_peers() && self.workers <= cores()
    }

    /// Hands the sockets to timely. The box must outlive the workers.
    pub fn allocators(self) -> Result<(Vec<AllocatorBuilder>, Box<dyn Any + Send>)> {
        if !self.has_peers() {
            return CommunicationConfig::Process(self.workers)
                .try_build()
                .map_err(Failure::Run);
        }
        let mut hooks = Hooks::default();
        // Otherwise timely keeps every buffer that a burst has needed.
        hooks.refill.limit = Some(2);
        let threads = ProcessBuilder::new_typed_vector(self.workers, hooks.refill.clone(), None);
        let (builders, guard) = initialize_networking_from_sockets(
            threads,
            self.sockets
                .into_iter()
                .map(|socket| socket.map(traffic::Counted))
                .collect(),
            self.index,
            self.workers,
            hooks,
        )
        .attempting("start networking")?;
        Ok((
            builders.into_iter().map(AllocatorBuilder::Tcp).collect(),
            Box::new(guard),
        ))
    }
}
