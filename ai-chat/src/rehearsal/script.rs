//! One recorded turn, handed out as the loop asks for it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use ai_core::{
    Effect, LanguageModel, ModelError, ModelErrorKind, ModelEvent, ModelInfo, ModelRequest,
    ModelStream, ResolvedPrompt, ToolSpec,
};
use futures::{StreamExt, stream};

use super::{Divergence, RecordedExchange, parts};
use crate::agent::ROUTING;
use crate::turn::{ASKED_TOOLS, CHECK};
use crate::{Outcome, Record, SelectionReason, SessionEvent, SessionOptions};
use ai_support::lock;

/// The calls that led to a sub-agent; none for the session's own conversation.
type Scope = Vec<String>;
type Exchange = Arc<dyn RecordedExchange>;

pub(crate) struct Script {
    pub(crate) circumstances: BTreeMap<String, String>,
    selected: Option<(String, SelectionReason)>,
    first_chat: Option<Exchange>,
    was_routed: bool,
    was_stopped: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    exchanges: Vec<Exchange>,
    conversations: HashMap<Scope, Conversation>,
    same: usize,
    divergence: Option<Divergence>,
}

#[derive(Default)]
struct Conversation {
    /// Messages and attachments, each with the number of replies that began before it.
    inputs: VecDeque<(usize, SessionEvent)>,
    replies: usize,
    call_ids: VecDeque<String>,
    /// By call, and in the order in which they began.
    runs: Vec<(String, Vec<SessionEvent>)>,
}

