use ai_core::{AgentSpec, Entry, ModelNeed, async_trait};

use crate::hooks::{examples, slow_variables};
use crate::log::{ChatError, Outcome, WorkMode};
use crate::turn::{Brief, ChatAgent, TurnContext, usable_tools};

/// What a small model is shown of a file in two calls or three.
const SHORT_FILE_BYTES: u64 = 10_000;
/// How many words of a message are looked up as paths.
const MAX_PATHS: usize = 16;

/// An agent that is all declaration: its first prompt is the system prompt, its first model need is
/// the model, and it offers the tools that it declares or its prompt names.
///
/// For a small model it uses the prompt `<id>-small`, and in the economy work mode `<id>-economy`,
/// where those exist.
#[derive(Clone, Debug)]
pub struct PromptAgent {
    spec: AgentSpec,
    routable: bool,
    replaceable: bool,
    sourced_tools: bool,
    only_reads: bool,
    small_tools: Option<Vec<String>>,
    named_file_tools: Option<Vec<String>>,
    economy_tools: Option<Vec<String>>,
    examples: Option<String>,
    small_context: Option<String>,
}

impl PromptAgent {
    /// The agent that `spec` declares.
    pub fn new(spec: AgentSpec) -> Self {
        Self {
            spec,
            routable: true,
            replaceable: false,
            sourced_tools: false,
            only_reads: false,
            small_tools: None,
            named_file_tools: None,
            economy_tools: None,
            examples: None,
            small_context: None,
        }
    }

    /// See [`ChatAgent::is_routable`].
    pub fn routable(self, routable: bool) -> Self {
        Self { routable, ..self }
    }

    /// See [`ChatAgent::is_replaceable`].
    pub fn replaceable(self) -> Self {
        Self { replaceable: true, ..self }
    }

    /// See [`Brief::only_reads`].
    pub fn only_reads(self) -> Self {
        Self { only_reads: true, ..self }
    }

    /// Also offers the tools of every source, such as MCP servers. A small model, and any in the
    /// economy work mode, gets only those that the message names.
    pub fn sourced_tools(self) -> Self {
        Self { sourced_tools: true, ..self }
    }

    /// Offers a small model these tools instead of the declared ones.
    pub fn small_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { small_tools: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Offers a small model only these tools when the message names a short file of the workspace.
    ///
    /// Given a tool that searches, it would search that file for a word such as "bug", and give up.
    pub fn named_file_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { named_file_tools: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Attaches this variable to a small model's request, as such a model is poor at choosing to
    /// search. It is left out if the message has attachments or names a short file.
    pub fn small_context(mut self, variable: impl Into<String>) -> Self {
        let variable = variable.into();
        self.spec.variables.push(variable.clone());
        Self { small_context: Some(variable), ..self }
    }

    /// Offers these tools instead of the declared ones in the economy work mode.
    pub fn economy_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { economy_tools: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Shows a small model the example turns in this prompt.
    ///
    /// Each part starts with a line `[user]`, `[call TOOL]`, `[result]` or `[assistant]`. An example
    /// that calls a tool which is not on offer is left out.
    pub fn examples(mut self, prompt: impl Into<String>) -> Self {
        let prompt = prompt.into();
        self.spec.prompts.push(prompt.clone());
        Self { examples: Some(prompt), ..self }
    }

    /// What this agent would send into the tool loop, for an agent of your own that builds on it.
    pub async fn brief(&self, turn: &TurnContext) -> Result<Brief, ChatError> {
        let need = self.spec.models.first().cloned().unwrap_or_else(|| ModelNeed::new("chat"));
        let model = turn.model(&need).await?;
        let is_small = model.info().small;
        let names_file = is_small && observe_named_file(turn).await;
        if let Some(variable) = self.small_context.as_ref().filter(|_| is_small && !names_file)
            && !has_attachments(turn)
        {
            slow_variables::attach(turn, model.info(), variable, None, turn.message().model_text())
                .await;
        }
        let (variant, tools) = match turn.options().work_mode {
            _ if names_file && self.named_file_tools.is_some() => {
                (Some("small"), self.named_file_tools.as_ref())
            }
            _ if is_small => (Some("small"), self.small_tools.as_ref()),
            WorkMode::Economy => (Some("economy"), self.economy_tools.as_ref()),
            _ => (None, None),
        };
        let mut brief = Brief::new(model, "");
        brief.tools = tools.unwrap_or(&self.spec.tools).clone();
        brief.sourced_tools = self.sourced_tools && variant.is_none();
        brief.only_reads = self.only_reads;
        if let Some(id) = self.spec.prompts.first() {
            let id = turn.prompts().variant(&self.spec.id, id, variant);
            let prompt = turn.render(&id, &[]).await?;
            brief.system = prompt.text;
            brief.prompt = Some(id);
            brief.tools.extend(prompt.tools);
        }
        if let Some(id) = self.examples.as_ref().filter(|_| is_small) {
            let tools = usable_tools(turn, turn.ai().tools(), Some(&brief.tools));
            let names: Vec<_> = tools.iter().map(|tool| tool.name().to_owned()).collect();
            brief.examples = examples::parse(&turn.prompts().raw(id)?, &names);
            // Left to choose, a small model makes an answer up rather than look.
            brief.start_with_call = !has_attachments(turn);
        }
        Ok(brief)
    }
}

/// Whether the message came with attachments, or has been given any since.
fn has_attachments(turn: &TurnContext) -> bool {
    !turn.message().attachments.is_empty() || turn.conversation().has_attached
}

/// Whether the message names a short file. That is recorded, since the file may change.
async fn observe_named_file(turn: &TurnContext) -> bool {
    let key = [&["names-file".to_owned()], turn.calls()].concat().join(":");
    turn.observe(&key, names_short_file(turn)).await
}

async fn names_short_file(turn: &TurnContext) -> bool {
    let cx = turn.context();
    let Ok(files) = cx.files() else { return false };
    let words =
        turn.message().model_text().split(|c: char| c.is_whitespace() || "`'\"(),:;?!".contains(c));
    let words = words.map(|word| word.trim_end_matches('.'));
    for word in words.filter(|word| word.contains(['.', '/'])).take(MAX_PATHS) {
        let entry = async { files.entry(&files.resolve(word).await?).await }.await;
        if matches!(entry, Ok(Some(Entry::File { size, .. })) if size <= SHORT_FILE_BYTES) {
            return true;
        }
    }
    false
}

#[async_trait]
impl ChatAgent for PromptAgent {
    fn spec(&self) -> &AgentSpec {
        &self.spec
    }

    fn is_routable(&self) -> bool {
        self.routable
    }

    fn is_replaceable(&self) -> bool {
        self.replaceable
    }

    async fn respond(&self, turn: &TurnContext) -> Result<Outcome, ChatError> {
        turn.converse(self.brief(turn).await?).await
    }
}
