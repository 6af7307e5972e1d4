//! What an agent, a hook or a tool has of the running turn.

mod internal;

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use ai_core::{
    Ai, Attachment, Context, Digest, DynTool, LanguageModel, ModelNeed, ModelRequest, Progress,
    Prompts, Reply, ResolvedPrompt, ToolError, ToolOutput,
};
use ai_support::lock;
use futures::{FutureExt, StreamExt, TryStreamExt};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::hooks::Hooks;
use super::{Brief, CHECK, CallResult, Extensions, FOCUS, Inbox, Roster, World};
use super::{own_calls, reply, run};
use crate::approval::{Approver, Ask, Question};
use crate::edits::Edits;
use crate::input::{Parser, SlowVariables};
use crate::log::{
    ChatError, Limits, Outcome, Record, Recorder, SelectionReason, SessionEvent, SessionId,
    SessionOptions, TurnReport, UserMessage,
};
use crate::view::{self, Conversation, SessionState};

/// What an agent answers a turn with. Clones are cheap.
#[derive(Clone)]
pub struct TurnContext {
    pub(super) shared: Arc<Shared>,
    scope: Arc<Scope>,
    pub(super) message: Arc<UserMessage>,
    agent: String,
}

/// What a turn is given by its session.
pub(crate) struct TurnSetup {
    pub(crate) world: Arc<dyn World>,
    pub(crate) extensions: Arc<Extensions>,
    pub(crate) options: SessionOptions,
    pub(crate) roster: Roster,
    pub(crate) parser: Parser,
    pub(crate) approver: Approver,
    pub(crate) edits: Edits,
    pub(crate) recorder: Recorder,
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) cancel: CancellationToken,
}

/// What a turn's agent and all its sub-agents share.
pub(super) struct Shared {
    setup: TurnSetup,
    /// Its place among all the session's turns. `None` for work between turns.
    ordinal: Option<u32>,
    state: Mutex<SessionState>,
    /// See [`Caller::circumstances`](ai_core::Caller::circumstances).
    circumstances: Mutex<BTreeMap<String, String>>,
    values: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    warnings: Mutex<Vec<String>>,
    /// Held while the user is being asked something.
    pub(super) asking: tokio::sync::Mutex<()>,
    /// Read-locked by work that must not be cut short. The turn ends only once it is free.
    pub(super) unstoppable: Arc<tokio::sync::RwLock<()>>,
}

/// One conversation: the session's own, or a sub-agent's.
#[derive(Default)]
struct Scope {
    /// The calls that led to this sub-agent, outermost first.
    calls: Vec<String>,
    conversation: Mutex<Conversation>,
    hooks: Hooks,
    asked: Mutex<Asked>,
}

/// What the user's messages ask for besides an answer.
#[derive(Default)]
pub(crate) struct Asked {
    pub(crate) tools: Vec<String>,
    /// The tools that are too many to offer, and are searched for.
    pub(crate) searchable: Vec<Arc<dyn DynTool>>,
    pub(crate) slow_variables: Vec<SlowVariables>,
    pub(super) only_reads: bool,
    /// An agent that is to take the turn over.
    pub(super) agent: Option<(String, SelectionReason)>,
    /// The latest message that steered.
    pub(super) steering: Option<UserMessage>,
}

impl TurnContext {
    /// The context for a turn that answers `message`, or with none for work between turns.
    pub(crate) fn new(setup: TurnSetup, message: Option<UserMessage>) -> Self {
        let log = setup.edits.log.clone();
        let records = log.borrow();
        let live = view::live(&records);
        let mut conversation = Conversation::default();
        live.iter().for_each(|record| conversation.apply(&record.event));
        let is_start = |record: &&Record| matches!(record.event, SessionEvent::TurnStarted { .. });
        let ordinal = u32::try_from(records.iter().filter(is_start).count() + 1).ok();
        let mut circumstances = setup.options.prompt_values();
        circumstances.extend(setup.options.check_command.clone().map(|it| (CHECK.to_owned(), it)));
        let scope = Scope {
            conversation: conversation.into(),
            hooks: setup.extensions.new_hooks(),
            ..Scope::default()
        };
        let shared = Shared {
            setup,
            ordinal: ordinal.filter(|_| message.is_some()),
            state: SessionState::of(&live).into(),
            circumstances: circumstances.into(),
            values: Mutex::default(),
            warnings: Mutex::default(),
            asking: tokio::sync::Mutex::default(),
            unstoppable: Arc::default(),
        };
        let agent = lock(&shared.state).agent.clone();
        Self {
            shared: shared.into(),
            scope: scope.into(),
            message: message.unwrap_or_default().into(),
            agent,
        }
    }

