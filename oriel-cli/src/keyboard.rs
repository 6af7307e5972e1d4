//! Where the user's lines come from: a terminal, with line editing, or a script.

use std::io::{self, BufRead, IsTerminal};

use oriel::Environment;
use tokio::sync::mpsc;

use crate::screen::{self, Style};

pub(crate) enum Keyboard {
    /// The channel closes at the end of input.
    Lines(mpsc::Receiver<String>),
    #[cfg(unix)]
    Terminal(Box<terminal::Terminal>),
}

impl Keyboard {
    pub(crate) fn absent() -> Self {
        Self::Lines(mpsc::channel(1).1)
    }

    pub(crate) fn open(environment: &Environment) -> Self {
        #[cfg(unix)]
        if let Some(terminal) = terminal::Terminal::open(environment) {
            return Self::Terminal(Box::new(terminal));
        }
        _ = environment;
        let (sender, receiver) = mpsc::channel(1);
        std::thread::spawn(move || {
            let mut lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.blocking_send(clean(&line)))
        });
        Self::Lines(receiver)
    }

    /// A message, typed after `prompt`. `None` is the end of input.
    pub(crate) async fn message(&mut self, prompt: &'static str) -> Option<String> {
        match self {
            Self::Lines(lines) => {
                if io::stdin().is_terminal() {
                    screen::show(Style::Bold, prompt);
                }
                lines.recv().await
            }
            #[cfg(unix)]
            Self::Terminal(terminal) => terminal.message(prompt).await,
        }
    }

    /// A line typed while a turn runs. Cancelling this loses none.
    pub(crate) async fn line(&mut self) -> Option<String> {
        match self {
            Self::Lines(lines) => lines.recv().await,
            #[cfg(unix)]
            Self::Terminal(_) => terminal::line().await,
        }
    }

    /// Drops what is half typed, so that it cannot answer a question that the user has not seen.
    pub(crate) fn discard_typing(&self) {
        #[cfg(unix)]
        if let Self::Terminal(_) = self {
            _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
            screen::show(Style::Plain, "\n");
        }
    }
}

fn clean(line: &[u8]) -> String {
    String::from_utf8_lossy(line).trim_start_matches('\u{feff}').trim_end().to_owned()
}

#[cfg(unix)]
mod terminal {
    use std::io;
    use std::time::Duration;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

    use crate::{Failure, prompt};

    /// The system's own line editing drops what goes past this, which is its limit on Linux.
    const LINE_BYTES: usize = 4096;
    const POLL_INTERVAL: Duration = Duration::from_millis(30);

    pub(crate) struct Terminal {
        original: Termios,
        /// It can be drawn on, and so a line can be edited.
        can_draw: bool,
        history: Vec<String>,
    }

    impl Terminal {
        pub(super) fn open(environment: &oriel::Environment) -> Option<Self> {
            let can_draw = environment.get("TERM") != Some("dumb")
                && io::IsTerminal::is_terminal(&io::stderr());
            Some(Self { original: tcgetattr(io::stdin()).ok()?, can_draw, history: Vec::new() })
        }

        pub(super) async fn message(&mut self, prompt: &'static str) -> Option<String> {
            if !self.can_draw {
                crate::screen::show(crate::screen::Style::Bold, prompt);
                return line().await;
            }
            let history = self.history.clone();
            let edit = move || prompt::edit(prompt, "", &history, prompt::Echo::On);
            match tokio::task::spawn_blocking(edit).await.ok()? {
                Ok(message) => Some(self.history.push_mut(message?).clone()),
                Err(Failure::Interrupted) => Some(String::new()),
                Err(_) => None,
            }
        }
    }

    impl Drop for Terminal {
        // A signal can end the program while the editor has the terminal in raw mode.
        fn drop(&mut self) {
            _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.original);
        }
    }

    /// Polls, because a thread that waited in `read` would go on to take the editor's input.
    pub(super) async fn line() -> Option<String> {
        let stdin = io::stdin();
        while !poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default()))
            .is_ok_and(|ready| ready > 0)
        {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        let mut buffer = [0; LINE_BYTES];
        let count = rustix::io::read(&stdin, &mut buffer).ok().filter(|count| *count > 0)?;
        if count == LINE_BYTES {
            crate::screen::note(
                "that line is too long for the terminal to pass on; put it in a file, and name that",
            );
            return Some(String::new());
        }
        Some(super::clean(&buffer[..count]))
    }
}
