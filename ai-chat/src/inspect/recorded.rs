//! The world of a replay: one recorded turn.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use ai_core::{
    Context, DynTool, Effect, LanguageModel, ModelInfo, ModelNeed, ModelRequest, ModelStream,
    Permit, ResolvedPrompt, ToolCall, ToolError, ToolOutput, ToolSpec, async_trait,
};
use ai_support::lock;
use futures::future::BoxFuture;
use futures::{StreamExt, stream};

use super::exchanges::{Exchange, Exchanges};
use super::pretend::{self, Rendered};
use super::{Divergence, Replay};
use crate::agents::ROUTING;
use crate::hooks::SEND_REPORT;
use crate::input::Input;
use crate::log::{
    ChatError, Outcome, Record, SelectionReason, SessionEvent, SessionOptions, ToolStatus,
    UserMessage,
};
use crate::tools::UPDATE_PLAN;
use crate::turn::calls;
use crate::turn::{
    ASKED_TOOLS, Brief, CHECK, CallResult, DELEGATE, Job, Offer, SEARCH_TOOLS, SOURCED_TOOLS,
    TurnContext, World,
};

/// These tools reach nothing outside, and the turn depends on what they do. So a replay runs them.
const ACT_ON_THE_TURN: &[&str] = &[DELEGATE, SEND_REPORT, UPDATE_PLAN];

pub(super) struct RecordedTurn {
    circumstances: BTreeMap<String, String>,
    /// The agent, unless a model chose it. It is then chosen again.
    agent: Option<(String, SelectionReason)>,
    first_chat: Option<Exchange>,
    exchanges: Mutex<Exchanges>,
    /// By the calls that led to each.
    conversations: Mutex<HashMap<Vec<String>, RecordedConversation>>,
    rendered: Rendered,
}

#[derive(Default)]
struct RecordedConversation {
    /// Messages and attachments, each with the number of replies that began before it.
    inputs: VecDeque<(usize, SessionEvent)>,
    replies: usize,
    call_ids: VecDeque<String>,
    /// Those of the calls that hooks made.
    own_call_ids: VecDeque<String>,
    /// The events of each call, in the order in which the calls began.
    runs: Vec<(String, Vec<SessionEvent>)>,
}

impl RecordedTurn {
    pub(super) fn new(records: &[Record], exchanges: Vec<Exchange>) -> Self {
        let mut conversations = HashMap::<_, RecordedConversation>::new();
        let mut agent = None;
        let mut was_stopped = true;
        // The conversation of each call that has begun, and the call whose edit is the latest.
        let mut editors = HashMap::new();
        let mut editing = None;
        for record in records {
            let (within, event) = record.event.innermost();
            // A sub-agent's first message is its task, which its call gives it again.
            let is_task = !within.is_empty() && !conversations.contains_key(&within);
            let own = conversations.entry(within.clone()).or_default();
            match event {
                SessionEvent::Steered { .. } | SessionEvent::Attached { .. } if !is_task => {
                    own.inputs.push_back((own.replies, event.clone()))
                }
                SessionEvent::ReplyStarted { .. } => own.replies += 1,
                SessionEvent::ToolCalled { call } => own.call_ids.push_back(call.id.clone()),
                SessionEvent::OwnCall { call } => own.own_call_ids.push_back(call.id.clone()),
                SessionEvent::ToolStarted { call, effect, .. } => {
                    own.add(call, event);
                    editors.insert(call, within);
                    if *effect == Effect::Edit {
                        editing = Some(call);
                    }
                }
                SessionEvent::ToolFinished { call, .. } => own.add(call, event),
                SessionEvent::ChangesStarted { .. } | SessionEvent::ChangesFinished { .. } => {
                    if let SessionEvent::ChangesStarted { call: Some(call), .. } = event {
                        editing = Some(call);
                    }
                    if let Some((call, within)) =
                        editing.and_then(|call| editors.get_key_value(call))
                    {
                        conversations.entry(within.clone()).or_default().add(call, event);
                    }
                }
                SessionEvent::AgentSelected { agent: id, reason } => {
                    _ = agent.get_or_insert((id.clone(), *reason))
                }
                SessionEvent::TurnFinished { outcome, .. } => {
                    was_stopped = matches!(
                        outcome,
                        Outcome::Cancelled | Outcome::Interrupted | Outcome::Failed { .. }
                    );
                    break;
                }
                _ => {}
            }
        }
        let first = |purpose| exchanges.iter().find(|it| it.caller().purpose == purpose).cloned();
        Self {
            circumstances: exchanges
                .iter()
                .flat_map(|it| it.caller().circumstances.clone())
                .collect(),
            agent: agent.filter(|_| first(ROUTING).is_none()),
            first_chat: first("chat"),
            exchanges: Exchanges { left: exchanges, was_stopped, same: 0, divergence: None }.into(),
            conversations: conversations.into(),
            rendered: Rendered::default(),
        }
    }

