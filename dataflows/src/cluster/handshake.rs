//! Two processes prove to each other that they belong together, before timely gets the socket.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use hmac_sha256::{HMAC, Hash};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAGIC: &[u8; 16] = b"graphtide-peer/1";
const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_MESSAGE: u32 = 16 << 20;

#[derive(Clone)]
pub struct Credentials {
    secret: [u8; 32],
    job: [u8; 32],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Caller,
    Listener,
}

/// Why a connection is no good.
pub enum Refusal {
    /// It broke, or the other end is not graphtide. Another may do.
    Stranger(String),
    /// The other end is graphtide, set up differently.
    Mismatch(String),
}

impl From<io::Error> for Refusal {
    fn from(cause: io::Error) -> Self {
        Self::Stranger(format!("it did not complete the handshake ({cause})"))
    }
}

impl Credentials {
    pub fn new(secret: &str, job: &str) -> Self {
        Self {
            secret: Hash::hash(secret.as_bytes()),
            job: HMAC::mac(job, secret),
        }
    }

    /// Each side answers the other's challenge, so the secret never travels and no proof can be
    /// replayed or reflected.
    pub fn prove(&self, socket: &mut TcpStream, side: Side) -> Result<(), Refusal> {
        socket.set_nonblocking(false)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        if swap(socket, MAGIC)? != *MAGIC {
            return Err(Refusal::Stranger(
                "it does not speak graphtide's cluster protocol".into(),
            ));
        }
        let mut ours = [0; 32];
        getrandom::fill(&mut ours).map_err(|cause| io::Error::other(cause.to_string()))?;
        let theirs = swap(socket, &ours)?;
        let challenge = |by_caller: bool, first: &[u8], second: &[u8]| {
            [&[u8::from(by_caller)], first, second].concat()
        };
        let expected = challenge(side != Side::Caller, &theirs, &ours);
        let proof = HMAC::mac(challenge(side == Side::Caller, &ours, &theirs), self.secret);
        // The listener answers only a caller who has proved itself, so a stranger gets nothing to
        // guess the secret against.
        if side == Side::Caller {
            socket.write_all(&proof)?;
        }
        let mut their_proof = [0; 32];
        socket.read_exact(&mut their_proof)?;
        let genuine = HMAC::verify(expected, self.secret, &their_proof);
        if side == Side::Listener {
            socket.write_all(&if genuine { proof } else { [0; 32] })?;
        }
        if !genuine {
            return Err(Refusal::Mismatch("it has another secret".into()));
        }

        let version = env!("CARGO_PKG_VERSION");
        send(socket, &(version, self.job))?;
        let (their_version, their_job): (String, [u8; 32]) = receive(socket)?;
        if their_version != version {
            return Err(Refusal::Mismatch(format!(
                "it runs graphtide {their_version}, and this is {version}"
            )));
        }
        if their_job != self.job {
            return Err(Refusal::Mismatch(
                "it was given another pipeline, other options or a hosts file of another length"
                    .into(),
            ));
        }
        Ok(socket.set_read_timeout(None)?)
    }
}

fn swap<const N: usize>(socket: &mut TcpStream, ours: &[u8; N]) -> io::Result<[u8; N]> {
    socket.write_all(ours)?;
    let mut theirs = [0; N];
    socket.read_exact(&mut theirs)?;
    Ok(theirs)
}

pub fn send(socket: &mut TcpStream, message: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    socket.write_all(&[&(json.len() as u32).to_le_bytes(), json.as_slice()].concat())
}

pub fn receive<M: DeserializeOwned>(socket: &mut TcpStream) -> io::Result<M> {
    let mut length = [0; 4];
    socket.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length).min(LONGEST_MESSAGE);
    let mut json = vec![0; length as usize];
    socket.read_exact(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}
