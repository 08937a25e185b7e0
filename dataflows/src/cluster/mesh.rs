//! Opens a socket between every two processes, which may start in any order.
//!
//! All call process 0, which answers with the blueprint and the worker count once it has heard
//! from everyone. Then each calls the processes below it.

use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tracing::{info, warn};

use super::Network;
use super::handshake::{Credentials, Refusal, Side, receive, send};
use crate::blueprint::Blueprint;
use crate::failure::{Attempting, Failure, Result};

const POLL: Duration = Duration::from_millis(2);
const RETRY: Duration = Duration::from_millis(50);
const REMIND: Duration = Duration::from_secs(10);

pub struct Membership {
    pub index: usize,
    /// By process. Port 0 means any free port.
    pub addresses: Vec<SocketAddr>,
    /// The most threads that this process wants; all use the least.
    pub workers: usize,
    pub credentials: Credentials,
}

#[derive(Serialize, Deserialize)]
struct Hello {
    index: usize,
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
        let callers = self.answer(&listener, check)?;
        let workers = callers
            .iter()
            .map(|(hello, _)| hello.workers)
            .fold(self.workers, usize::min);
        let ports = std::iter::once(0)
            .chain(callers.iter().map(|(hello, _)| hello.port))
            .collect();
        let welcome = Welcome {
            workers,
            ports,
            blueprint: blueprint.clone(),
        };
        let mut sockets = vec![None];
        for (hello, mut socket) in callers {
            send(&mut socket, &welcome)
                .attempting(format_args!("reach process {}", hello.index))?;
            sockets.push(Some(socket));
        }
        Ok(Network {
            index: 0,
            workers,
            sockets,
        })
    }

    pub fn follow(&self) -> Result<(Network, Blueprint)> {
        let listener = self.listen()?;
        let port = listener.local_addr().attempting("listen")?.port();
        let hello = Hello {
            index: self.index,
            port,
            workers: self.workers,
        };
        let mut leader = self.call(0, self.addresses[0], &hello)?;
        let Welcome {
            workers,
            ports,
            blueprint,
        } = receive(&mut leader).attempting("hear from process 0")?;
        let mut sockets = vec![Some(leader)];
        for (process, &port) in ports.iter().enumerate().take(self.index).skip(1) {
            sockets.push(Some(self.call(
                process,
                SocketAddr::new(self.addresses[process].ip(), port),
                &hello,
            )?));
        }
        sockets.push(None);
        sockets.extend(
            self.answer(&listener, || Ok(()))?
                .into_iter()
                .map(|(_, socket)| Some(socket)),
        );
        Ok((
            Network {
                index: self.index,
                workers,
                sockets,
            },
            blueprint,
        ))
    }

    fn call(&self, process: usize, address: SocketAddr, hello: &Hello) -> Result<TcpStream> {
        let mut reminded = Instant::now();
        loop {
            let attempt = TcpStream::connect_timeout(&address, REMIND)
                .map_err(|cause| Refusal::Stranger(cause.to_string()))
                .and_then(|mut socket| {
                    self.credentials.prove(&mut socket, Side::Caller)?;
                    send(&mut socket, hello)?;
                    Ok(socket)
                });
            match attempt {
                Ok(socket) => return Ok(socket),
                Err(Refusal::Mismatch(cause)) => {
                    return Err(Failure::Usage(format!(
                        "cannot join process {process} at {address}: {cause}"
                    )));
                }
                Err(Refusal::Stranger(cause)) if reminded.elapsed() > REMIND => {
                    info!("waiting for process {process} at {address}: {cause}");
                    reminded = Instant::now();
                }
                Err(_) => {}
            }
            std::thread::sleep(RETRY);
        }
    }

    /// Waits for each process above this one, and returns them in order.
    fn answer(
        &self,
        listener: &TcpListener,
        mut check: impl FnMut() -> Result<()>,
    ) -> Result<Vec<(Hello, TcpStream)>> {
        listener.set_nonblocking(true).attempting("listen")?;
        let expected = self.index + 1..self.addresses.len();
        let mut callers = std::collections::BTreeMap::new();
        let (sender, greeted) = mpsc::channel();
        let mut reminded = Instant::now();
        while callers.len() < expected.len() {
            if let Ok((mut socket, from)) = listener.accept() {
                let (credentials, sender) = (self.credentials.clone(), sender.clone());
                // On its own thread, so that a silent stranger holds nobody up.
                std::thread::spawn(move || {
                    match credentials
                        .prove(&mut socket, Side::Listener)
                        .and_then(|()| Ok(receive::<Hello>(&mut socket)?))
                    {
                        Ok(hello) => _ = sender.send((hello, socket)),
                        Err(Refusal::Stranger(cause) | Refusal::Mismatch(cause)) => {
                            warn!("refused a connection from {from}: {cause}")
                        }
                    }
                });
            } else if let Ok((hello, socket)) = greeted.recv_timeout(POLL)
                && expected.contains(&hello.index)
            {
                callers.insert(hello.index, (hello, socket));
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