    /// Restores the user's choices that the journal does not hold.
    pub(super) fn restore(&self, options: &mut SessionOptions) {
        options.effort = self.first_chat.as_ref().and_then(|it| it.request().effort);
        options.check_command = self.circumstances.get(CHECK).cloned();
        options.agent = None;
    }

    /// Restores what the first message asked for.
    pub(super) fn restore_input(&self, input: &mut Input) {
        let tools = self.circumstances.get(ASKED_TOOLS).into_iter().flat_map(|it| it.split(' '));
        input.tools = tools.map(str::to_owned).collect();
        input.agent.clone_from(&self.agent);
    }

    /// Counts the requests that were the same, and gives the first that was not.
    pub(super) fn conclude(&self, outcome: &Outcome, replay: &mut Replay) -> Option<Divergence> {
        let mut exchanges = lock(&self.exchanges);
        replay.requests += exchanges.same;
        // Sub-agents that ran side by side may have got further before the turn was stopped.
        let is_cut_as_recorded = exchanges.was_stopped && *outcome == Outcome::Cancelled;
        let unsent = exchanges.left.first().filter(|_| !is_cut_as_recorded).map(|it| Divergence {
            exchange: Some(it.id()),
            what: format!("today's turn ends without it ({outcome})"),
            ..Divergence::default()
        });
        exchanges.divergence.take().or(unsent)
    }

    fn within<T>(
        &self,
        turn: &TurnContext,
        work: impl FnOnce(&mut RecordedConversation) -> T,
    ) -> T {
        work(lock(&self.conversations).entry(turn.calls().to_vec()).or_default())
    }

    /// Adds the messages and attachments that had come by now, and gives the messages.
    fn play_inputs(&self, turn: &TurnContext) -> Vec<UserMessage> {
        let replies = turn.conversation().replies;
        let mut messages = Vec::new();
        while let Some((_, event)) =
            self.within(turn, |own| own.inputs.pop_front_if(|(after, _)| *after <= replies))
        {
            match event {
                SessionEvent::Steered { message, agent, tools } => {
                    let agent = agent.map(|id| (id, SelectionReason::Mentioned));
                    messages.push(turn.receive(Input {
                        message,
                        agent,
                        tools,
                        ..Input::default()
                    }));
                }
                attached => turn.emit(attached),
            }
        }
        messages
    }

    /// Takes the events of the first run for whose id and first event `is_it` holds.
    fn take_run(
        &self,
        turn: &TurnContext,
        is_it: impl Fn(&str, &SessionEvent) -> bool,
    ) -> Vec<SessionEvent> {
        self.within(turn, |own| {
            let at = own.runs.iter().position(|(id, events)| is_it(id, &events[0]));
            at.map(|at| own.runs.remove(at).1).unwrap_or_default()
        })
    }
}

/// Records the events of a call again, and gives its result. If it had none, the turn was stopped there.
async fn play_run(turn: &TurnContext, events: Vec<SessionEvent>) -> Result<CallResult, ChatError> {
    for event in events {
        match &event {
            SessionEvent::ChangesStarted { .. } | SessionEvent::ChangesFinished { .. } => {
                turn.emit_for_session([event])
            }
            SessionEvent::ToolFinished { status: ToolStatus::Cancelled, .. } => break,
            SessionEvent::ToolFinished { status, text, .. } => {
                turn.emit(event.clone());
                return Ok(CallResult { status: *status, text: text.clone() });
            }
            _ => turn.emit(event),
        }
    }
    pretend::stop(turn).await
}

#[async_trait]
impl World for RecordedTurn {
    async fn model(
        &self,
        turn: &TurnContext,
        need: &ModelNeed,
    ) -> Result<Arc<dyn LanguageModel>, ChatError> {
        let exchanges = lock(&self.exchanges);
        let next = exchanges.next(turn.calls(), &need.purpose).map(|at| &exchanges.left[at]);
        let next = next
            .or(exchanges.left.iter().find(|it| it.caller().calls == turn.calls()))
            .or(self.first_chat.as_ref());
        let info = next.map_or_else(|| ModelInfo::new("replay/none"), |it| it.model().clone());
        Ok(Arc::new(RecordedModel(info)))
    }

    fn stream(
        &self,
        turn: &TurnContext,
        _: &dyn LanguageModel,
        request: ModelRequest,
    ) -> ModelStream {
        pretend::reply(turn, lock(&self.exchanges).answer(&request, &lock(&self.rendered.0)))
    }

