//! The built-in slash commands, written once for every front end.

mod history;
mod options;
mod processes;
mod review;
mod status;
mod undo;

use std::sync::Arc;

use ai_core::{Ai, async_trait};
use futures::future::BoxFuture;

use crate::input::CommandInfo;
use crate::log::ChatError;
use crate::session::{CommandOutput, Session, SessionCommand};

/// What a command did, or `None` if its arguments make no sense.
type Done = Result<Option<CommandOutput>, ChatError>;

/// A command that is a function.
struct BuiltIn {
    info: CommandInfo,
    run: for<'a> fn(&'a Session, &'a str) -> BoxFuture<'a, Done>,
}

macro_rules! commands {
    ($($name:literal $usage:literal $description:literal => $run:path,)+) => {
        vec![$(Arc::new(BuiltIn {
            info: CommandInfo::new($name, $usage, $description),
            run: |session, arguments| Box::pin($run(session, arguments)),
        }),)+]
    };
}

pub(crate) fn built_in() -> Vec<Arc<dyn SessionCommand>> {
    commands! {
        "undo" "" "Take back the last turn, files and conversation" => undo::undo,
        "redo" "[FILE]" "Reverse the last undo, or bring back what was taken back in one file" => undo::redo,
        "rewind" "[TURN [keep-files]]" "Go back to just before a turn, or list the turns" => undo::rewind,
        "revert" "[TURN|background]" "Take back one turn's changes and keep the later ones, or list the turns" => undo::revert,
        "fork" "[TURN]" "Go on in a copy of the session, up to and including a turn" => history::fork,
        "review" "" "Show the changes whose diffs you have not approved" => review::review,
        "accept" "[FILE [HUNK]]" "Accept those edits: all, one file's or one hunk" => review::accept,
        "reject" "[FILE [HUNK]]" "Take those edits back: all, one file's or one hunk" => review::reject,
        "ps" "[ID | stop ID]" "List the background processes, show one's output, or stop it" => processes::ps,
        "diff" "" "Show how the files that this session has changed differ from before it" => review::diff,
        "cost" "" "Show the session's tokens, and what they have cost" => status::cost,
        "mcp" "" "Show the MCP servers and tool files, and how each is doing" => status::sources,
        "rename" "TITLE" "Give the session another title" => history::rename,
        "compact" "[FOCUS]" "Replace the conversation so far with a summary" => history::compact,
        "context" "[MESSAGE]" "Show what would be sent to the model, and where each part comes from" => history::context,
        "capability" "[ID on|off]" "Switch a part of the prompts on or off, or list those that are" => options::capability,
        "plan" "" "Show the agent's plan" => history::plan,
        "mode" "[default|plan|goal]" "Show or set the mode" => options::mode,
        "check" "[COMMAND|off]" "Show or set the command that has to pass in goal mode" => options::check,
        "approval" "[ask|auto|yolo]" "Show or set what runs without asking" => options::approval,
        "work" "[economy|balanced|delivery]" "Show or set the work mode" => options::work,
        "effort" "[none|low|medium|high]" "Show or set the reasoning effort" => options::effort,
        "model" "[PROVIDER/NAME]" "Show or set the model" => options::model,
        "ide" "[refresh|toggle|off|selection|nearby]" "Show the editor's state, or set what is sent of it" => options::ide,
    }
}

#[async_trait]
impl SessionCommand for BuiltIn {
    fn info(&self) -> CommandInfo {
        self.info.clone()
    }

    fn is_listed(&self, ai: &Ai) -> bool {
        self.info.name != "ide" || ai.editor().is_some()
    }

    async fn run(&self, session: &Session, arguments: &str) -> Result<CommandOutput, ChatError> {
        let CommandInfo { name, usage, .. } = &self.info;
        let misuse = || ChatError::Invalid(format!("usage: /{name} {usage}"));
        if usage.is_empty() && !arguments.is_empty() {
            return Err(misuse());
        }
        (self.run)(session, arguments).await?.ok_or_else(misuse)
    }
}

fn say(text: impl Into<String>) -> Done {
    Ok(Some(text.into().into()))
}
