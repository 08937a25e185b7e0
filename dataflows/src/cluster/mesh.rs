//! Opens the connections between every two processes, which may start in any order.
//!
//! All call process 0, which answers with the blueprint and the worker count once it has heard
//! from everyone. Then each calls the processes below it.

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tracing::{info, warn};

use super::handshake::{Credentials, Refusal, Side, receive, send};
use super::{Network, local, pulse, supervisor};
use crate::blueprint::Blueprint;
use crate::failure::{Attempting, Failure, Result};

const POLL: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_millis(50);
const RETRY_AFTER_MISMATCH: Duration = Duration::from_secs(2);
const REMIND: Duration = Duration::from_secs(10);

pub struct Membership {
    pub index: usize,
    /// By process. Port 0 means any free port.
    pub addresses: Vec<SocketAddr>,
    /// The most threads that this process wants; all use the least.
    pub workers: usize,
    pub credentials: Credentials,
}

/// Two processes are joined by this many connections: for timely, for heartbeats and for sources.
const LANES: usize = 3;

type Link = [TcpStream; LANES];

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Hello {
    index: usize,
    /// The same for the connections of one link.
    attempt: u64,
    lane: usize,
    port: u16,
    workers: usize,
}

#[derive(Serialize, Deserialize)]
struct Welcome {
    workers: usize,
    ports: Vec<u16>,
    blueprint: Blueprint,
}

pub fn resolve(host: &str) -> Result<SocketAddr> {
    let address = host
        .to_socket_addrs()
        .and_then(|mut found| found.next().ok_or(std::io::ErrorKind::NotFound.into()));
    address.map_err(|cause| {
        Failure::Usage(format!(
            "cannot resolve {host:?}: {cause}\nhint: write each line of the hosts file as host:port"
        ))
    })
}

impl Membership {
    pub fn listen(&self) -> Result<TcpListener> {
        let address = self.addresses[self.index];
        TcpListener::bind(address).attempting(format_args!("listen on {address}"))
    }

    /// `check` is called while waiting, and may give up.
    pub fn lead(
        &self,
        listener: TcpListener,
        blueprint: &Blueprint,
        check: impl FnMut() -> Result<()>,
    ) -> Result<Network> {
        let callers = self.answer(&self.greet(listener), check)?;
        let hellos = || callers.iter().map(|(hello, _)| hello);
        let welcome = Welcome {
            workers: hellos()
                .map(|hello| hello.workers)
                .fold(self.workers, usize::min),
            ports: std::iter::once(0)
                .chain(hellos().map(|hello| hello.port))
                .collect(),
            blueprint: blueprint.clone(),
        };
        let mut network = Network::alone(0, welcome.workers);
        for (hello, mut link) in callers {
            if let Err(cause) = send(&mut link[0], &welcome) {
                supervisor::peer_lost(&format!("cannot reach process {}: {cause}", hello.index));
            }
            network.join(hello.index, link);
        }
        Ok(network)
    }

    pub fn follow(&self) -> Result<(Network, Blueprint)> {
        let listener = self.listen()?;
        let port = listener.local_addr().attempting("listen")?.port();
        let greeted = self.greet(listener);
        let mut leader = self.call(0, self.addresses[0], port)?;
        let Welcome {
            workers,
            ports,
            blueprint,
        } = receive(&mut leader[0]).unwrap_or_else(|_| {
            supervisor::peer_lost("process 0 hung up before the cluster had formed")
        });
        let mut network = Network::alone(self.index, workers);
        network.join(0, leader);
        for (process, &its_port) in ports.iter().enumerate().take(self.index).skip(1) {
            let address = SocketAddr::new(self.addresses[process].ip(), its_port);
            network.join(process, self.call(process, address, port)?);
        }
        for (hello, link) in self.answer(&greeted, || Ok(()))? {
            network.join(hello.index, link);
        }
        Ok((network, blueprint))
    }

