//! Questions that are asked before any chat is open.

use std::io::{self, BufRead, IsTerminal, Read};

use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal;

use crate::Failure;
use crate::screen::{self, Style};

const MAX_ANSWER_BYTES: u64 = 16 << 10;

/// Asks for a line. The end of input gives an empty one.
pub(crate) async fn line(question: &str) -> Result<String, Failure> {
    if io::stdin().is_terminal() {
        screen::show(Style::Bold, question);
    }
    let read = || {
        let mut line = Vec::new();
        io::stdin().lock().take(MAX_ANSWER_BYTES).read_until(b'\n', &mut line).map(|_| line)
    };
    let line = tokio::task::spawn_blocking(read).await??;
    Ok(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_owned())
}

/// Asks for a line that is not shown as it is typed.
pub(crate) async fn secret(question: &'static str) -> Result<String, Failure> {
    if !io::stdin().is_terminal() {
        return line(question).await;
    }
    let read = move || {
        // First, so that nothing that is pasted at the question is echoed.
        terminal::enable_raw_mode()?;
        screen::show(Style::Bold, question);
        let typed = read_hidden();
        terminal::disable_raw_mode()?;
        screen::show(Style::Plain, "\n");
        typed
    };
    tokio::task::spawn_blocking(read).await?
}

fn read_hidden() -> Result<String, Failure> {
    let mut typed = String::new();
    loop {
        let Event::Key(key) = event::read()? else { continue };
        let has_control = key.modifiers == KeyModifiers::CONTROL;
        match key.code {
            _ if key.kind == KeyEventKind::Release => {}
            KeyCode::Char('c') if has_control => return Err(Failure::Interrupted),
            KeyCode::Char('u') if has_control => typed.clear(),
            KeyCode::Char('d' | 'j') if has_control => break,
            KeyCode::Enter => break,
            KeyCode::Backspace => _ = typed.pop(),
            KeyCode::Char(character) if !has_control => typed.push(character),
            _ => {}
        }
    }
    Ok(typed.trim().to_owned())
}
