//! Heartbeats, on their own connection and thread, so that a busy peer is not taken for a dead one.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::supervisor;

const BEAT: Duration = Duration::from_millis(500);
const LONGEST_SILENCE: Duration = Duration::from_secs(7);

/// Exchanges heartbeats with `process` for the rest of this generation.
pub fn watch(process: usize, socket: TcpStream) {
    std::thread::spawn(move || match beat(socket).map_err(|cause| cause.kind()) {
        Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => supervisor::peer_lost(&format!(
            "process {process} has been silent for {} s",
            LONGEST_SILENCE.as_secs()
        )),
        _ if supervisor::is_streaming() => {
            supervisor::peer_lost(&format!("lost the connection to process {process}"))
        }
        // In a finite run a peer may have finished. If it has not, timely says so.
        _ => {}
    });
}

fn beat(mut socket: TcpStream) -> io::Result<()> {
    socket.set_read_timeout(Some(LONGEST_SILENCE))?;
    loop {
        socket.write_all(&[0])?;
        socket.read_exact(&mut [0])?;
        std::thread::sleep(BEAT);
    }
}
