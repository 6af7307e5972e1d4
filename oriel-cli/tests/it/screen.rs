//! The real binary in a pseudo-terminal, and a terminal emulator that shows what a user would see.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::{Child, Command};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use pty_process::Size;
use pty_process::blocking::Pty;

const TIMEOUT: Duration = Duration::from_secs(30);
pub(crate) const ENTER: &str = "\r";
pub(crate) const ESC: &str = "\x1b[27u";
pub(crate) const UP: &str = "\x1b[A";
pub(crate) const READY: &str = "Ask anything";

pub(crate) struct Screen {
    pty: Arc<Pty>,
    child: Child,
    seen: Arc<(Mutex<Seen>, Condvar)>,
}

struct Seen {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
    has_ended: bool,
}

fn size(value: u16) -> NonZeroU16 {
    value.try_into().unwrap()
}

impl Screen {
    pub(crate) fn start(command: &Command, columns: u16, rows: u16) -> Self {
        let screen = Self::spawn(command, columns, rows);
        screen.wait_for("›");
        screen
    }

    /// Does not wait for the chat to open.
    pub(crate) fn spawn(command: &Command, columns: u16, rows: u16) -> Self {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(rows, columns)).unwrap();
        let child = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .current_dir(command.get_current_dir().unwrap())
            .spawn(pts)
            .unwrap();
        let emulator = vt100::Parser::new(size(rows), size(columns), 100_000);
        let seen = Seen { emulator, bytes: Vec::new(), has_ended: false };
        let (pty, seen) = (Arc::new(pty), Arc::new((Mutex::new(seen), Condvar::new())));
        let (source, shared) = (pty.clone(), seen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = (&*source).read(&mut buffer) {
                let mut seen = shared.0.lock().unwrap();
                seen.emulator.process(&buffer[..count]);
                seen.bytes.extend(&buffer[..count]);
                shared.1.notify_all();
            }
            shared.0.lock().unwrap().has_ended = true;
            shared.1.notify_all();
        });
        Self { pty, child, seen }
    }

    pub(crate) fn press(&self, keys: &str) -> &Self {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
        self
    }

    pub(crate) fn send(&self, line: &str) -> &Self {
        self.press(&format!("{line}{ENTER}"))
    }

    /// Waits for a whole frame that fits, and gives it.
    pub(crate) fn wait_until(&self, what: &str, fits: impl Fn(&str) -> bool) -> String {
        let is_there = |seen: &Seen| {
            (seen.has_ended || seen.bytes.ends_with(b"\x1b[?2026l"))
                && fits(&seen.emulator.screen().contents())
        };
        let waited = self.seen.1.wait_timeout_while(self.seen.0.lock().unwrap(), TIMEOUT, |seen| {
            !seen.has_ended && !is_there(seen)
        });
        let (seen, _) = waited.unwrap();
        let (is_there, contents) = (is_there(&seen), seen.emulator.screen().contents());
        drop(seen);
        assert!(is_there, "no {what:?} in:\n{contents}");
        contents
    }

    /// Waits for a question that is asked outside the chat, where there are no frames, and answers it.
    pub(crate) fn answer(&self, question: &str, answer: &str) -> &Self {
        self.unframed(question, |screen| screen.trim_end().ends_with(question)).send(answer)
    }

    /// Waits for text that is printed outside the chat.
    pub(crate) fn after(&self, text: &str) -> &Self {
        self.unframed(text, |screen| screen.contains(text))
    }

    fn unframed(&self, what: &str, fits: impl Fn(&str) -> bool) -> &Self {
        let is_missing = |seen: &mut Seen| !fits(&seen.emulator.screen().contents());
        let waited =
            self.seen.1.wait_timeout_while(self.seen.0.lock().unwrap(), TIMEOUT, is_missing);
        let has_timed_out = waited.unwrap().1.timed_out();
        assert!(!has_timed_out, "no {what:?} in:\n{}", self.bytes());
        self
    }

    pub(crate) fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Until `text` is shown and no turn runs.
    pub(crate) fn settle_on(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text) && screen.contains(READY))
    }

    /// The rows of the scrollback and of the screen.
    pub(crate) fn rows(&self) -> Vec<String> {
        let mut seen = self.seen.0.lock().unwrap();
        let (screen, mut rows) = (seen.emulator.screen_mut(), Vec::new());
        screen.set_scrollback(usize::MAX);
        for back in (0..=screen.scrollback()).rev() {
            screen.set_scrollback(back);
            rows.extend(screen.rows(0, u16::MAX).take(if back == 0 { usize::MAX } else { 1 }));
        }
        rows.iter().map(|row| row.trim_end().to_owned()).collect()
    }

    pub(crate) fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.seen.0.lock().unwrap().bytes).into_owned()
    }

    pub(crate) fn cursor_column(&self) -> u16 {
        self.seen.0.lock().unwrap().emulator.screen().cursor_position().1
    }

    pub(crate) fn resize(&self, columns: u16, rows: u16) {
        self.seen.0.lock().unwrap().emulator.set_size(size(rows), size(columns));
        self.pty.resize(Size::new(rows, columns)).unwrap();
    }

    pub(crate) fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    /// Waits for the exit status, and checks that the terminal is as it was.
    pub(crate) fn end(&mut self) -> Option<i32> {
        let status = self.child.wait().unwrap().code();
        let seen =
            self.seen.1.wait_while(self.seen.0.lock().unwrap(), |seen| !seen.has_ended).unwrap();
        let modes = rustix::termios::tcgetattr(&*self.pty).unwrap().local_modes;
        assert!(modes.contains(rustix::termios::LocalModes::ICANON));
        assert!(!seen.emulator.screen().hide_cursor() && !seen.emulator.screen().bracketed_paste());
        status
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
