//! The user's and the project's hook programs, with Claude Code's contract.
//!
//! They need nothing that an embedder lacks: a `TurnHook` runs them, and an `ApprovalPolicy` passes on what they
//! have decided.

mod calls;
mod config;
mod outcome;
mod turn;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use ai_chat::{
    ApprovalMode, ApprovalPolicy, ChatError, ChatServiceBuilder, Decision, Mode, PendingCall,
    SessionId, TurnContext,
};
use ai_core::{ToolCall, text};
use ai_support::lock;
use ai_terminal::{LocalTerminal, Program};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::Settings;
use config::{Event, Hook};
use outcome::Outcome;

pub(crate) struct Hooks {
    all: Vec<Hook>,
    programs: Arc<LocalTerminal>,
    root: PathBuf,
    journals: PathBuf,
    /// The sessions that have had a turn in this process.
    started: Mutex<HashSet<SessionId>>,
    /// What `PreToolUse` has decided about the calls that have no result yet.
    decisions: Mutex<HashMap<String, Decision>>,
}

/// One occasion for hooks.
struct Occasion<'a> {
    event: Event,
    /// What a matcher is tried on.
    names: &'a [String],
    call: Option<&'a ToolCall>,
    /// The event's own part of the input.
    fields: Value,
}

impl Hooks {
    /// `None` if there are none.
    pub(crate) fn new(
        settings: &Settings,
        programs: Arc<LocalTerminal>,
        warnings: &mut Vec<String>,
    ) -> Option<Arc<Self>> {
        let (folders, root) = settings.places.as_ref()?;
        let all = Some(config::read(settings, warnings)).filter(|all| !all.is_empty())?;
        let journals = folders.data.join("sessions");
        Some(Arc::new(Self {
            all,
            programs,
            root: root.clone(),
            journals,
            started: Mutex::default(),
            decisions: Mutex::default(),
        }))
    }

    pub(crate) fn add_to(self: &Arc<Self>, chat: ChatServiceBuilder) -> ChatServiceBuilder {
        let hooks = self.clone();
        chat.hook(move || turn::InTurn::new(hooks.clone())).approval_policy(Decided(self.clone()))
    }

    /// Runs the hooks for an occasion side by side, and tells the user what they have for them.
    async fn run(&self, turn: &TurnContext, occasion: Occasion<'_>) -> Result<Outcome, ChatError> {
        let mut outcome = Outcome::default();
        let hooks = self.chosen(&occasion);
        if hooks.is_empty() {
            return Ok(outcome);
        }
        let mut input = self.input(turn.session_id(), occasion);
        input["permission_mode"] = permission_mode(turn).into();
        if turn.is_sub_agent() {
            input["agent_type"] = turn.agent().into();
        }
        let runs = hooks.iter().map(async |hook| {
            let program = self.program(hook, &input);
            let title = format!("{} hook: {}", hook.event, text::first_line(&hook.command, 200));
            let work = async {
                if !hook.is_async {
                    return outcome::record(self.programs.call(program).await);
                }
                let programs = self.programs.clone();
                tokio::spawn(async move { programs.call(program).await });
                "".into()
            };
            turn.run_own(&title, work).await
        });
        for (hook, result) in hooks.iter().zip(join_all(Vec::from_iter(runs)).await) {
            outcome.add(hook, &result?.text);
        }
        outcome.notices.drain(..).for_each(|notice| turn.notice(notice.trim_end()));
        Ok(outcome)
    }

    /// There is no turn to show these in.
    pub(crate) async fn end_sessions(&self) {
        let names = ["other".to_owned()];
        let mut runs = Vec::new();
        for session in std::mem::take(&mut *lock(&self.started)) {
            let fields = json!({ "reason": "other" });
            let occasion = Occasion { event: Event::SessionEnd, names: &names, call: None, fields };
            let hooks = self.chosen(&occasion);
            let input = self.input(&session, occasion);
            runs.extend(hooks.iter().map(|hook| self.programs.call(self.program(hook, &input))));
        }
        join_all(runs).await;
    }

    /// One that several files name runs once.
    fn chosen(&self, occasion: &Occasion<'_>) -> Vec<&Hook> {
        let mut seen = HashSet::new();
        let is_chosen = |hook: &&Hook| {
            hook.event == occasion.event
                && hook.matches(occasion.names)
                && hook
                    .condition
                    .as_ref()
                    .is_none_or(|rule| occasion.call.is_some_and(|it| rule.touches(it)))
        };
        self.all
            .iter()
            .filter(is_chosen)
            .filter(|hook| seen.insert((&hook.command, &hook.arguments)))
            .collect()
    }

    fn input(&self, session: &SessionId, occasion: Occasion<'_>) -> Value {
        let mut input = occasion.fields;
        input["session_id"] = session.as_str().into();
        input["transcript_path"] =
            self.journals.join(session.as_str()).join("journal.jsonl").to_string_lossy().into();
        input["cwd"] = self.root.to_string_lossy().into();
        input["hook_event_name"] = occasion.event.name().into();
        input
    }

    fn program(&self, hook: &Hook, input: &Value) -> Program {
        let folder = hook.project.as_ref().unwrap_or(&self.root);
        let root = folder.to_string_lossy();
        // Without a shell, nothing else would fill it in.
        let filled = |word: &String| word.replace("${CLAUDE_PROJECT_DIR}", &root);
        let mut program = Program::default();
        program.line =
            if hook.arguments.is_some() { filled(&hook.command) } else { hook.command.clone() };
        program.arguments = hook.arguments.as_ref().map(|all| all.iter().map(filled).collect());
        program.folder.clone_from(folder);
        program.variables = vec![("CLAUDE_PROJECT_DIR".to_owned(), root.to_string())];
        program.input = format!("{input}\n");
        program.time_limit = hook.time_limit;
        program
    }
}

impl std::fmt::Debug for Hooks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hooks").field("count", &self.all.len()).finish_non_exhaustive()
    }
}

fn permission_mode(turn: &TurnContext) -> &'static str {
    match (turn.options().mode, turn.options().approval) {
        (Mode::Plan, _) => "plan",
        (_, ApprovalMode::Auto) => "acceptEdits",
        (_, ApprovalMode::Yolo) => "bypassPermissions",
        _ => "default",
    }
}

/// Two sessions' calls can have one id.
fn key_of(call: &ToolCall) -> String {
    json!([call.id, call.name, call.arguments]).to_string()
}

struct Decided(Arc<Hooks>);

impl ApprovalPolicy for Decided {
    fn decide(&self, pending: &PendingCall<'_>) -> Option<Decision> {
        lock(&self.0.decisions).get(&key_of(pending.call)).cloned()
    }
}
