//! One server over its life: started when it is needed, listed, watched, and started again.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai_core::{DynTool, SlashCommand};
use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::McpServer;
use super::connect::{connect, innermost};
use super::handler::Handler;
use super::process::{Process, Reaper};
use super::prompt::McpPrompt;
use super::tool::McpTool;
use ai_support::lock;

/// `npx` may have a package to download first.
const START_TIME: Duration = Duration::from_secs(120);
const LIST_TIME: Duration = Duration::from_secs(30);
/// How long a step waits for a list that is known to have changed.
const RELIST_WAIT: Duration = Duration::from_secs(2);
const MAX_PAGES: usize = 2000;
const MAX_PROMPTS: usize = 2000;
const MAX_RESOURCES: usize = 1000;
/// One that has worked is started again at once, so many times. Otherwise it gets a rest first.
const QUICK_RESTARTS: u32 = 2;
const REST: Duration = Duration::from_secs(60);

pub(crate) struct Server {
    config: Arc<McpServer>,
    run: Mutex<Option<Run>>,
}

/// One start of a server.
struct Run {
    number: u32,
    started: Instant,
    state: watch::Receiver<State>,
    changes: watch::Receiver<u64>,
    /// Why the run before this one ended.
    last_failure: Option<String>,
    reaper: Reaper,
    stop: CancellationToken,
    task: Option<JoinHandle<()>>,
}

#[derive(Clone, Default)]
struct State {
    /// How many changes the lists take in; `None` before the first.
    listed: Option<u64>,
    /// Until when a step waits for a newer list.
    relisting_until: Option<Instant>,
    link: Option<Link>,
    /// Each address with its description.
    resources: Vec<(String, String)>,
    tools: Vec<Arc<dyn DynTool>>,
    commands: Vec<Arc<dyn SlashCommand>>,
    notices: Vec<String>,
    failure: Option<(String, Instant)>,
}

/// What a tool or prompt needs to reach its server.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) config: Arc<McpServer>,
    pub(crate) peer: Peer<RoleClient>,
    pub(crate) handler: Handler,
}

impl Link {
    /// Like [`describe`](Self::describe), and if the server wants a login it says so.
    pub(crate) async fn explain(&self, error: &ServiceError) -> String {
        match self.refusal(error).await {
            Some(why) => format!("the MCP server {} has refused: {why}", self.config.name),
            None => self.describe(error),
        }
    }

    async fn refusal(&self, error: &ServiceError) -> Option<String> {
        let ServiceError::TransportSend(cause) = error else { return None };
        let challenge = super::oauth::challenge_in(&*cause.error)?;
        Some(self.config.note_refusal(challenge).await)
    }

    pub(crate) fn describe(&self, error: &ServiceError) -> String {
        let said = match error {
            ServiceError::McpError(error) => format!("answered with an error: {}", error.message),
            ServiceError::Timeout { timeout } => {
                format!("did not answer within {} s", timeout.as_secs())
            }
            ServiceError::TransportClosed => "has stopped".to_owned(),
            ServiceError::ResponseTooLarge { .. } => "sent an answer of over 16 MiB".to_owned(),
            other => format!("failed: {}", innermost(other)),
        };
        format!("the MCP server {} {}", self.config.name, self.config.without_secrets(&said))
    }
}

impl Server {
    pub(crate) fn new(config: McpServer) -> Self {
        Self { config: Arc::new(config), run: Mutex::default() }
    }

    pub(crate) fn config(&self) -> &McpServer {
        &self.config
    }

    pub(crate) fn tools(&self) -> Vec<Arc<dyn DynTool>> {
        lock(&self.run).as_ref().map(|run| run.state.borrow().tools.clone()).unwrap_or_default()
    }

    pub(crate) fn commands(&self) -> Vec<Arc<dyn SlashCommand>> {
        lock(&self.run).as_ref().map(|run| run.state.borrow().commands.clone()).unwrap_or_default()
    }

    /// Each as `SERVER:URI`, with its description.
    pub(crate) fn resources(&self) -> Vec<(String, String)> {
        let listed = lock(&self.run).as_ref().map(|run| run.state.borrow().resources.clone());
        listed
            .into_iter()
            .flatten()
            .map(|(uri, about)| (format!("{}:{uri}", self.config.name), about))
            .collect()
    }

    /// The way to it, once it runs, or else why there is none.
    pub(crate) async fn link(&self) -> Result<Link, String> {
        let notices = self.refresh().await;
        let state =
            lock(&self.run).as_ref().map(|run| run.state.borrow().clone()).unwrap_or_default();
        state.link.filter(|_| state.failure.is_none()).ok_or_else(|| notices.join("; "))
    }

