//! `--processes`: copies of this program, joined over loopback.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Command, Stdio};

use super::handshake::Credentials;
use super::mesh::Membership;
use super::{Network, SECRET_VARIABLE, supervisor};
use crate::blueprint::Blueprint;
use crate::failure::{Attempting, Failure, Result};

/// Set for a copy: its index, the number of processes, its workers and its parent's port.
const LEADER_VARIABLE: &str = "GRAPHTIDE_PARENT";

/// Whether `--processes` started this process, with its parent's arguments.
pub fn is_copy() -> bool {
    std::env::var_os(LEADER_VARIABLE).is_some()
}

fn membership(
    index: usize,
    processes: usize,
    workers: usize,
    port: u16,
    secret: &str,
) -> Membership {
    let address =
        |process| SocketAddr::from((Ipv4Addr::LOCALHOST, if process == 0 { port } else { 0 }));
    Membership {
        index,
        addresses: (0..processes).map(address).collect(),
        workers,
        credentials: Credentials::new(secret, ""),
    }
}

/// Starts the copies. They end by themselves when this process closes its sockets.
pub fn lead(processes: usize, workers: usize, blueprint: &Blueprint) -> Result<Network> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).attempting("listen on loopback")?;
    let port = listener
        .local_addr()
        .attempting("listen on loopback")?
        .port();
    let mut random = [0_u8; 32];
    getrandom::fill(&mut random)
        .map_err(|cause| Failure::Run(format!("cannot make a secret: {cause}")))?;
    let secret = format!("{random:x?}");
    let program = std::env::current_exe().attempting("find this program")?;
    let mut children = Vec::new();
    for index in 1..processes {
        let mut copy = Command::new(&program);
        copy.args(std::env::args_os().skip(1))
            .env(
                LEADER_VARIABLE,
                format!("{index} {processes} {workers} {port}"),
            )
            .env(SECRET_VARIABLE, &secret);
        children.push(
            copy.stdin(Stdio::null())
                .stdout(Stdio::null())
                .spawn()
                .attempting("start a process")?,
        );
    }
    let all_alive = || match children
        .iter_mut()
        .find_map(|child| child.try_wait().ok().flatten())
    {
        Some(status) => Err(Failure::Run(format!(
            "a worker process ended while starting ({status})"
        ))),
        None => Ok(()),
    };
    let network =
        membership(0, processes, workers, port, &secret).lead(listener, blueprint, all_alive);
    supervisor::adopt(children);
    network
}

pub fn accept() -> Result<Membership> {
    let invitation = std::env::var(LEADER_VARIABLE).unwrap_or_default();
    let numbers: Vec<u16> = invitation
        .split(' ')
        .filter_map(|number| number.parse().ok())
        .collect();
    let &[index, processes, workers, port] = numbers.as_slice() else {
        return Err(Failure::Usage(format!(
            "{LEADER_VARIABLE} is for graphtide's own use; unset it"
        )));
    };
    let secret = std::env::var(SECRET_VARIABLE).unwrap_or_default();
    Ok(membership(
        index.into(),
        processes.into(),
        workers.into(),
        port,
        &secret,
    ))
}
