use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use ai_core::{Ai, AiBuilder, Context};

use crate::agent::{self, Delegating, Roster};

use crate::{
    ChatAgent, ChatError, GrantStore, Limits, MemoryStore, Rules, Session, SessionFilter,
    SessionHeader, SessionId, SessionOptions, SessionStore, SessionSummary, StoreError,
    StoredSession, session, tools,
};
use ai_support::lock;

/// Adds the prompts and tools that chats need. Call it before adding any of your own that are to
/// replace them.
pub fn register(ai: AiBuilder) -> AiBuilder {
    let ai = ai_support::add_prompts![
        ai,
        "chat-apply",
        "chat-cut",
        "chat-rejected",
        "compact-result",
        "compact-system",
        "delegating-system",
        "goal-continue",
        "goal-failed",
        "implement",
        "intent-examples",
        "intent-system",
        "mode-default",
        "mode-goal",
        "mode-plan",
        "next",
        "picture-refused",
        "sub-agent",
        "tools-by-prompt",
        "universal-system",
        "work-delivery",
        "work-verify",
    ];
    crate::editor::register(tools::register(ai))
}

/// Makes and opens sessions. Clones are cheap and share everything.
#[derive(Clone)]
pub struct ChatService(pub(crate) Arc<Inner>);

#[derive(Clone)]
pub(crate) struct Inner {
    ai: Ai,
    pub(crate) store: Arc<dyn SessionStore>,
    pub(crate) agents: Vec<Arc<dyn ChatAgent>>,
    pub(crate) options: SessionOptions,
    pub(crate) limits: Limits,
    pub(crate) rules: Arc<Mutex<Rules>>,
    pub(crate) grant_store: Option<Arc<dyn GrantStore>>,
    /// Held while files change, so that change sets never interleave.
    pub(crate) editing: Arc<tokio::sync::Mutex<()>>,
    open: Arc<Mutex<HashMap<SessionId, Weak<session::Inner>>>>,
    /// In a copy for a rehearsal, the service that has the real sessions.
    original: Option<ChatService>,
}

impl ChatService {
    /// Starts with the `delegating` and `universal` agents, and sessions kept in memory. `ai` has to
    /// have been through [`register`].
    pub fn builder(ai: Ai) -> ChatServiceBuilder {
        ChatServiceBuilder(Inner {
            ai,
            store: Arc::new(MemoryStore::default()),
            agents: vec![Arc::new(Delegating::new()), Arc::new(agent::universal())],
            options: SessionOptions::default(),
            limits: Limits::default(),
            rules: Arc::default(),
            grant_store: None,
            editing: Arc::default(),
            original: None,
            open: Arc::default(),
        })
    }

    /// The models, prompts, variables and tools.
    pub fn ai(&self) -> &Ai {
        &self.0.ai
    }

    /// The same agents, store and rules, for sessions that work with a [variant](Ai::variant) of
    /// [`ai`](Self::ai).
    pub fn with_ai(&self, ai: Ai) -> Self {
        Self(Arc::new(Inner { ai, open: Arc::default(), ..(*self.0).clone() }))
    }

    /// The same, with nothing stored and nothing to store in.
    pub(crate) fn for_rehearsal(&self) -> Self {
        let (store, original) = (Arc::new(MemoryStore::default()), Some(self.clone()));
        Self(Arc::new(Inner {
            store,
            open: Arc::default(),
            grant_store: None,
            original,
            ..(*self.0).clone()
        }))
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
        Roster::new(self, &self.ai().prompts().await)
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
        let moved = session.moved_to(self);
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

    /// Takes back any change set that a crash left half applied in this workspace, and says what it
    /// did. Call it at start-up.
    pub async fn recover(&self) -> Result<Vec<String>, ChatError> {
        let mut notices = Vec::new();
        for id in self.0.store.unsettled().await? {
            let session = match self.open_session(&id).await {
                Ok(session) if session.header().workspace == self.workspace_name() => session,
                _ => continue,
            };
            let settle = |session: Session, _| async move {
                Ok(session.store().set_unsettled(session.id(), false).await?)
            };
            match session.exclusively(settle).await {
                // Its process is alive and will finish.
                Err(ChatError::TurnRunning | ChatError::Store(StoreError::Busy(_))) => {}
                Err(error) => {
                    notices.push(format!("session {id} may have left an edit half made: {error}"))
                }
                Ok(()) => notices.append(&mut lock(&session.0.notices)),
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
        let session = Session::new(self, stored, None);
        open.insert(session.id().clone(), Arc::downgrade(&session.0));
        session
    }
}

impl fmt::Debug for ChatService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChatService").finish_non_exhaustive()
    }
}

/// Builds a [`ChatService`].
#[must_use]
pub struct ChatServiceBuilder(Inner);

impl ChatServiceBuilder {
    /// Adds an agent, in the place of any with the same id.
    pub fn agent(mut self, agent: Arc<dyn ChatAgent>) -> Self {
        self.0.agents.retain(|other| other.spec().id != agent.spec().id);
        self.0.agents.push(agent);
        self
    }

    /// Sets where sessions are kept.
    pub fn store(mut self, store: Arc<dyn SessionStore>) -> Self {
        self.0.store = store;
        self
    }

    /// Sets the options that sessions start with.
    pub fn options(mut self, options: SessionOptions) -> Self {
        self.0.options = options;
        self
    }

    /// Sets the bounds on a turn.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.0.limits = limits;
        self
    }

    /// Sets what is always allowed and always denied.
    pub fn rules(mut self, rules: Rules) -> Self {
        self.0.rules = Arc::new(rules.into());
        self
    }

    /// Sets where the answer "always" is kept. Without one, it holds until the process ends.
    pub fn grant_store(mut self, store: Arc<dyn GrantStore>) -> Self {
        self.0.grant_store = Some(store);
        self
    }

    /// Finishes.
    pub fn build(self) -> ChatService {
        ChatService(Arc::new(self.0))
    }
}

impl fmt::Debug for ChatServiceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChatServiceBuilder").finish_non_exhaustive()
    }
}
