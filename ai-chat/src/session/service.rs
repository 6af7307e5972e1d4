//! Makes, finds and opens sessions.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use ai_core::{Ai, Context};
use ai_support::lock;

use super::{Session, SessionCommand};
use crate::agents;
use crate::approval::{Approver, Rules};
use crate::edits::{Edits, Tracker};
use crate::input::{CommandInfo, InputCompletion, Marker, Parser};
use crate::log::{
    ChatError, MemoryStore, SessionFilter, SessionHeader, SessionId, SessionOptions, SessionStore,
    SessionSummary, StoreError, StoredSession,
};
use crate::turn::{ChatAgent, Extensions, Live, Roster};

/// Makes and opens sessions. Clones are cheap and share everything.
#[derive(Clone)]
pub struct ChatService(pub(crate) Arc<Service>);

#[derive(Clone)]
pub(crate) struct Service {
    pub(crate) ai: Ai,
    pub(crate) store: Arc<dyn SessionStore>,
    pub(crate) tracker: Option<Arc<dyn Tracker>>,
    pub(crate) agents: Vec<Arc<dyn ChatAgent>>,
    pub(crate) commands: Vec<Arc<dyn SessionCommand>>,
    pub(crate) extensions: Arc<Extensions>,
    pub(crate) options: SessionOptions,
    /// Each session has a copy of this, with choices of its own.
    pub(crate) approver: Approver,
    pub(crate) editing: Arc<tokio::sync::Mutex<()>>,
    pub(crate) open: Arc<Mutex<HashMap<SessionId, Weak<super::Inner>>>>,
    /// In a scratch copy, the service that has the real sessions.
    pub(crate) original: Option<ChatService>,
}

impl ChatService {
    /// The models, prompts, variables and tools.
    pub fn ai(&self) -> &Ai {
        &self.0.ai
    }

    /// The same agents, store and rules, for sessions that work with a [variant](Ai::variant) of
    /// [`ai`](Self::ai).
    pub fn with_ai(&self, ai: Ai) -> Self {
        Self(Arc::new(Service { ai, open: Arc::default(), ..(*self.0).clone() }))
    }

    /// The same with `ai`, and with a store that is thrown away.
    pub(crate) fn scratch_copy(&self, ai: Ai) -> Self {
        let store = Arc::new(MemoryStore::default());
        let original = Some(self.clone());
        Self(Arc::new(Service {
            ai,
            store,
            tracker: None,
            open: Arc::default(),
            original,
            ..(*self.0).clone()
        }))
    }

    /// Replaces what is always allowed and always denied, for every session from its next call on.
    pub fn set_rules(&self, rules: Rules) {
        *lock(&self.0.approver.rules) = rules;
    }

    /// What variables are given outside a turn.
    pub fn context(&self) -> Context {
        Context::new(self.ai()).with(self.0.original.as_ref().unwrap_or(self).clone())
    }

    /// The agents, with those that files define now and those that are switched off.
    pub async fn agents(&self) -> Vec<Arc<dyn ChatAgent>> {
        self.roster().await.all
    }

    /// The agent with that id or name. It fails if that is switched off.
    pub async fn agent(&self, id: &str) -> Result<Arc<dyn ChatAgent>, ChatError> {
        self.roster().await.get(id).cloned()
    }

    pub(crate) async fn roster(&self) -> Roster {
        agents::roster(&self.0.agents, self.ai().prompts().await, self.ai())
    }

    /// The markers in a request, in order, for an input box to highlight.
    ///
    /// A marker starts the text or follows white space, lies outside code, and names something that
    /// exists. Anything else is text.
    pub async fn parse(&self, text: &str) -> Vec<Marker> {
        self.parser().parse(text).await
    }

    /// Completions for the marker that ends at byte `cursor` of `input`. After `@`, agents come before paths.
    pub async fn complete(&self, input: &str, cursor: usize) -> Vec<InputCompletion> {
        self.parser().complete(input, cursor).await
    }

    /// Completions for the word that ends at byte `cursor` of `input`, as a path in the workspace.
    pub async fn complete_path(&self, input: &str, cursor: usize) -> Vec<InputCompletion> {
        self.parser().complete_path(input, cursor).await
    }

    /// The slash commands: the session's own, then prompts, then those of tool sources as last known.
    pub async fn commands(&self) -> Vec<CommandInfo> {
        self.parser().commands().await
    }

    pub(super) fn parser(&self) -> Parser {
        let specs = self.0.agents.iter().map(|agent| agent.spec());
        let listed = self.0.commands.iter().filter(|command| command.is_listed(self.ai()));
        Parser {
            cx: self.context().with_output_limit(4 * self.0.extensions.limits.tool_output_bytes),
            agents: specs.map(|spec| (spec.id.clone(), spec.description.clone())).collect(),
            session_commands: listed.map(|command| command.info()).collect(),
            prompt_values: Default::default(),
            approver: None,
        }
    }