    /// Today's tools, with the recorded ones that were there only because of a server, an editor or a user.
    async fn tools(
        &self,
        turn: &TurnContext,
        brief: &Brief,
        offer: &mut Offer,
    ) -> Result<(), ChatError> {
        let is_outside = |spec: &ToolSpec| {
            spec.name.contains("__")
                || matches!(&*spec.name, "editor_context" | "ask_user" | SEARCH_TOOLS)
                || self
                    .circumstances
                    .get(SOURCED_TOOLS)
                    .is_some_and(|all| all.split(' ').any(|it| it == spec.name))
        };
        pretend::offer_tools(turn, brief, offer).await?;
        let exchanges = lock(&self.exchanges);
        let next = exchanges.next(turn.calls(), "chat");
        let recorded = next.map(|at| exchanges.left[at].request().tools).unwrap_or_default();
        offer.specs.retain(|spec| !is_outside(spec));
        for (at, spec) in recorded.into_iter().enumerate().filter(|(_, spec)| is_outside(spec)) {
            offer.specs.insert(at.min(offer.specs.len()), spec);
        }
        Ok(())
    }

    fn name_calls(&self, turn: &TurnContext, calls: &mut [ToolCall]) {
        for call in calls {
            if let Some(id) = self.within(turn, |own| own.call_ids.pop_front()) {
                call.id = id;
            }
        }
    }

    async fn call<'a>(
        &self,
        turn: &'a TurnContext,
        call: &'a ToolCall,
        tool: Result<Arc<dyn DynTool>, ToolError>,
        cx: Context,
    ) -> Job<'a> {
        let events = self.take_run(turn, |id, _| id == call.id);
        let has_run = matches!(events.first(), Some(SessionEvent::ToolStarted { .. }));
        if !has_run || !ACT_ON_THE_TURN.contains(&&*call.name) {
            return Job::new(call, false, play_run(turn, events));
        }
        Job::new(call, false, async move {
            let output = match calls::prepare(tool, call, &cx).await {
                Ok(action) if action.effect() == Effect::Read => {
                    calls::execute(turn, call, action, Permit::default(), false).await?
                }
                // An embedder's tool has taken that name.
                Ok(_) => return play_run(turn, events).await,
                Err(error) => error.into(),
            };
            Ok(calls::finish(turn, call, output, cx.output_limit()))
        })
    }

    async fn check(
        &self,
        turn: &TurnContext,
        line: &str,
        _: usize,
    ) -> Result<CallResult, ChatError> {
        let called = self.within(turn, |own| own.call_ids.clone());
        let is_it = |id: &str, start: &SessionEvent| {
            matches!(start, SessionEvent::ToolStarted { command: Some(it), .. } if it == line)
                && called.iter().all(|call| call != id)
        };
        play_run(turn, self.take_run(turn, is_it)).await
    }

    async fn run_own(
        &self,
        turn: &TurnContext,
        title: &str,
        _: BoxFuture<'_, ToolOutput>,
    ) -> Result<CallResult, ChatError> {
        let is_it = |_: &str, start: &SessionEvent| matches!(start, SessionEvent::ToolStarted { title: it, .. } if it == title);
        match self.take_run(turn, is_it) {
            // It did not run then, so it has nothing to say.
            events if events.is_empty() => {
                Ok(CallResult { status: ToolStatus::Done, text: String::new() })
            }
            events => play_run(turn, events).await,
        }
    }

    async fn take_back(
        &self,
        turn: &TurnContext,
        title: &str,
        _: Range<usize>,
    ) -> Result<CallResult, ChatError> {
        self.run_own(turn, title, Box::pin(std::future::pending())).await
    }

    fn name_own_call(&self, turn: &TurnContext) -> Option<String> {
        self.within(turn, |own| own.own_call_ids.pop_front())
    }

    fn has_steering(&self, turn: &TurnContext) -> bool {
        let replies = turn.conversation().replies;
        self.within(turn, |own| own.inputs.front().is_some_and(|(after, _)| *after <= replies))
    }

    async fn take_steering(&self, turn: &TurnContext) -> Vec<UserMessage> {
        self.play_inputs(turn)
    }

    /// The recorded attachments are added in the place of today's.
    fn takes_attachments(&self, turn: &TurnContext) -> bool {
        self.play_inputs(turn);
        false
    }

    async fn observe(&self, key: &str, _: BoxFuture<'_, bool>) -> bool {
        self.circumstances.contains_key(key)
    }

    fn prompt_values(&self) -> BTreeMap<String, String> {
        self.circumstances.clone()
    }

    fn note_prompt(&self, prompt: &ResolvedPrompt) {
        self.rendered.note(prompt);
    }
}

impl RecordedConversation {
    fn add(&mut self, call: &str, event: &SessionEvent) {
        match self.runs.iter_mut().rev().find(|(id, _)| id == call) {
            Some((_, events)) => events.push(event.clone()),
            None => self.runs.push((call.to_owned(), vec![event.clone()])),
        }
    }
}

/// A model of which only the description is left.
struct RecordedModel(ModelInfo);

impl LanguageModel for RecordedModel {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    fn stream(&self, _: Arc<ModelRequest>) -> ModelStream {
        stream::iter([Err(pretend::refusal())]).boxed()
    }
}
