use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use oriel::ai::{ModelEvent, text};
use oriel::terminal::SuggestRequest;
use oriel::{Environment, Oriel};

use crate::screen::{self, Printer, Style};
use crate::{Failure, input, prompt};

const CLIPBOARD_PROGRAMS: &[&[&str]] =
    &[&["pbcopy"], &["wl-copy"], &["xclip", "-selection", "clipboard"], &["clip"]];

pub(super) async fn suggest(
    oriel: &Oriel,
    environment: &Environment,
    wish: String,
    model: Option<String>,
    json: bool,
) -> Result<(), Failure> {
    let shell = Path::new(environment.get("SHELL").unwrap_or(if cfg!(windows) {
        "powershell"
    } else {
        "sh"
    }));
    let name = shell.file_stem().unwrap_or_default().to_string_lossy();
    let mut request = SuggestRequest::new(wish, name, std::env::current_dir()?.to_string_lossy());
    request.model = model;
    request.recent_output =
        text::decode(&input::piped().await?).map(|file| file.text).unwrap_or_default();

    let mut printer = Printer::default();
    let watch = move |event: &ModelEvent| printer.watch(event);
    let commands = oriel.terminal_agent().suggest(&request, watch).await?;
    if json {
        return screen::println(serde_json::json!({ "commands": commands }));
    } else if !io::stdout().is_terminal() {
        return commands.iter().try_for_each(screen::println);
    }
    choose(commands, shell)
}

fn choose(mut commands: Vec<String>, shell: &Path) -> Result<(), Failure> {
    let read = |question, text: &str| {
        prompt::edit(question, text, &[], prompt::Echo::On).map(Option::unwrap_or_default)
    };
    loop {
        for (index, command) in commands.iter().enumerate() {
            screen::println(format_args!("{}  {command}", index + 1))?;
        }
        let typed =
            read("N to print it; rN run, eN edit, cN copy; Enter to leave: ", "")?.replace(' ', "");
        let number = typed.trim_start_matches(char::is_alphabetic);
        let index = if number.is_empty() {
            Some(0)
        } else {
            number.parse().ok().and_then(|it: usize| it.checked_sub(1))
        };
        match (
            &typed[..typed.len() - number.len()],
            index.and_then(|index| commands.get(index)).cloned(),
        ) {
            ("" | "q", _) if number.is_empty() => return Ok(()),
            ("", Some(command)) => return screen::println(command),
            ("e", Some(command)) => commands = vec![read("$ ", &screen::harmless(&command))?],
            ("c", Some(command)) => return copy(&command),
            ("r", Some(command)) => return run(shell, &command),
            _ => screen::note(&format!(
                "type a number from 1 to {}, alone or after r, e or c",
                commands.len()
            )),
        }
    }
}

fn run(shell: &Path, command: &str) -> Result<(), Failure> {
    screen::line(Style::Bold, &format!("$ {command}"));
    let status = Command::new(shell).arg("-c").arg(command).status();
    match status
        .map_err(|error| Failure::Error(format!("cannot start {}: {error}", shell.display())))?
    {
        status if status.success() => Ok(()),
        status => Err(Failure::Error(format!("the command failed with {status}"))),
    }
}

fn copy(command: &str) -> Result<(), Failure> {
    let copy_with = |program: &&[&str]| {
        let mut copier = Command::new(program.first()?);
        copier
            .args(&program[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut child = copier.spawn().ok()?;
        let written = child.stdin.take()?.write_all(command.as_bytes());
        (child.wait().ok()?.success() && written.is_ok()).then_some(())
    };
    if CLIPBOARD_PROGRAMS.iter().find_map(copy_with).is_some() {
        return screen::println("Copied.");
    }
    // This also works over SSH, but the terminal does not say whether it obeyed.
    write!(
        io::stdout(),
        "\x1b]52;c;{}\x07",
        base64::engine::general_purpose::STANDARD.encode(command)
    )?;
    screen::println("Asked the terminal to copy it.")
}