    /// The context for a sub-agent that `call` starts, with a conversation of its own.
    pub(crate) fn nested(&self, call: &str, message: UserMessage) -> Self {
        let calls = [self.calls(), &[call.to_owned()]].concat();
        let hooks = self.setup().extensions.new_hooks();
        let scope = Arc::new(Scope { calls, hooks, ..Scope::default() });
        let nested = Self { scope, message: message.clone().into(), ..self.clone() };
        nested.emit(SessionEvent::steered(message));
        nested
    }

    /// The turn that a tool is being called in.
    pub(crate) fn of(cx: &Context) -> Result<Self, ToolError> {
        cx.get().cloned().ok_or_else(|| ToolError::new("this works only in a chat"))
    }

    /// The message to answer.
    pub fn message(&self) -> &UserMessage {
        &self.message
    }

    /// The id of the agent that is answering.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// Whether this is a sub-agent's conversation, and not the turn's own.
    pub fn is_sub_agent(&self) -> bool {
        !self.calls().is_empty()
    }

    /// The user's choices when the turn began.
    pub fn options(&self) -> &SessionOptions {
        &self.setup().options
    }

    /// The bounds on the turn.
    pub fn limits(&self) -> &Limits {
        &self.setup().extensions.limits
    }

    /// The models, variables, tools and host services.
    pub fn ai(&self) -> &Ai {
        &self.setup().roster.ai
    }

    /// The prompts as they were when the turn began.
    pub fn prompts(&self) -> &Prompts {
        &self.setup().roster.prompts
    }

    /// What the turn has done so far, sub-agents included.
    pub fn report(&self) -> TurnReport {
        self.state().progress.net_report()
    }

