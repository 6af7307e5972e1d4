//! The chat. Where the screen cannot be drawn on, it goes by plain lines.

use std::io::{self, IsTerminal};

use oriel::Oriel;
use oriel::chat::{EditorContext, Session};

use crate::Failure;
use crate::args::TurnFlags;
use crate::conversation::{self, Conversation};
use crate::screen::{self, Style};

const HELP: &str = "\
@agent picks an agent, @PATH attaches a file, ~tool offers a tool, and !COMMAND runs in the shell.
A line that ends in \\ goes on. What you type during a turn steers it, and Ctrl-C stops it.";

pub(super) async fn chat(
    oriel: &Oriel,
    flags: TurnFlags,
    mut first: Option<String>,
) -> Result<(), Failure> {
    let is_terminal = io::stdin().is_terminal();
    let is_dumb = oriel.settings().environment().get("TERM") == Some("dumb");
    if is_terminal && io::stdout().is_terminal() && !is_dumb {
        let session = conversation::session(oriel.chat(), flags).await?;
        session.check_workspace().await?;
        return crate::tui::chat(oriel, session, first).await;
    }
    let mut conversation = Conversation::open(oriel, flags, true).await?;
    if is_terminal {
        greet(&conversation);
    }
    // A script has to learn that one of its turns failed.
    let mut result = Ok(());
    while let Some(message) = match first.take() {
        None => read_message(&mut conversation, is_terminal).await?,
        first => first,
    } {
        let submitted = match message.trim() {
            "" => Ok(()),
            "/exit" | "/quit" => break,
            "/help" => help(oriel).await,
            "/clear" => conversation.start_anew().await,
            _ => match Session::shell_line(&message) {
                Some(line) => conversation.run_shell(line).await,
                None => conversation.submit(message.into()).await,
            },
        };
        match submitted {
            Ok(()) => {}
            Err(Failure::Interrupted) if is_terminal && !conversation.was_terminated => {}
            Err(failure @ (Failure::Interrupted | Failure::OutputClosed)) => return Err(failure),
            Err(failure) => {
                failure.report();
                result = if is_terminal { Ok(()) } else { Err(Failure::Reported) };
            }
        }
    }
    if is_terminal && !conversation.session.transcript().turns().is_empty() {
        screen::line(
            Style::Dim,
            &format!("\nTo go on later: oriel --session {}", conversation.session.id()),
        );
    }
    result
}

async fn status_line(session: &Session) -> String {
    let options = session.options();
    let status = session.status();
    let editor = match options.editor_context {
        EditorContext::Off => Some("editor off".to_owned()),
        _ => session.editor_status().await.map(|status| status.to_string()),
    };
    let parts =
        [status.model, format!("mode {}", options.mode), format!("approval {}", options.approval)];
    let agent = status.agent.map(|id| format!("@{id}"));
    agent.into_iter().chain(parts).chain(editor).collect::<Vec<_>>().join(" · ")
}

fn greet(conversation: &Conversation) {
    screen::line(Style::Bold, &format!("Oriel {}", env!("CARGO_PKG_VERSION")));
    screen::line(Style::Dim, "/help lists the commands; Ctrl-D leaves.");
    if let Some(last) = conversation.session.transcript().turns().last() {
        let line = oriel::ai::text::clip(last.message.input.lines().next().unwrap_or_default(), 70);
        screen::line(Style::Dim, &format!("Going on after turn {}: {line}", last.number));
    }
}

async fn read_message(
    conversation: &mut Conversation,
    is_terminal: bool,
) -> Result<Option<String>, Failure> {
    let mut message = String::new();
    loop {
        if is_terminal && message.is_empty() {
            screen::line(Style::Dim, &format!("\n{}", status_line(&conversation.session).await));
        }
        let Some(line) =
            conversation.next_line(if message.is_empty() { "> " } else { "  " }).await?
        else {
            return Ok(Some(message).filter(|message| !message.is_empty()));
        };
        match line.strip_suffix('\\') {
            Some(start) => message.extend([start, "\n"]),
            None => return Ok(Some(message + &line)),
        }
    }
}

async fn help(oriel: &Oriel) -> Result<(), Failure> {
    // MCP servers have commands too.
    oriel.ai().refresh_sources().await.iter().for_each(|notice| screen::note(notice));
    for command in oriel.chat().complete("/", 1).await {
        screen::println(format_args!("{:<11} {}", command.text, command.description))?;
    }
    screen::println(format_args!("/clear      Start a new session\n/exit       Leave\n\n{HELP}"))
}
