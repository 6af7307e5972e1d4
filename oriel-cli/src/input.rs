//! Input from a pipe.

use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use tokio::sync::oneshot;

use crate::{Failure, screen};

const MAX_PIPED_BYTES: u64 = 16 << 20;
const TIMEOUT: Duration = Duration::from_secs(3);

/// All of standard input, unless that is a terminal.
pub(crate) async fn piped() -> Result<Vec<u8>, Failure> {
    if io::stdin().is_terminal() {
        return Ok(Vec::new());
    }
    let (sender, mut read) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        let mut bytes = Vec::new();
        sender.send(io::stdin().take(MAX_PIPED_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes))
    });
    let bytes = match tokio::time::timeout(TIMEOUT, &mut read).await {
        Ok(bytes) => bytes,
        Err(_) => {
            screen::note("waiting for standard input to end; if there is none, add </dev/null");
            read.await
        }
    };
    match bytes? {
        Ok(bytes) if bytes.len() as u64 > MAX_PIPED_BYTES => Err(Failure::Error(
            "the piped input is over 16 MiB; save it as a file and name that".into(),
        )),
        Ok(bytes) => Ok(bytes),
        Err(error) => Err(Failure::Error(format!("cannot read standard input: {error}"))),
    }
}