impl Script {
    pub(super) fn new(records: &[Record], exchanges: Vec<Exchange>) -> Self {
        let (mut state, mut selected, mut was_stopped, mut editing) =
            (State::default(), None, true, None);
        for record in records {
            let (mut scope, mut event) = (Scope::new(), &record.event);
            while let SessionEvent::SubAgent { call, event: inner } = event {
                scope.push(call.clone());
                event = inner;
            }
            // A sub-agent's first message is its task, which its call gives it again.
            let is_task = !scope.is_empty() && !state.conversations.contains_key(&scope);
            let own = state.conversations.entry(scope.clone()).or_default();
            match event {
                SessionEvent::Steered { .. } | SessionEvent::Attached { .. } if !is_task => {
                    own.inputs.push_back((own.replies, event.clone()))
                }
                SessionEvent::ReplyStarted { .. } => own.replies += 1,
                SessionEvent::ToolCalled { call } => own.call_ids.push_back(call.id.clone()),
                SessionEvent::ToolStarted { call, effect, .. } => {
                    own.add(call, event);
                    editing = (*effect == Effect::Edit).then(|| (scope, call.clone())).or(editing);
                }
                SessionEvent::ToolFinished { call, .. } => own.add(call, event),
                SessionEvent::ChangesStarted { .. } | SessionEvent::ChangesFinished { .. } => {
                    editing.iter().for_each(|(scope, call)| {
                        state.conversations.entry(scope.clone()).or_default().add(call, event)
                    });
                }
                SessionEvent::AgentSelected { agent, reason } => {
                    _ = selected.get_or_insert((agent.clone(), *reason))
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
        state.conversations.values_mut().for_each(|conversation| conversation.replies = 0);
        let with_purpose =
            |purpose| exchanges.iter().find(|it| it.caller().purpose == purpose).cloned();
        let (first_chat, was_routed) = (with_purpose("chat"), with_purpose(ROUTING).is_some());
        let circumstances =
            exchanges.iter().flat_map(|it| it.caller().circumstances.clone()).collect();
        state.exchanges = exchanges;
        Self { circumstances, selected, first_chat, was_routed, was_stopped, state: state.into() }
    }

    /// The user's choices that the journal does not hold.
    pub(super) fn set(&self, options: &mut SessionOptions) {
        options.effort = self.first_chat.as_ref().and_then(|it| it.request().effort);
        (options.check_command, options.agent) = (self.circumstances.get(CHECK).cloned(), None);
    }

    /// The agent, unless a model chose it. It is then chosen again.
    pub(super) fn agent(&self) -> Option<(String, SelectionReason)> {
        self.selected.clone().filter(|_| !self.was_routed)
    }

    pub(super) fn asked_tools(&self) -> Vec<String> {
        self.circumstances
            .get(ASKED_TOOLS)
            .iter()
            .flat_map(|names| names.split(' '))
            .map(str::to_owned)
            .collect()
    }

    /// The model that the next such request went to.
    pub(crate) fn model(&self, scope: &[String], purpose: &str) -> Arc<dyn LanguageModel> {
        let state = lock(&self.state);
        let next = state.next(scope, purpose).map(|at| &state.exchanges[at]);
        let next = next
            .or(state.exchanges.iter().find(|it| it.caller().calls == scope))
            .or(self.first_chat.as_ref());
        Arc::new(Absent(
            next.map_or_else(|| ModelInfo::new("replay/none"), |it| it.model().clone()),
        ))
    }

    /// Puts in the tools that were there only because of a server, an editor or a user.
    pub(crate) fn add_outside_tools(&self, scope: &[String], specs: &mut Vec<ToolSpec>) {
        let is_outside = |spec: &ToolSpec| {
            spec.name.contains("__") || matches!(&*spec.name, "editor_context" | "ask_user")
        };
        let state = lock(&self.state);
        let recorded = state
            .next(scope, "chat")
            .map(|at| state.exchanges[at].request().tools)
            .unwrap_or_default();
        specs.retain(|spec| !is_outside(spec));
        for (at, spec) in recorded.into_iter().enumerate().filter(|(_, spec)| is_outside(spec)) {
            specs.insert(at.min(specs.len()), spec);
        }
    }

    /// The recorded reply. It has no end if the turn stops here.
    pub(super) fn answer(
        &self,
        request: &ModelRequest,
        rendered: &[ResolvedPrompt],
    ) -> Vec<Result<ModelEvent, ModelError>> {
        let (mut state, caller) = (lock(&self.state), &request.caller);
        let Some(exchange) = state.take(&caller.calls, &caller.purpose) else {
            let what =
                format!("today @{} makes a further request, for {}", caller.agent, caller.purpose);
            state.divergence = state
                .divergence
                .take()
                .or((!self.was_stopped).then(|| Divergence { what, ..Divergence::default() }));
            return Vec::new();
        };
        if let Some(difference) = request.difference(&exchange.request()) {
            let has_line = difference.before.is_some() || difference.after.is_some();
            let origin = parts::origin(request, &difference.part, difference.offset, rendered)
                .filter(|_| has_line);
            let (exchange, what, recorded, today) =
                (Some(exchange.id()), difference.what, difference.before, difference.after);
            state.divergence.get_or_insert(Divergence {
                turn: 0,
                exchange,
                what,
                origin,
                recorded,
                today,
            });
            return Vec::new();
        }
        state.same += 1;
        let ai_core::Reply { message, usage, finish, .. } = exchange.reply().clone();
        let texts =
            [ModelEvent::Reasoning(message.reasoning), ModelEvent::Text(message.text)].into_iter();
        let events = texts
            .filter(|event| !matches!(event, ModelEvent::Reasoning(text) | ModelEvent::Text(text) if text.is_empty()))
            .chain(message.provider_data.map(ModelEvent::ProviderData))
            .chain(usage.map(ModelEvent::Usage))
            .chain(message.tool_calls.into_iter().map(ModelEvent::ToolCall));
        let ending = exchange
            .ending()
            .map(|ending| ending.map(|()| ModelEvent::Finished(finish)).map_err(ModelError::clone));
        events.map(Ok).chain(ending).collect()
    }

    /// Notes that a reply begins. One that is stopped or fails counts too.
    pub(crate) fn asked(&self, scope: &[String]) {
        self.within(scope, |own| own.replies += 1);
    }

    /// Gives a complete reply's calls the ids that they got.
    pub(crate) fn replied(&self, scope: &[String], calls: &mut [ai_core::ToolCall]) {
        self.within(scope, |own| {
            calls
                .iter_mut()
                .zip(std::iter::from_fn(|| own.call_ids.pop_front()))
                .for_each(|(call, id)| call.id = id);
        });
    }

    pub(crate) fn has_inputs(&self, scope: &[String]) -> bool {
        self.within(scope, |own| own.inputs.front().is_some_and(|(after, _)| *after <= own.replies))
    }

    /// What had been added to the conversation by now.
    pub(crate) fn inputs(&self, scope: &[String]) -> Vec<SessionEvent> {
        self.within(scope, |own| {
            let due = own.inputs.iter().take_while(|(after, _)| *after <= own.replies).count();
            own.inputs.drain(..due).map(|(_, event)| event).collect()
        })
    }

    /// The events of a call. `None` stands for the next run that no model called for: a goal's check.
    pub(crate) fn run(&self, scope: &[String], call: Option<&str>) -> Vec<SessionEvent> {
        self.within(scope, |own| {
            let is_it =
                |id: &String| call.map_or_else(|| !own.call_ids.contains(id), |call| call == id);
            own.runs
                .iter()
                .position(|(id, _)| is_it(id))
                .map(|at| own.runs.remove(at).1)
                .unwrap_or_default()
        })
    }

    /// How many requests were the same, and the first that was not.
    pub(super) fn conclude(&self, outcome: &Outcome) -> (usize, Option<Divergence>) {
        let mut state = lock(&self.state);
        // Sub-agents that ran side by side may have got further before the turn was stopped.
        let is_cut_as_recorded = self.was_stopped && *outcome == Outcome::Cancelled;
        let unsent =
            state.exchanges.first().filter(|_| !is_cut_as_recorded).map(|exchange| Divergence {
                exchange: Some(exchange.id()),
                what: format!("today's turn ends without it ({outcome})"),
                ..Divergence::default()
            });
        (state.same, state.divergence.take().or(unsent))
    }

    fn within<T>(&self, scope: &[String], work: impl FnOnce(&mut Conversation) -> T) -> T {
        work(lock(&self.state).conversations.entry(scope.to_vec()).or_default())
    }
}

impl State {
    fn next(&self, scope: &[String], purpose: &str) -> Option<usize> {
        self.exchanges
            .iter()
            .position(|it| it.caller().calls == scope && it.caller().purpose == purpose)
    }

    /// The attempt that counted: those before it were retried, or given to a fallback.
    fn take(&mut self, scope: &[String], purpose: &str) -> Option<Exchange> {
        loop {
            let exchange = self.exchanges.remove(self.next(scope, purpose)?);
            let has_failed = exchange.ending().is_some_and(|ending| {
                ending.is_err_and(|error| error.kind() != ModelErrorKind::Overflow)
            });
            let is_repeated = |at: usize| self.exchanges[at].request() == exchange.request();
            if !has_failed || !self.next(scope, purpose).is_some_and(is_repeated) {
                return Some(exchange);
            }
        }
    }
}

impl Conversation {
    fn add(&mut self, call: &str, event: &SessionEvent) {
        match self.runs.iter_mut().rev().find(|(id, _)| id == call) {
            Some((_, events)) => events.push(event.clone()),
            None => self.runs.push((call.to_owned(), vec![event.clone()])),
        }
    }
}

/// A model of which only the description is left.
struct Absent(ModelInfo);

impl LanguageModel for Absent {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    fn stream(&self, _: Arc<ModelRequest>) -> ModelStream {
        let error = ModelError::new(
            ModelErrorKind::Unsupported,
            "in a replay, only `ask_model` and `converse` get answers",
        );
        stream::iter([Err(error)]).boxed()
    }
}
