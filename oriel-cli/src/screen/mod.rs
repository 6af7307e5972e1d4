//! What the user sees. Text from models, files and commands never reaches a terminal as control codes.

mod answer;
mod asks;
mod bar;
mod events;
mod lists;

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

pub(crate) use asks::{answer_ask, key_of, show_ask};
pub(crate) use bar::Bar;
pub(crate) use events::Printer;
pub(crate) use lists::{json_lines, reply, table, time};
use oriel::Environment;

use crate::Failure;

static WANTS_COLOR: OnceLock<bool> = OnceLock::new();
/// On stderr.
static HAS_COLOR: OnceLock<bool> = OnceLock::new();
static IS_QUIET: OnceLock<bool> = OnceLock::new();

#[derive(Clone, Copy)]
pub(crate) enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    #[cfg(feature = "index")]
    Magenta = 35,
}

pub(crate) fn init(environment: &Environment) {
    let is_wanted =
        environment.get("NO_COLOR").is_none() && environment.get("TERM") != Some("dumb");
    _ = WANTS_COLOR.set(is_wanted);
    _ = HAS_COLOR.set(is_wanted && io::stderr().is_terminal());
}

/// From now on, only errors go to stderr.
pub(crate) fn set_quiet(is_quiet: bool) {
    _ = IS_QUIET.set(is_quiet);
}

pub(crate) fn wants_color() -> bool {
    WANTS_COLOR.get() == Some(&true)
}

/// `text` with anything that could move the cursor or reorder the line made visible.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    let is_harmful = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_harmful) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_harmful(character) {
            out.extend(character.escape_debug())
        } else {
            out.push(character)
        }
    }
    out.into()
}

/// Writes to stderr. If that fails there is nobody left to tell.
pub(crate) fn show(style: Style, text: &str) {
    if IS_QUIET.get() != Some(&true) {
        show_anyway(style, text);
    }
}

fn show_anyway(style: Style, text: &str) {
    _ = io::stderr().write_all(styled(style, text, HAS_COLOR.get() == Some(&true)).as_bytes());
}

fn styled(style: Style, text: &str, has_color: bool) -> Cow<'_, str> {
    match (style, harmless(text)) {
        (Style::Plain, text) => text,
        (_, text) if !has_color => text,
        (_, text) => format!("\x1b[{}m{text}\x1b[0m", style as u8).into(),
    }
}

pub(crate) fn line(style: Style, text: &str) {
    show(style, &format!("{text}\n"));
}

pub(crate) fn note(text: &str) {
    line(Style::Yellow, &format!("note: {text}"));
}

/// A note that even a quiet run shows, such as that a guard does not run.
pub(crate) fn warning(text: &str) {
    show_anyway(Style::Yellow, &format!("note: {text}\n"));
}

pub(crate) fn error(text: &str) {
    show_anyway(Style::Red, &format!("error: {text}\n"));
}

pub(crate) fn diff(text: &str) {
    for row in text.lines() {
        let style = match row.as_bytes().first() {
            Some(b'+') => Style::Green,
            Some(b'-') => Style::Red,
            _ => Style::Dim,
        };
        line(style, &format!("  {row}"));
    }
}

/// Writes to stdout: exactly if it is a file or pipe, harmlessly if it is a terminal.
pub(crate) fn print(text: &str) -> Result<(), Failure> {
    static IS_TERMINAL: OnceLock<bool> = OnceLock::new();
    if *IS_TERMINAL.get_or_init(|| io::stdout().is_terminal()) {
        write(&harmless(text))
    } else {
        write(text)
    }
}

/// Writes to stdout, in colour if it is a terminal.
#[cfg(feature = "index")]
pub(crate) fn print_styled(pieces: &[(Style, &str)]) -> Result<(), Failure> {
    let has_color = wants_color() && io::stdout().is_terminal();
    write(&pieces.iter().map(|(style, text)| styled(*style, text, has_color)).collect::<String>())
}

fn write(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|error| {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::OutputClosed,
            _ => Failure::Error(format!("cannot write to standard output: {error}")),
        }
    })
}

pub(crate) fn println(text: impl std::fmt::Display) -> Result<(), Failure> {
    print(&format!("{text}\n"))
}