    /// The turn's one value of type `T`, which its hooks, tools and sub-agents share.
    pub fn shared<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut values = lock(&self.shared.values);
        let found = values.iter().find_map(|value| value.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let value = Arc::new(T::default());
            values.push(value.clone());
            value
        })
    }

    /// What variables and tools are given in this turn.
    pub fn context(&self) -> Context {
        let known = self.conversation().known_files.clone();
        let for_progress = self.clone();
        let for_notices = self.clone();
        let for_questions = self.clone();
        self.setup()
            .parser
            .cx
            .clone()
            .with(self.clone())
            .with_processes(self.setup().edits.processes.clone())
            .with_output_limit(Context::DEFAULT_OUTPUT_LIMIT)
            .with_progress(move |progress| for_progress.progress(progress))
            .with_notices(move |text| for_notices.warn_once(text))
            .with_asker(move |text, options| {
                let turn = for_questions.clone();
                async move { turn.ask_user(text, options).await }
            })
            .with_seen(known.whole)
            .with_recent_files(known.recent)
    }

    /// Resolves a prompt, and tells the user of any marker in it that has no value.
    pub async fn render(
        &self,
        id: &str,
        values: &[(&str, &str)],
    ) -> Result<ResolvedPrompt, ChatError> {
        let resolved = self.resolve(id, values).await?;
        resolved.warnings.iter().for_each(|warning| self.warn_once(warning));
        Ok(resolved)
    }

    /// The model for `need`: the session's, if the user chose one, or else the registry's choice.
    pub async fn model(&self, need: &ModelNeed) -> Result<Arc<dyn LanguageModel>, ChatError> {
        self.world().model(self, need).await
    }

    /// Asks a model something on the side. The reply is neither shown nor part of the conversation.
    pub async fn ask_model(
        &self,
        need: &ModelNeed,
        model: &dyn LanguageModel,
        request: ModelRequest,
    ) -> Result<Reply, ChatError> {
        let turn = self.clone();
        let stream = self
            .stream(model, &need.purpose, request)
            .inspect_ok(move |event| reply::relay(&turn, event));
        Ok(Reply::collect(stream.boxed()).await?)
    }

    /// Adds Markdown to the answer. Later turns show it to the model as its own words.
    pub fn say(&self, text: impl Into<String>) {
        self.emit(SessionEvent::Text { text: text.into() });
    }

    /// Adds a response part of your own kind, which is stored as JSON. Read it with
    /// [`ResponsePart::custom`](crate::ResponsePart::custom).
    pub fn part(&self, kind: impl Into<String>, data: impl serde::Serialize) {
        let kind = kind.into();
        self.emit(match serde_json::to_value(data) {
            Ok(data) => SessionEvent::Part { kind, data },
            Err(error) => {
                SessionEvent::notice(format!("a part of kind {kind} is no JSON: {error}"))
            }
        });
    }

    /// Tells the user something. The model is not told.
    pub fn notice(&self, text: impl Into<String>) {
        self.emit(SessionEvent::notice(text));
    }

    /// Tells the user how far a slow job has come.
    pub fn progress(&self, progress: Progress) {
        self.emit(SessionEvent::Progress(progress));
    }

    /// Sends `attachment` to the model with the user's last message or the last results, and shows the user that it did.
    pub fn attach(&self, attachment: Attachment) {
        if self.world().takes_attachments(self) {
            self.emit(SessionEvent::Attached { attachment, fingerprint: None });
        }
    }

    /// Puts a question to the user, with answers to choose from. `None` if nobody answers.
    pub async fn ask_user(&self, text: impl Into<String>, options: Vec<String>) -> Option<String> {
        let text = text.into();
        let _asking = self.shared.asking.lock().await;
        // The user sees what led here before the question.
        self.setup().recorder.flush().await.ok()?;
        let handler = self.choices().on_ask.clone()?;
        let (reply, answer) = oneshot::channel();
        handler(Ask::Question(Question { text, options, reply }));
        answer.await.ok()
    }

    /// Runs a command of the user's own in the workspace, with no approval, and shows it as a call. The
    /// model is not told. The result's text has at most about `max_bytes`.
    pub async fn check(&self, command: &str, max_bytes: usize) -> Result<CallResult, ChatError> {
        self.world().check(self, command, max_bytes).await
    }

    /// Calls a tool as the model would: past the other hooks, the rules and the user, and in the sandbox.
    /// The user sees the call, and the model is not told. The result's text has at most about `max_bytes`.
    pub async fn call_tool(
        &self,
        name: &str,
        arguments: serde_json::Value,
        max_bytes: usize,
    ) -> Result<CallResult, ChatError> {
        own_calls::call_tool(self, name, arguments, max_bytes).await
    }

    /// Does work of your own, such as a hook's program, and shows it as a call with this title. What it changes
    /// in the workspace can be undone. A replay does not do it, and gives its recorded result.
    pub async fn run_own(
        &self,
        title: &str,
        work: impl Future<Output = ToolOutput> + Send,
    ) -> Result<CallResult, ChatError> {
        self.world().run_own(self, title, work.boxed()).await
    }

    /// Keeps a message that has just been stored from the model, in later turns too.
    pub fn withhold(&self, message: &UserMessage) {
        self.emit(SessionEvent::MessageWithheld {
            text: Digest::of(message.model_text().as_bytes()),
        });
    }

    /// Whether the model still has an attachment of this name.
    pub fn has_attachment(&self, name: &str) -> bool {
        self.conversation().has_attachment(name)
    }

    /// The session's id.
    pub fn session_id(&self) -> &SessionId {
        &self.setup().edits.id
    }

    /// The turn's number, from 1.
    pub fn number(&self) -> u32 {
        self.state().turn
    }

    /// For a [`Compactor`](crate::Compactor): what the user wants the summary to keep above all.
    pub fn summary_focus(&self) -> Option<&str> {
        self.setup().parser.prompt_values.get(FOCUS).map(String::as_str)
    }

    /// Lets the model answer and call tools until it is done.
    ///
    /// This is where approvals, limits, steering, compaction and the hooks take effect.
    pub async fn converse(&self, brief: Brief) -> Result<Outcome, ChatError> {
        run::converse(self, brief).await
    }

    /// Hands the turn to another agent.
    pub async fn forward(&self, agent: &str) -> Result<Outcome, ChatError> {
        self.select(agent, SelectionReason::Routed).await
    }

    /// The size in bytes of each message and reply that the model sees, oldest first. A reply includes its
    /// calls' results.
    pub fn history_sizes(&self) -> Vec<usize> {
        self.conversation().sizes()
    }

    /// All but the last `keep` of those as plain text, with no piece longer than about `max_piece_bytes`.
    pub fn history_text(&self, keep: usize, max_piece_bytes: usize) -> String {
        self.conversation().transcript(keep, max_piece_bytes)
    }

    /// Cuts each tool result down to about `bytes`, in all but the last `keep` messages and replies.
    /// False if that would save nothing, and so was not done.
    pub fn trim(&self, keep: usize, bytes: usize) -> bool {
        self.shrink(SessionEvent::Trimmed { keep, bytes })
    }

    /// Puts `summary` in the place of all but the last `keep` messages and replies.
    /// False if that would save nothing, and so was not done.
    pub fn summarize(&self, keep: usize, summary: impl Into<String>) -> bool {
        self.shrink(SessionEvent::Compacted { keep, summary: summary.into() })
    }

    fn shrink(&self, event: SessionEvent) -> bool {
        let shrinks = self.conversation().is_shrunk_by(&event);
        if shrinks {
            self.emit(event);
        }
        shrinks
    }
}

impl fmt::Debug for TurnContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TurnContext").field("agent", &self.agent).finish_non_exhaustive()
    }
}