    pub(crate) fn status(&self) -> String {
        let state =
            lock(&self.run).as_ref().map(|run| run.state.borrow().clone()).unwrap_or_default();
        let State { tools, commands, resources, .. } = &state;
        match (&state.failure, state.listed) {
            (Some((why, _)), _) => why.clone(),
            (None, None) => format!("{}: starting", self.config.name),
            _ => format!(
                "{}: {} tools, {} prompts, {} resources",
                self.config.name,
                tools.len(),
                commands.len(),
                resources.len()
            ),
        }
    }

    /// A call can fail before the supervisor has learnt why. Until then there is no new start.
    async fn wait_if_ending(&self) {
        let Some(mut state) = lock(&self.run).as_ref().map(|run| run.state.clone()) else { return };
        let is_settled = |state: &State| {
            state.failure.is_some()
                || !state.link.as_ref().is_some_and(|it| it.peer.is_transport_closed())
        };
        _ = timeout(RELIST_WAIT, state.wait_for(is_settled)).await;
    }

    pub(crate) async fn refresh(&self) -> Vec<String> {
        self.wait_if_ending().await;
        let (mut state, changes, started, last_failure) = {
            let mut run = lock(&self.run);
            let failure = run.as_ref().and_then(Run::due_failure);
            if run.is_none() || failure.is_some() {
                *run = Some(Run::start(
                    &self.config,
                    run.as_ref().map_or(0, |run| run.number + 1),
                    failure,
                ));
            }
            let Some(run) = &*run else { return Vec::new() };
            (run.state.clone(), *run.changes.borrow(), run.started, run.last_failure.clone())
        };
        let deadline = match &*state.borrow() {
            State { listed: None, .. } => started + self.config.start_wait,
            State { relisting_until, .. } => {
                relisting_until.unwrap_or_else(|| Instant::now() + RELIST_WAIT)
            }
        };
        _ = timeout_at(
            deadline,
            state.wait_for(|state| state.failure.is_some() || state.listed >= Some(changes)),
        )
        .await;

        let state = state.borrow();
        let name = &self.config.name;
        let is_starting = state.listed.is_none() && state.failure.is_none();
        let slow = is_starting.then(|| {
            format!("the MCP server {name} is slow to start; its tools come when it is ready")
        });
        let now = state.failure.iter().map(|(why, _)| format!("{why}. Its tools are missing"));
        let failures =
            last_failure.into_iter().map(|why| format!("{why}. It was started again")).chain(now);
        failures.chain(slow).chain(state.notices.clone()).collect()
    }

    pub(crate) async fn close(&self) {
        let Some(mut run) = lock(&self.run).take() else { return };
        run.stop.cancel();
        if let Some(task) = &mut run.task {
            _ = timeout(Duration::from_secs(2), task).await;
        }
    }
}

impl Run {
    fn start(config: &Arc<McpServer>, number: u32, last_failure: Option<String>) -> Self {
        let (publish, state) = watch::channel(State::default());
        let handler = Handler::default();
        let reaper = Reaper::default();
        let stop = CancellationToken::new();
        let changes = handler.changes.subscribe();
        let task =
            tokio::spawn(supervise(config.clone(), handler, publish, reaper.clone(), stop.clone()));
        Self {
            number,
            started: Instant::now(),
            state,
            changes,
            last_failure,
            reaper,
            stop,
            task: Some(task),
        }
    }

    /// Why it ended, once it is time for another start.
    fn due_failure(&self) -> Option<String> {
        let state = self.state.borrow();
        let (why, when) = state.failure.as_ref()?;
        (state.listed.is_some() && self.number < QUICK_RESTARTS || when.elapsed() > REST)
            .then(|| why.clone())
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.reaper.kill();
        if let Some(task) = &self.task {
            task.abort();
        }
    }
}

