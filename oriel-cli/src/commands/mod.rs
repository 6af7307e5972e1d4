//! One module for each subcommand.

mod agents;
mod chat;
mod complete;
mod doctor;
mod explain;
mod history;
mod hosts;
mod login;
#[cfg(feature = "mcp")]
mod mcp;
mod models;
mod prompts;
mod replay;
mod run;
#[cfg(feature = "index")]
mod search;
#[cfg(feature = "serve")]
mod serve;
mod sessions;
mod settings;
mod suggest;
mod why;

use std::io::{self, IsTerminal};

use oriel::chat::Grant;
use oriel::{Environment, Oriel, OrielBuilder, Settings};

use crate::args::{
    Args, Command, HistoryAction, ModelsAction, PromptsAction, SessionsAction, TurnFlags,
};
use crate::conversation::Output;
use crate::output_schema::{self, OutputSchema};
use crate::{Failure, screen};

pub(crate) async fn dispatch(args: Args, environment: Environment) -> Result<(), Failure> {
    let settings = || Settings::load(environment.clone(), ".");
    let command = match args.command {
        Some(Command::Lsp { model, .. }) => return hosts::lsp(environment, model).await,
        #[cfg(feature = "acp")]
        Some(Command::Acp { login: true, .. }) => {
            return login::login(&settings().await?, None, None).await;
        }
        #[cfg(feature = "acp")]
        Some(Command::Acp { model, trace, .. }) => {
            return hosts::acp(environment, model, trace).await;
        }
        #[cfg(feature = "serve")]
        Some(Command::Serve(flags)) => return serve::serve(environment, flags).await,
        Some(Command::Completions { shell }) => return completions(shell),
        Some(Command::Config { keys: true, json }) => return settings::keys(json),
        Some(Command::Trust { revoke }) => {
            return settings::trust(&settings().await?, !revoke).await;
        }
        Some(Command::Login { provider, url }) => {
            return login::login(&settings().await?, provider, url).await;
        }
        #[cfg(feature = "mcp")]
        Some(Command::Mcp { action }) => {
            return mcp::mcp(&settings().await?, action.unwrap_or(crate::args::McpAction::List))
                .await;
        }
        Some(Command::Logout { provider }) => {
            return login::logout(&settings().await?, provider).await;
        }
        Some(Command::Doctor { json }) => return doctor::doctor(settings().await, json).await,
        command => command,
    };
    let mut schema = None;
    if let Some(Command::Run { quiet, output_schema, .. }) = &command {
        screen::set_quiet(*quiet);
        schema = output_schema.as_deref().map(OutputSchema::read).transpose()?;
    }
    let mut oriel = build(settings().await?, command.as_ref(), &args.turn, schema.clone()).await?;
    let uses_default = uses_default_model(command.as_ref(), &args.turn);
    // Only the chat asks. A script gets the built-in model.
    let can_ask = command.is_none() && io::stdin().is_terminal() && io::stderr().is_terminal();
    let has_no_model = oriel.default_model().is_none_or(|model| model.is_last_resort);
    if can_ask && uses_default && has_no_model && oriel.ai().models().check_enabled("").is_ok() {
        screen::line(screen::Style::Bold, "No provider is set up yet.");
        login::choose(oriel.settings()).await?;
        oriel = build(settings().await?, None, &args.turn, None).await?;
    }
    if uses_default && let Some(notice) = oriel.default_model().and_then(|model| model.notice()) {
        screen::note(&notice);
    }
    match command {
        Some(command) => closing(&oriel, perform(&oriel, command, schema)).await,
        None => closing(&oriel, chat::chat(&oriel, args.turn, args.prompt)).await,
    }
}

async fn build(
    settings: Settings,
    command: Option<&Command>,
    chat: &TurnFlags,
    schema: Option<OutputSchema>,
) -> Result<Oriel, Failure> {
    let mut builder = Oriel::builder().settings(settings);
    builder = builder
        .ai(|ai| output_schema::PROMPTS.iter().fold(ai, |ai, (id, text)| ai.prompt(*id, *text)));
    if let Some(schema) = schema {
        builder = builder.hook(move || schema.clone());
    }
    builder = match command {
        None => for_turns(builder, chat, true),
        Some(Command::Run { json, quiet, turn, .. }) => {
            for_turns(builder, turn, run::has_user(*json || *quiet))
        }
        Some(Command::Explain { turn, .. }) => for_turns(builder, turn, run::has_user(false)),
        Some(_) => builder,
    };
    let shows_default =
        matches!(command, Some(Command::Models { action: None, .. } | Command::Agents { .. }));
    if shows_default || uses_default_model(command, chat) {
        builder = builder.find_ollama();
    }
    let oriel = builder.build().await?;
    for warning in oriel.warnings() {
        screen::warning(warning);
    }
    Ok(oriel)
}

