use std::sync::Arc;

use ai_core::{
    AgentSpec, Ai, Caller, Context, Message, ModelError, ModelErrorKind, ModelEvent, ModelNeed,
    ModelRequest, PromptError, Reply, text,
};
use futures::{StreamExt, TryStreamExt};
use schemars::JsonSchema;
use serde::Deserialize;

const ID: &str = "terminal";
const MAX_COMMANDS: usize = 5;
const MAX_RECENT_LINES: usize = 50;
const MAX_RECENT_BYTES: usize = 8000;

/// Suggests shell commands for a request in plain words. It runs nothing.
#[derive(Clone, Debug)]
pub struct TerminalAgent {
    ai: Ai,
}

/// What a [`TerminalAgent`] is asked.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SuggestRequest {
    /// What the user wants to do.
    pub request: String,
    /// The user's shell, such as `zsh`.
    pub shell: String,
    /// The current folder.
    pub folder: String,
    /// What the terminal shows. Its last 50 lines are sent.
    pub recent_output: String,
    /// A model or alias in place of the agent's own.
    pub model: Option<String>,
}

impl SuggestRequest {
    /// A request with no recent output.
    pub fn new(
        request: impl Into<String>,
        shell: impl Into<String>,
        folder: impl Into<String>,
    ) -> Self {
        Self {
            request: request.into(),
            shell: shell.into(),
            folder: folder.into(),
            ..Self::default()
        }
    }
}

/// Why there are no suggestions.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SuggestError {
    /// The model gave none.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A prompt is missing or broken.
    #[error(transparent)]
    Prompt(#[from] PromptError),
}

#[derive(Deserialize, JsonSchema)]
struct Commands {
    #[schemars(length(min = 1, max = 5))]
    commands: Vec<String>,
}

impl TerminalAgent {
    /// The agent. `ai` has to have been through [`register`](crate::register).
    pub fn new(ai: Ai) -> Self {
        Self { ai }
    }

    /// What it is and what it uses.
    pub fn spec() -> AgentSpec {
        let spec = AgentSpec::new(ID, "Suggests shell commands.");
        spec.prompt("terminal-system")
            .prompt("terminal-user")
            .prompt("terminal-examples")
            .model(need())
    }

    /// Up to five commands, the best first. `watch` sees the reply's events, such as a download's progress.
    pub async fn suggest(
        &self,
        request: &SuggestRequest,
        watch: impl FnMut(&ModelEvent) + Send + 'static,
    ) -> Result<Vec<String>, SuggestError> {
        let model = match &request.model {
            Some(chosen) => self.ai.models().select_from(chosen, &need()).await?,
            None => self.ai.models().select(ID, &need()).await?,
        };
        let prompts = self.ai.prompts().await;
        let cx = Context::new(&self.ai);
        let recent = last_lines(&request.recent_output);
        // Theia's names, so that its users' overrides work.
        let values = |wish, recent| {
            let shell = request.shell.as_str();
            let folder = request.folder.as_str();
            [
                ("userRequest", wish),
                ("shell", shell),
                ("cwd", folder),
                ("recentTerminalContents", recent),
            ]
        };
        let mut asked = ModelRequest::default().with_output::<Commands>();
        let system = prompts.variant(ID, "terminal-system", None);
        asked.caller = Caller::new(ID, need().purpose).with_prompt(&system, &prompts);
        let all = values(request.request.as_str(), recent.as_str());
        asked.system = prompts.render(&system, &all, &cx).await?.text;
        let examples =
            if model.info().small { prompts.raw("terminal-examples")? } else { String::new() };
        for (wish, answer) in examples.split("\n\n").filter_map(|example| example.split_once('\n'))
        {
            let user = prompts.render("terminal-user", &values(wish, ""), &cx).await?;
            asked.messages.extend([Message::user(user.text), Message::assistant(answer)]);
        }
        asked.messages.push(Message::user(prompts.render("terminal-user", &all, &cx).await?.text));

        let reply = Reply::collect(model.stream(Arc::new(asked)).inspect_ok(watch).boxed()).await?;
        let mut commands: Vec<String> = Vec::new();
        for command in reply
            .unless_refused()?
            .json::<Commands>()?
            .commands
            .iter()
            .map(|command| command.trim())
        {
            if !command.is_empty()
                && commands.len() < MAX_COMMANDS
                && !commands.iter().any(|it| it == command)
            {
                commands.push(command.to_owned());
            }
        }
        if commands.is_empty() {
            let error = ModelError::new(ModelErrorKind::BadReply, "the model suggested no command");
            return Err(error.with_remedy("Say more exactly what you want to do.").into());
        }
        Ok(commands)
    }
}

fn need() -> ModelNeed {
    ModelNeed::new("suggest-terminal-commands").prefer("default/universal")
}

fn last_lines(output: &str) -> String {
    let output = output.trim_end();
    let output = text::without_escapes(
        &output[output.ceil_char_boundary(output.len().saturating_sub(MAX_RECENT_BYTES))..],
    );
    let lines: Vec<_> = output.lines().collect();
    lines[lines.len().saturating_sub(MAX_RECENT_LINES)..].join("\n")
}