    /// A new session. It needs no model, and nothing is stored until its first message.
    pub async fn new_session(&self) -> Result<Session, ChatError> {
        Ok(self.adopt(StoredSession::new(self.new_header(), Vec::new(), 0)))
    }

    /// A stored session. One that is open in this process already is shared.
    pub async fn open_session(&self, id: &SessionId) -> Result<Session, ChatError> {
        let open = lock(&self.0.open).get(id).and_then(Weak::upgrade);
        match open {
            Some(inner) => Ok(Session(inner)),
            None => Ok(self.adopt(self.0.store.read(id, 0).await?)),
        }
    }

    /// Goes on here with a session of another service on the same store, as after a change of
    /// settings. Its event streams go on too. It fails in the middle of a turn.
    pub fn take_over(&self, session: &Session) -> Result<Session, ChatError> {
        if Arc::ptr_eq(&self.0, &session.service().0) {
            return Ok(session.clone());
        } else if session.is_running() {
            return Err(ChatError::TurnRunning);
        }
        let moved =
            Session(Arc::new(super::Inner { service: self.clone(), ..(*session.0).clone() }));
        lock(&self.0.open).insert(moved.id().clone(), Arc::downgrade(&moved.0));
        Ok(moved)
    }

    /// The stored session with that id, or the only one whose id starts so.
    pub async fn find_session(&self, given: &str) -> Result<Session, ChatError> {
        let missing = match self.open_session(&given.parse()?).await {
            Err(missing @ ChatError::Store(StoreError::NotFound(_))) => missing,
            found => return found,
        };
        let mut all = self.list_sessions(&SessionFilter::default()).await?;
        all.retain(|session| session.header.id.as_str().starts_with(given));
        match all.as_slice() {
            [] => Err(missing),
            [only] => self.open_session(&only.header.id).await,
            several => Err(ChatError::Invalid(format!(
                "{} sessions start with {given}; give more of the id",
                several.len()
            ))),
        }
    }

    /// The session of this workspace that was written to last.
    pub async fn latest_session(&self) -> Result<Option<Session>, ChatError> {
        let filter = SessionFilter { limit: Some(1), ..self.this_workspace() };
        match self.list_sessions(&filter).await?.first() {
            Some(latest) => self.open_session(&latest.header.id).await.map(Some),
            None => Ok(None),
        }
    }

    /// The filter for the sessions of this workspace.
    pub fn this_workspace(&self) -> SessionFilter {
        SessionFilter { workspace: Some(self.workspace_name()), limit: None }
    }

    /// The stored sessions, those written to last first.
    pub async fn list_sessions(
        &self,
        filter: &SessionFilter,
    ) -> Result<Vec<SessionSummary>, ChatError> {
        Ok(self.0.store.list(filter).await?)
    }

    /// Deletes a session and all that was kept for it, unless it is in the middle of a turn.
    pub async fn delete_session(&self, id: &SessionId) -> Result<(), ChatError> {
        self.0.store.delete(id).await?;
        lock(&self.0.open).remove(id);
        Ok(())
    }

    /// Takes back any change set that a crash left half applied in this workspace, records what an
    /// interrupted command had changed, and says what it did. Call it at start-up.
    pub async fn recover(&self) -> Result<Vec<String>, ChatError> {
        let mut notices = Vec::new();
        for id in self.0.store.unsettled().await? {
            let session = match self.open_session(&id).await {
                Ok(session) if session.header().workspace == self.workspace_name() => session,
                _ => continue,
            };
            let Edits { store, id: own, .. } = session.edits();
            let settle = move |_| async move { Ok(store.set_unsettled(&own, false).await?) };
            match session.exclusively(settle).await {
                // Its process is alive and will finish.
                Err(ChatError::TurnRunning | ChatError::Store(StoreError::Busy(_))) => {}
                Err(error) => {
                    notices.push(format!("session {id} may have left an edit half made: {error}"))
                }
                Ok(()) => notices.extend(session.take_notices()),
            }
        }
        Ok(notices)
    }

    pub(crate) fn workspace_name(&self) -> String {
        let root = self.ai().files().and_then(|files| files.root());
        root.map(|root| root.to_string_lossy().into_owned()).unwrap_or_default()
    }

    pub(crate) fn new_header(&self) -> SessionHeader {
        SessionHeader {
            workspace: self.workspace_name(),
            ..SessionHeader::new(SessionId::random())
        }
    }

    pub(crate) fn adopt(&self, stored: StoredSession) -> Session {
        let mut open = lock(&self.0.open);
        open.retain(|_, session| session.strong_count() > 0);
        if let Some(inner) = open.get(&stored.header.id).and_then(Weak::upgrade) {
            return Session(inner);
        }
        let session = Session::new(self, stored, Arc::new(Live));
        open.insert(session.id().clone(), Arc::downgrade(&session.0));
        session
    }
}

impl fmt::Debug for ChatService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChatService").finish_non_exhaustive()
    }
}