/// Whether `command`, or else the chat, is about to ask a model that the user has not named.
fn uses_default_model(command: Option<&Command>, chat: &TurnFlags) -> bool {
    match command {
        None => chat.model.is_none(),
        Some(Command::Run { turn, .. } | Command::Explain { turn, .. }) => turn.model.is_none(),
        Some(Command::Suggest { model, .. } | Command::Complete { model, .. }) => model.is_none(),
        Some(_) => false,
    }
}

async fn perform(
    oriel: &Oriel,
    command: Command,
    schema: Option<OutputSchema>,
) -> Result<(), Failure> {
    match command {
        Command::Run { prompt, json, quiet, turn, .. } => {
            run::run(oriel, prompt.join(" "), Output { json, quiet, schema }, turn).await
        }
        Command::Explain { prompt, json, turn } => {
            explain::explain(oriel, prompt.join(" "), json, run::has_user(false), turn).await
        }
        Command::Replay { what, model: None, json, .. } => replay::replay(oriel, &what, json).await,
        Command::Replay { what, model: Some(model), request, json } => {
            replay::compare(oriel, &what, request, &model, json).await
        }
        Command::Suggest { text, model, json } => {
            suggest::suggest(oriel, oriel.settings().environment(), text.join(" "), model, json)
                .await
        }
        #[cfg(feature = "index")]
        Command::Search { query, limit, path, json } => {
            search::search(oriel, query.join(" "), limit.get(), path, json).await
        }
        #[cfg(feature = "index")]
        Command::Index { outline, delete, json } => {
            search::index(oriel, outline, delete, json).await
        }
        Command::Complete { place, model, json } => {
            complete::complete(oriel, &place, model, json).await
        }
        Command::Sessions { action, list } => {
            sessions::sessions(oriel, action.unwrap_or(SessionsAction::List(list))).await
        }
        Command::History { action, list } => {
            history::history(oriel, action.unwrap_or(HistoryAction::List(list))).await
        }
        Command::Prompts { action, json } => {
            prompts::prompts(oriel, action.unwrap_or(PromptsAction::List { json })).await
        }
        Command::Why { place, json } => why::why(oriel, &place, json).await,
        Command::Agents { id, json } => agents::agents(oriel, id, json).await,
        Command::Models { action: Some(ModelsAction::Pull { model }), .. } => {
            models::pull(oriel, &model).await
        }
        Command::Models { action: None, provider, json } => {
            models::list(oriel, provider, json).await
        }
        Command::Config { json, .. } => settings::show(oriel, json),
        // These need no Oriel, and have been done.
        #[cfg(feature = "acp")]
        Command::Acp { .. } => Ok(()),
        #[cfg(feature = "serve")]
        Command::Serve(_) => Ok(()),
        #[cfg(feature = "mcp")]
        Command::Mcp { .. } => Ok(()),
        Command::Lsp { .. }
        | Command::Sandboxed { .. }
        | Command::Completions { .. }
        | Command::Login { .. }
        | Command::Logout { .. }
        | Command::Trust { .. }
        | Command::Doctor { .. } => Ok(()),
    }
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut <Args as clap::CommandFactory>::command(),
        "oriel",
        &mut script,
    );
    screen::print(&String::from_utf8_lossy(&script))
}

/// A script's prompt must not depend on where someone's cursor happens to be.
fn for_turns(builder: OrielBuilder, flags: &TurnFlags, has_user: bool) -> OrielBuilder {
    let builder =
        flags.allow.iter().cloned().map(Grant::CommandPrefix).fold(builder, OrielBuilder::allow);
    match has_user {
        #[cfg(feature = "bridge")]
        true => builder.find_editor(),
        _ => builder,
    }
}

/// Writes out the history, and ends the MCP servers that `work` has started.
async fn closing<T>(oriel: &Oriel, work: impl Future<Output = T>) -> T {
    let result = work.await;
    oriel.close().await;
    result
}
