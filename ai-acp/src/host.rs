//! The connection from start to end, and which request goes where.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema as acp;
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error, ErrorCode, Lines, UntypedMessage, on_receive_notification,
    on_receive_request,
};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use oriel::FolderCache;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{sleep, timeout};

use crate::client::{Editor, failed, invalid};
use crate::folders::Folders;
use crate::session::Live;
use crate::wire::{self, Flow};
use crate::{AcpHost, options, reasonix};
use ai_support::lock;

/// How long the answers to an editor's last requests may take once it has closed its end.
const LAST_ANSWERS: Duration = Duration::from_secs(3);

const LOGIN: &str = "oriel-login";

struct Host {
    folders: Folders,
    flow: Arc<Flow>,
    model: Option<String>,
    hello: OnceLock<(Arc<acp::ClientCapabilities>, bool)>,
    sessions: Mutex<HashMap<String, Arc<Live>>>,
}

/// An answer, and any session whose editor is to be told more once it has that.
type Answer = Result<(Value, Option<Arc<Live>>), Error>;

pub(crate) async fn run(
    AcpHost { setup, model, trace, stop }: AcpHost,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> io::Result<()> {
    let flow = Arc::new(Flow::new(trace.clone()));
    let lines =
        Lines::new(wire::outgoing(output, flow.clone()), wire::incoming(input, flow.clone()));
    let host = Arc::new(Host {
        folders: Folders { cache: FolderCache::new(setup), trace, models: Mutex::default() },
        flow: flow.clone(),
        model,
        hello: OnceLock::new(),
        sessions: Mutex::default(),
    });
    let asked = host.clone();
    let told = host.clone();
    let connection = Agent
        .v1()
        .on_receive_request(
            async move |request: UntypedMessage, responder: Responder, connection| {
                asked.answer(request, responder, connection);
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |notification: UntypedMessage, _| {
                let id = notification.params()["sessionId"]
                    .as_str()
                    .filter(|_| notification.method() == "session/cancel");
                if let Some(Ok(session)) = id.map(|id| told.session(id)) {
                    session.cancel();
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(lines);
    let until_gone = async {
        flow.ended.run_until_cancelled(stop).await;
        flow.ended.cancel();
        _ = timeout(LAST_ANSWERS, flow.unanswered.subscribe().wait_for(|count| *count == 0)).await;
        // For what a cancelled command has yet to tell the editor's terminal.
        sleep(Duration::from_millis(5)).await;
    };
    let result = tokio::select! {
        result = connection => result.map_err(io::Error::other),
        () = until_gone => Ok(()),
    };
    flow.ended.cancel();
    let sessions: Vec<_> = lock(&host.sessions).drain().map(|(_, session)| session).collect();
    join_all(sessions.iter().map(|session| session.close())).await;
    host.folders.cache.close().await;
    result
}

impl Host {
    /// What has to happen in the order of the requests happens here, and the rest in a task: this
    /// holds up all other messages.
    fn answer(
        self: &Arc<Self>,
        request: UntypedMessage,
        responder: Responder,
        connection: ConnectionTo<Client>,
    ) {
        let (method, params) = request.into_parts();
        let withdrawn = responder.cancellation();
        let work = self
            .clone()
            .begin(&method, params, connection, async move { withdrawn.cancelled().await });
        tokio::spawn(async move {
            let work = std::panic::AssertUnwindSafe(async { work?.await }).catch_unwind();
            match work.await.unwrap_or_else(|_| Err(failed("Oriel panicked; this is a bug in it")))
            {
                Ok((result, opened)) => {
                    _ = responder.respond(result);
                    if let Some(session) = opened {
                        session.greet().await;
                    }
                }
                Err(error) => _ = responder.respond_with_error(error),
            }
        });
    }

    fn begin(
        self: Arc<Self>,
        method: &str,
        mut params: Value,
        connection: ConnectionTo<Client>,
        withdrawn: impl Future<Output = ()> + Send + 'static,
    ) -> Result<BoxFuture<'static, Answer>, Error> {
        let editor = |host: &Self| {
            let early = || Error::new(ErrorCode::INVALID_REQUEST, "send `initialize` first");
            let (can, is_reasonix) = host.hello.get().cloned().ok_or_else(early)?;
            Ok::<_, Error>(Editor {
                connection,
                flow: host.flow.clone(),
                can,
                is_reasonix,
                session: Arc::default(),
            })
        };
        if let Some(fields) =
            params.as_object_mut().filter(|_| matches!(method, "session/new" | "session/load"))
        {
            fields.entry("mcpServers").or_insert(json!([]));
        }
        Ok(match method {
            "initialize" => {
                let hello = self.initialize(parse(params)?);
                async move { reply(hello) }.boxed()
            }
            "authenticate" => {
                let asked: acp::AuthenticateRequest = parse(params)?;
                if &*asked.method_id.0 != LOGIN {
                    return Err(invalid(format!("the only method is `{LOGIN}`")));
                }
                async move {
                    // The settings are read anew, so a login since the start counts.
                    let here = std::path::absolute(".").map_err(failed)?;
                    if self.model.is_none()
                        && !self.folders.get(&here).await?.settings().names_a_model()
                    {
                        return Err(Error::new(
                            ErrorCode::AUTH_REQUIRED,
                            "no provider is set up; run `oriel login` in a terminal",
                        ));
                    }
                    reply(json!({}))
                }
                .boxed()
            }
            "session/new" => {
                let acp::NewSessionRequest { cwd, mcp_servers, additional_directories, .. } =
                    parse(params)?;
                let editor = editor(&self)?;
                async move {
                    self.open(editor, &cwd, additional_directories, mcp_servers, None)
                        .await?
                        .opened()
                }
                .boxed()
            }
            "session/load" => {
                let (asked, editor): (acp::LoadSessionRequest, _) =
                    (parse(params)?, editor(&self)?);
                async move {
                    let session = self
                        .open(
                            editor,
                            &asked.cwd,
                            asked.additional_directories,
                            asked.mcp_servers,
                            Some(&asked.session_id.0),
                        )
                        .await?;
                    session.replay().await;
                    session.opened()
                }
                .boxed()
            }
            "session/resume" => {
                let (asked, editor): (acp::ResumeSessionRequest, _) =
                    (parse(params)?, editor(&self)?);
                async move {
                    self.open(
                        editor,
                        &asked.cwd,
                        asked.additional_directories,
                        asked.mcp_servers,
                        Some(&asked.session_id.0),
                    )
                    .await?
                    .opened()
                }
                .boxed()
            }
            "session/list" => {
                let asked = parse(if params.is_null() { json!({}) } else { params })?;
                async move { reply(self.folders.list(asked).await?) }.boxed()
            }
            "session/close" | "session/delete" => {
                let acp::CloseSessionRequest { session_id, .. } = parse(params)?;
                let deletes = method == "session/delete";
                let open = self.session(&session_id.0).ok();
                if let Some(session) = &open {
                    session.cancel();
                }
                async move {
                    if let Some(session) = &open {
                        session.wind_up().await;
                    }
                    // If this is refused, the session stays open.
                    if deletes {
                        self.folders.delete(&session_id.0).await?;
                    }
                    if let Some(session) = open {
                        lock(&self.sessions).retain(|_, other| !Arc::ptr_eq(other, &session));
                        session.close().await;
                    }
                    reply(json!({}))
                }
                .boxed()
            }
            "session/prompt" => {
                let asked: acp::PromptRequest = parse(params)?;
                let turn = self.session(&asked.session_id.0)?.prompt(asked.prompt, withdrawn)?;
                async move { reply(acp::PromptResponse::new(turn.await?)) }.boxed()
            }
            "session/set_mode" => {
                let asked: acp::SetSessionModeRequest = parse(params)?;
                let session = self.session(&asked.session_id.0)?;
                options::set(&session.chat, "mode", &asked.mode_id.0)?;
                async move {
                    session.tell_options().await;
                    reply(json!({}))
                }
                .boxed()
            }
            "session/set_config_option" => {
                let asked: acp::SetSessionConfigOptionRequest = parse(params)?;
                let value = asked
                    .value
                    .as_value_id()
                    .ok_or_else(|| invalid("the value has to be one of the option's own"))?;
                let session = self.session(&asked.session_id.0)?;
                options::set(&session.chat, &asked.config_id.0, &value.0)?;
                async move {
                    session.tell_options().await;
                    reply(acp::SetSessionConfigOptionResponse::new(session.config()))
                }
                .boxed()
            }
            wire::TOO_LARGE => {
                return Err(Error::new(ErrorCode::INVALID_REQUEST, wire::TOO_LARGE_MESSAGE));
            }
            _ => {
                return Err(Error::new(
                    ErrorCode::METHOD_NOT_FOUND,
                    format!("Oriel has no method `{}`", oriel::ai::text::clip(method, 100)),
                ));
            }
        })
    }

    fn initialize(&self, asked: acp::InitializeRequest) -> acp::InitializeResponse {
        let is_reasonix = asked.client_info.is_some_and(|client| client.name == reasonix::NAME);
        // The editor runs this program again, with these arguments, where the user can type.
        let login = acp::AuthMethodTerminal::new(LOGIN, "Set up a provider")
            .args(vec!["--login".to_owned()]);
        let login =
            asked.client_capabilities.auth.terminal.then_some(acp::AuthMethod::Terminal(login));
        let by_hand = acp::AuthMethodAgent::new(LOGIN, "Run `oriel login` in a terminal");
        _ = self.hello.set((Arc::new(asked.client_capabilities), is_reasonix));
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new())
            .delete(acp::SessionDeleteCapabilities::new())
            .additional_directories(acp::SessionAdditionalDirectoriesCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        let oriel = acp::Implementation::new("oriel", env!("CARGO_PKG_VERSION")).title("Oriel");
        acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(oriel)
            .auth_methods(vec![login.unwrap_or(acp::AuthMethod::Agent(by_hand))])
    }

    fn session(&self, id: &str) -> Result<Arc<Live>, Error> {
        let unknown = || {
            format!(
                "session {} is not open; load it, or start a new one",
                oriel::ai::text::clip(id, 100)
            )
        };
        lock(&self.sessions)
            .get(id)
            .cloned()
            .ok_or_else(|| Error::new(ErrorCode::RESOURCE_NOT_FOUND, unknown()))
    }

    async fn open(
        &self,
        editor: Editor,
        cwd: &Path,
        further: Vec<PathBuf>,
        servers: Vec<acp::McpServer>,
        id: Option<&str>,
    ) -> Result<Arc<Live>, Error> {
        let oriel = self.folders.get(cwd).await?;
        let open = id.and_then(|id| self.session(id).ok());
        // One that is at work, or has nothing stored yet, stays as it is.
        if let Some(open) =
            open.clone().filter(|open| open.is_busy() || open.chat.live_events().is_empty())
        {
            return Ok(open);
        }
        let default = oriel.default_model().filter(|_| self.model.is_none());
        let chosen = default.and_then(|model| model.notice());
        let models = self.folders.models(&oriel).await;
        let session = Live::open(oriel, models, editor, cwd, further, servers, id).await?;
        lock(&session.warnings).extend(chosen);
        session.chat.configure(|options| match &open {
            Some(open) => *options = open.chat.options(),
            None => options.model = options.model.take().or(self.model.clone()),
        });
        let replaced = lock(&self.sessions).insert(session.chat.id().to_string(), session.clone());
        if let Some(replaced) = replaced {
            replaced.close().await;
        }
        Ok(session)
    }
}

impl Live {
    /// The answer to `new`, `load` and `resume`.
    fn opened(self: Arc<Self>) -> Answer {
        let response =
            acp::NewSessionResponse::new(self.editor.session()).modes(options::modes(&self.chat));
        Ok((reply(response.config_options(self.first_config()))?.0, Some(self)))
    }
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_json::from_value(params)
        .map_err(|error| invalid(oriel::ai::text::clip(&error.to_string(), 400)))
}

fn reply(result: impl Serialize) -> Answer {
    Ok((serde_json::to_value(result).map_err(failed)?, None))
}
