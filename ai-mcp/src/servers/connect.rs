//! From a server's settings to a session with it.

use std::collections::HashMap;

use ai_http::HttpClient;
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::handler::Handler;
use super::http::Readable;
use super::incoming::{self, MAX_MESSAGE_BYTES};
use super::process::{Process, Reaper};
use super::{McpServer, Transport};

pub(crate) type Session = RunningService<RoleClient, Handler>;

/// Any process is left in `process`, so that the caller can say how it ended.
pub(crate) async fn connect(
    config: &McpServer,
    handler: &Handler,
    reaper: &Reaper,
    process: &mut Option<Process>,
) -> Result<Session, String> {
    // The old handshake first: a server that knows only that may ignore the new one, for 10 s.
    match attempt(config, handler, reaper, process, ClientLifecycleMode::Initialize).await? {
        Err(refusal @ ClientInitializeError::JsonRpcError(_)) => {
            let mode =
                ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            attempt(config, handler, reaper, process, mode).await?.map_err(|_| describe(&refusal))
        }
        Err(error) => Err(match error.auth_challenge() {
            Some(challenge) => config.note_refusal(challenge.to_owned()).await,
            None => describe(&error),
        }),
        Ok(session) => Ok(session),
    }
}

async fn attempt(
    config: &McpServer,
    handler: &Handler,
    reaper: &Reaper,
    process: &mut Option<Process>,
    mode: ClientLifecycleMode,
) -> Result<Result<Session, ClientInitializeError>, String> {
    *process = None;
    Ok(match &config.transport {
        Transport::Program(program, arguments) => {
            let (started, output, input) = Process::start(config, program, arguments, reaper)?;
            *process = Some(started);
            let transport =
                AsyncRwTransport::new_client(incoming::lines(output, handler.flood.clone()), input);
            serve_client_with_lifecycle(
                handler.clone(),
                transport.with_max_line_length(MAX_MESSAGE_BYTES),
                mode,
            )
            .await
        }
        Transport::Url(url) => over_http(config, url, handler.clone(), mode).await?,
    })
}

async fn over_http(
    config: &McpServer,
    url: &str,
    handler: Handler,
    mode: ClientLifecycleMode,
) -> Result<Result<Session, ClientInitializeError>, String> {
    let client = HttpClient::new(config.http.clone()).for_library(url).await;
    let client = Readable(client.map_err(|error| error.to_string())?);
    let mut headers = HashMap::new();
    for (name, value) in &config.values {
        let header = name.parse().ok().zip(value.parse().ok());
        headers.extend([header
            .ok_or_else(|| format!("the header `{name}` holds a character that HTTP forbids"))?]);
    }
    let options = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
    let options =
        options.max_sse_event_size(MAX_MESSAGE_BYTES).max_json_response_size(MAX_MESSAGE_BYTES);
    let login = config.logged_in(url).await;
    Ok(match login.map_err(|error| format!("its login cannot be used: {error}"))? {
        Some(login) => {
            let transport =
                StreamableHttpClientTransport::with_client(AuthClient::new(client, login), options);
            serve_client_with_lifecycle(handler, transport, mode).await
        }
        None => {
            let transport = StreamableHttpClientTransport::with_client(client, options);
            serve_client_with_lifecycle(handler, transport, mode).await
        }
    })
}

/// How the server refuses someone who has no token, if it does so at the handshake.
pub(super) async fn challenge(config: &McpServer, url: &str) -> Option<String> {
    let stranger = McpServer { oauth: Default::default(), ..config.clone() };
    let refusal = over_http(&stranger, url, Handler::default(), ClientLifecycleMode::Initialize)
        .await
        .ok()?
        .err()?;
    refusal.auth_challenge().map(str::to_owned)
}

fn describe(error: &ClientInitializeError) -> String {
    match error {
        _ if error.is_authorization_required() => {
            "it wants a token; set its Authorization header".to_owned()
        }
        ClientInitializeError::ConnectionClosed(_) => "it ended before it had answered".to_owned(),
        ClientInitializeError::JsonRpcError(error) => {
            format!("it refused the handshake: {}", error.message)
        }
        // The outer error names Rust's types.
        ClientInitializeError::TransportError { error, .. } => {
            format!("it cannot be reached: {}", innermost(error))
        }
        other => other.to_string(),
    }
}

pub(crate) fn innermost(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