async fn supervise(
    config: Arc<McpServer>,
    handler: Handler,
    state: watch::Sender<State>,
    reaper: Reaper,
    stop: CancellationToken,
) {
    let mut process = None::<Process>;
    let work = async {
        let connected =
            timeout(START_TIME, connect(&config, &handler, &reaper, &mut process)).await;
        let session = connected.map_err(|_| "it did not start within two minutes")??;
        let link =
            Link { config: config.clone(), peer: session.peer().clone(), handler: handler.clone() };
        let ending = session.cancellation_token();
        let mut ended = std::pin::pin!(session.waiting());
        tokio::select! {
            biased;
            () = stop.cancelled() => {
                ending.cancel();
                _ = ended.await;
                Ok(())
            }
            _ = &mut ended => Err("it has stopped".to_owned()),
            why = keep_listed(&link, &state) => {
                ending.cancel();
                Err(why)
            }
        }
    };
    let mut result = tokio::select! {
        biased;
        () = handler.flood.seen.cancelled() => Ok(()),
        result = work => result,
        () = stop.cancelled(), if state.borrow().listed.is_none() => Ok(()),
    };
    // The work may have seen it first, as the end of the server's output.
    if handler.flood.seen.is_cancelled() {
        result = Err("it flooded Oriel with messages, and was stopped".to_owned());
    }
    state.send_modify(|state| (state.tools, state.commands) = Default::default());
    let last_words = match process {
        Some(process) => process.finish().await,
        None => String::new(),
    };
    if let Err(why) = result {
        let why = config.without_secrets(&(why + &last_words));
        let message = format!("the MCP server {} has failed: {why}", config.name);
        state.send_modify(|state| state.failure = Some((message, Instant::now())));
    }
}

/// Returns only if the server cannot be listed.
async fn keep_listed(link: &Link, state: &watch::Sender<State>) -> String {
    let mut changes = link.handler.changes.subscribe();
    loop {
        let count = *changes.borrow_and_update();
        match timeout(LIST_TIME, list(link)).await {
            Ok(Ok(listed)) => state.send_replace(State {
                listed: Some(count),
                link: Some(link.clone()),
                ..listed
            }),
            Ok(Err(error)) => {
                let other = || format!("its tools cannot be listed: {}", innermost(&error));
                return link.refusal(&error).await.unwrap_or_else(other);
            }
            Err(_) => return "it did not list its tools within 30 s".to_owned(),
        };
        _ = changes.changed().await;
        state.send_modify(|state| state.relisting_until = Some(Instant::now() + RELIST_WAIT));
        // Servers announce each of several changes by itself.
        sleep(Duration::from_millis(20)).await;
    }
}

/// As JSON, since the library would refuse a whole page for one bad entry.
async fn list_tools(link: &Link, notices: &mut Vec<String>) -> Result<Vec<Value>, ServiceError> {
    let mut tools = Vec::new();
    let mut cursor = None;
    for _ in 0..MAX_PAGES {
        let request =
            ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let page = link.peer.send_request(ClientRequest::ListToolsRequest(request)).await?;
        let mut page = serde_json::to_value(page).unwrap_or_default();
        tools.append(
            page.get_mut("tools")
                .and_then(Value::as_array_mut)
                .ok_or(ServiceError::UnexpectedResponse)?,
        );
        cursor = page["nextCursor"].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        if cursor.is_none() {
            return Ok(tools);
        }
    }
    notices
        .push(format!("its list of tools has over {MAX_PAGES} pages, and the rest are left out"));
    Ok(tools)
}

async fn list(link: &Link) -> Result<State, ServiceError> {
    let mut state = State::default();
    let offers = link.peer.peer_info();
    let offers = offers.as_ref().map(|info| &info.capabilities);
    if offers.is_none_or(|offers| offers.tools.is_some()) {
        for listed in list_tools(link, &mut state.notices).await? {
            match McpTool::new(link, listed) {
                Ok(tool) => state.tools.push(Arc::new(tool)),
                Err(why) => state.notices.push(why),
            }
        }
    }
    if offers.is_some_and(|offers| offers.prompts.is_some()) {
        match link.peer.list_all_prompts_with_max_pages(MAX_PAGES).await {
            Ok(listed) => {
                if listed.items.len() > MAX_PROMPTS {
                    let name = &link.config.name;
                    state.notices.push(format!(
                        "the MCP server {name} has over {MAX_PROMPTS} prompts, and the rest are left out"
                    ));
                }
                let prompts = listed.items.into_iter().take(MAX_PROMPTS);
                state.commands.extend(
                    prompts.map(|it| Arc::new(McpPrompt::new(link, it)) as Arc<dyn SlashCommand>),
                );
            }
            Err(error) => state.notices.push(format!("no prompts: {}", link.describe(&error))),
        }
    }
    // They only serve completion, and any can be read without being listed.
    if offers.is_some_and(|offers| offers.resources.is_some())
        && let Ok(Ok(listed)) = timeout(RELIST_WAIT, link.peer.list_resources(None)).await
    {
        let listed = listed.resources.into_iter().take(MAX_RESOURCES);
        state.resources.extend(listed.map(|it| (it.uri, it.description.unwrap_or(it.name))));
    }
    state.notices.truncate(5);
    Ok(state)
}
