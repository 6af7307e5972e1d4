//! Ctrl-C stops the turn rather than the process, so that commands are ended and the journal is closed.

use tokio::sync::mpsc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Signal {
    Interrupt,
    /// The process is asked to end, or its terminal has gone.
    Terminate,
}

/// Signals that nobody has looked at. One more ends the process: it is stuck, perhaps on a full pipe.
const MAX_UNHEEDED: usize = 2;

pub(crate) fn listen() -> std::io::Result<mpsc::Receiver<Signal>> {
    let (sender, receiver) = mpsc::channel(MAX_UNHEEDED);
    #[allow(clippy::exit, reason = "the user insists, and the journal is safe at any moment")]
    let deliver = move |signal| {
        if sender.try_send(signal).is_err() {
            crate::tui::restore();
            std::process::exit(130);
        }
    };
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        for (kind, meaning) in [
            (SignalKind::interrupt(), Signal::Interrupt),
            (SignalKind::terminate(), Signal::Terminate),
            (SignalKind::hangup(), Signal::Terminate),
        ] {
            let mut signals = signal(kind)?;
            let deliver = deliver.clone();
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    deliver(meaning);
                }
            });
        }
    }
    #[cfg(not(unix))]
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            deliver(Signal::Interrupt);
        }
    });
    Ok(receiver)
}
