//! Asks for single lines, outside the terminal chat.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal;

use crate::Failure;
use crate::screen::{self, Style};
use crate::tui::Field;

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
    let typed = tokio::task::spawn_blocking(move || edit(question, "", &[], Echo::Off)).await??;
    Ok(typed.unwrap_or_default().trim().to_owned())
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Echo {
    On,
    Off,
}

/// Lets the user edit `text` after `prompt`, with the arrows going through `history`. It blocks, and
/// reads the terminal whatever standard input is. `None` is the end of input.
pub(crate) fn edit(
    prompt: &str,
    text: &str,
    history: &[String],
    echo: Echo,
) -> Result<Option<String>, Failure> {
    let mut field = Field::default();
    field.insert(text);
    // First, so that nothing that is pasted at the prompt is echoed.
    terminal::enable_raw_mode()?;
    let is_entered = read_keys(&mut field, prompt, history, echo);
    terminal::disable_raw_mode()?;
    _ = write!(io::stderr(), "\x1b[?2004l\r\x1b[K");
    screen::line(
        Style::Plain,
        &format!("{prompt}{}", if echo == Echo::On { field.text() } else { "" }),
    );
    Ok(is_entered?.then(|| field.text().to_owned()))
}

fn read_keys(
    field: &mut Field,
    prompt: &str,
    history: &[String],
    echo: Echo,
) -> Result<bool, Failure> {
    let mut recalled = history.len();
    loop {
        let width = terminal::size().map_or(80, |(columns, _)| usize::from(columns));
        let row =
            if echo == Echo::On { field.draw_row(prompt.len(), width) } else { String::new() };
        write!(io::stderr(), "\x1b[?2004h\r\x1b[K{prompt}{row}")?;
        let key = match event::read()? {
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            Event::Paste(text) => {
                field.insert(&text);
                continue;
            }
            _ => continue,
        };
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Char('c'), true) => return Err(Failure::Interrupted),
            (KeyCode::Char('d'), true) if field.text().is_empty() => return Ok(false),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(true),
            (KeyCode::Up | KeyCode::Down, _) if !history.is_empty() => {
                let by = if key.code == KeyCode::Up { -1 } else { 1 };
                recalled = recalled.saturating_add_signed(by).min(history.len());
                field.set(history.get(recalled).cloned().unwrap_or_default());
            }
            _ => field.key(key),
        }
    }
}