    fn call(&self, process: usize, address: SocketAddr, own_port: u16) -> Result<Link> {
        let mut reminded = Instant::now();
        loop {
            let attempt = fastrand::u64(..);
            let connect = |lane| {
                let hello = Hello {
                    index: self.index,
                    attempt,
                    lane,
                    port: own_port,
                    workers: self.workers,
                };
                let mut socket = TcpStream::connect_timeout(&address, REMIND)
                    .map_err(|cause| Refusal::Stranger(cause.to_string()))?;
                self.credentials.prove(&mut socket, Side::Caller)?;
                send(&mut socket, &hello)?;
                Ok::<_, Refusal>(socket)
            };
            match connect(0).and_then(|first| Ok([first, connect(1)?, connect(2)?])) {
                Ok(link) => return Ok(link),
                Err(Refusal::Mismatch(cause)) => {
                    let fact = format!("cannot join process {process} at {address}: {cause}");
                    if supervisor::generation() == 0 {
                        return Err(Failure::Usage(fact));
                    }
                    // We belonged to this cluster, so it is being changed, and our files may be next.
                    std::thread::sleep(RETRY_AFTER_MISMATCH);
                    supervisor::peer_lost(&fact);
                }
                // Whoever a copy calls was listening before it was told to, and so has ended.
                Err(Refusal::Stranger(cause)) if local::is_copy() => supervisor::peer_lost(&cause),
                Err(Refusal::Stranger(cause)) if reminded.elapsed() > REMIND => {
                    info!("waiting for process {process} at {address}: {cause}");
                    reminded = Instant::now();
                }
                Err(_) => {}
            }
            std::thread::sleep(RETRY);
        }
    }

    /// Answers the port for as long as the process lives, and passes on those who prove themselves.
    fn greet(&self, listener: TcpListener) -> mpsc::Receiver<(Hello, TcpStream)> {
        let (sender, greeted) = mpsc::channel();
        let credentials = self.credentials.clone();
        std::thread::spawn(move || {
            loop {
                let Ok((mut socket, from)) = listener.accept() else {
                    std::thread::sleep(RETRY);
                    continue;
                };
                let (credentials, sender) = (credentials.clone(), sender.clone());
                // On its own thread, so that a silent stranger holds nobody up.
                _ = std::thread::Builder::new().spawn(move || {
                    let proven = credentials.prove(&mut socket, Side::Listener);
                    let cause = match proven.and_then(|()| Ok(receive::<Hello>(&mut socket)?)) {
                        Ok(hello) => match sender.send((hello, socket)) {
                            Ok(()) => return,
                            Err(_) => format!("the cluster already has a process {}", hello.index),
                        },
                        Err(Refusal::Stranger(cause) | Refusal::Mismatch(cause)) => cause,
                    };
                    warn!("refused a connection from {from}: {cause}");
                });
            }
        });
        greeted
    }

    /// Waits for each process above this one, and returns them in order.
    fn answer(
        &self,
        greeted: &mpsc::Receiver<(Hello, TcpStream)>,
        mut check: impl FnMut() -> Result<()>,
    ) -> Result<Vec<(Hello, Link)>> {
        let expected = self.index + 1..self.addresses.len();
        let mut partial = BTreeMap::<u64, Vec<_>>::new();
        let mut callers = BTreeMap::new();
        let mut reminded = Instant::now();
        while callers.len() < expected.len() {
            if let Ok((hello, socket)) = greeted.recv_timeout(POLL)
                && expected.contains(&hello.index)
            {
                let mut sockets = partial.remove(&hello.attempt).unwrap_or_default();
                sockets.push((hello.lane, socket));
                sockets.sort_by_key(|socket| socket.0);
                match <[_; LANES]>::try_from(sockets) {
                    Ok(link) => {
                        _ = callers.insert(hello.index, (hello, link.map(|socket| socket.1)))
                    }
                    Err(sockets) => _ = partial.insert(hello.attempt, sockets),
                }
            }
            check()?;
            if reminded.elapsed() > REMIND {
                let missing: Vec<_> = expected
                    .clone()
                    .filter(|process| !callers.contains_key(process))
                    .collect();
                info!("waiting for processes {missing:?}");
                reminded = Instant::now();
            }
        }
        Ok(callers.into_values().collect())
    }
}

impl Network {
    fn join(&mut self, process: usize, [timely, heartbeats, feed]: Link) {
        pulse::watch(process, heartbeats);
        self.sockets
            .resize_with(self.sockets.len().max(process + 1), || None);
        self.sockets[process] = Some(timely);
        if process == 0 || self.index == 0 {
            self.feeds.push(feed);
        }
    }
}
