//! Takes the terminal over, and gives it back however the program ends.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use tokio::sync::mpsc;

use super::canvas::write;

/// Bracketed paste, and the key reports that tell Shift-Enter from Enter. Others ignore the latter.
const ENTER: &str = "\x1b[?2004h\x1b[>1u";
const LEAVE: &str = "\x1b[?2026l\x1b[<1u\x1b[?2004l\x1b[?7h\x1b[0m\x1b[?25h";
const MAX_WAITING_KEYS: usize = 1024;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub(super) struct RawMode(());

impl RawMode {
    pub(super) fn enter() -> io::Result<Self> {
        let usual = std::panic::take_hook();
        let owner = std::thread::current().id();
        std::panic::set_hook(Box::new(move |panic| {
            // A panic elsewhere only fails a turn, and is reported as its end.
            if std::thread::current().id() == owner && IS_TAKEN.load(Ordering::SeqCst) {
                _ = write("\r\n\x1b[J");
                restore();
            }
            if !IS_TAKEN.load(Ordering::SeqCst) {
                usual(panic);
            }
        }));
        take().map(|()| Self(()))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        restore();
    }
}

fn take() -> io::Result<()> {
    enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    #[cfg(windows)]
    crossterm::ansi_support::supports_ansi();
    write(ENTER)
}

/// Does nothing unless the terminal is taken.
pub(crate) fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        _ = disable_raw_mode();
        _ = write(LEAVE);
    }
}

/// Ctrl-Z, which raw mode keeps from the system. It returns when the shell goes on with the job.
pub(super) fn suspend() -> io::Result<()> {
    #[cfg(unix)]
    {
        restore();
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
        take()?;
    }
    Ok(())
}

/// Gives the terminal to another program while `work` runs.
pub(super) fn lend<T>(work: impl FnOnce() -> T) -> io::Result<T> {
    restore();
    let result = work();
    take().map(|()| result)
}

pub(super) fn ring() {
    _ = write("\x07");
}

pub(super) fn is_editor_key(key: KeyEvent) -> bool {
    (key.code, key.modifiers) == (KeyCode::Char('g'), KeyModifiers::CONTROL)
        && key.kind != KeyEventKind::Release
}

/// Keys, pastes and resizes. The channel closes when the terminal goes.
///
/// After the key for the user's editor, nothing is read until `resume` says so, or that would lose its keys.
pub(super) fn inputs(resume: std::sync::mpsc::Receiver<()>) -> mpsc::Receiver<Event> {
    let (sender, receiver) = mpsc::channel(MAX_WAITING_KEYS);
    std::thread::spawn(move || {
        while let Ok(event) = event::read() {
            let pauses = matches!(event, Event::Key(key) if is_editor_key(key));
            if sender.blocking_send(event).is_err() || pauses && resume.recv().is_err() {
                return;
            }
        }
    });
    receiver
}

#[cfg(all(test, unix))]
#[allow(clippy::unwrap_used, clippy::panic)]
mod tests {
    use std::io::Read;

    use rustix::termios::{LocalModes, tcgetattr};

    /// The binary has no way to panic on request, so this test runs itself in a terminal.
    #[test]
    fn a_panic_gives_the_terminal_back() {
        if std::env::var_os("IS_INNER").is_some() {
            // As if the program aborted, with no chance to unwind.
            std::mem::forget(super::RawMode::enter().unwrap());
            panic!("first line\nsecond line");
        }
        let (mut pty, pts) = pty_process::blocking::open().unwrap();
        let inner = pty_process::blocking::Command::new(std::env::current_exe().unwrap());
        let inner = inner.args(["a_panic_gives", "--nocapture"]).env("IS_INNER", "1");
        let mut child = inner.spawn(pts).unwrap();
        let mut output = Vec::new();
        _ = pty.read_to_end(&mut output);
        assert!(!child.wait().unwrap().success());

        let output = String::from_utf8(output).unwrap();
        let after = output.split_once(super::ENTER).unwrap().1.split_once(super::LEAVE).unwrap().1;
        assert!(after.contains("first line\r\nsecond line"), "{output:?}");
        let modes = tcgetattr(&pty).unwrap().local_modes;
        assert!(modes.contains(LocalModes::ICANON | LocalModes::ECHO));
    }
}
