//! Has the server download a model, through ollama-rs's own client.

use std::sync::Arc;
use std::time::Duration;

use ai_core::{ModelError, ModelErrorKind, Progress, PullStream, text};
use ai_http::{Endpoint, ServerOptions};
use futures::{StreamExt, TryStreamExt};
use ollama_rs::Ollama;
use ollama_rs::error::OllamaError;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use tokio::time::timeout;

use crate::remedy::with_remedy;

/// The server is silent while it checks a download, which takes minutes for a large model.
const STALL_TIMEOUT: Duration = Duration::from_secs(600);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Without a `client`, one is made from `options`.
pub(crate) fn pull(
    client: Option<Ollama>,
    options: Arc<ServerOptions>,
    endpoint: Arc<Endpoint>,
    model: String,
) -> PullStream {
    let id = format!("{}/{model}", options.name);
    let progress = async_stream::try_stream! {
        let client = match client {
            Some(client) => client,
            // Loading the TLS roots reads files.
            None => tokio::task::spawn_blocking(move || connect(&options))
                .await
                .map_err(|error| setup_error(&error.to_string()))??,
        };
        let stalled = |_| ModelError::new(ModelErrorKind::Stalled, "the download has stalled");
        let failed = |error| describe(error, &endpoint);
        let opened = timeout(STALL_TIMEOUT, client.pull_model_stream(model, false)).await;
        let mut statuses = opened.map_err(stalled)?.map_err(failed)?;
        loop {
            let next = timeout(STALL_TIMEOUT, statuses.next()).await.map_err(stalled)?;
            // A connection that closes early looks like an end, so only this status is one.
            let cut = || ModelError::new(ModelErrorKind::Incomplete, "the download broke off");
            let status = next.ok_or_else(cut)?.map_err(failed)?;
            if status.message == "success" {
                break;
            }
            let label = text::clip(&status.message, 200);
            yield Progress::new(label, status.completed.unwrap_or(0), status.total.unwrap_or(0));
        }
    };
    Box::pin(progress.map_err(move |error: ModelError| match error.kind() {
        ModelErrorKind::Unreachable => with_remedy(error, &id),
        ModelErrorKind::Stalled | ModelErrorKind::Incomplete => {
            error.with_remedy("Pull it again; the server keeps what it has.")
        }
        ModelErrorKind::Server | ModelErrorKind::UnknownModel | ModelErrorKind::BadRequest => {
            error.with_remedy(
                "Check the name at ollama.com/library, and that the server can reach it.",
            )
        }
        _ => error,
    }))
}

/// ollama-rs's default client would read proxy variables, follow redirects with our key, and lack TLS.
fn connect(options: &ServerOptions) -> Result<Ollama, ModelError> {
    // The client appends its paths as text.
    let url = format!("{}/", options.base_url.trim().trim_end_matches('/'));
    let url = reqwest::Url::parse(&url).map_err(|_| setup_error("the address is not a URL"))?;

    let key = options.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty());
    let bearer = key.map(|key| ("authorization".to_owned(), format!("Bearer {key}")));
    let mut headers = HeaderMap::new();
    for (name, value) in bearer.iter().chain(&options.headers) {
        let invalid =
            || setup_error(&format!("the header `{name}` holds a character that HTTP forbids"));
        let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
    }

    let mut http = reqwest::Client::builder()
        .default_headers(headers)
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy();
    if let Some(proxy) = &options.http.proxy {
        let proxy =
            reqwest::Proxy::all(proxy).map_err(|_| setup_error("the proxy is not a URL"))?;
        let bypass = options.http.no_proxy.as_deref().and_then(reqwest::NoProxy::from_string);
        http = http.proxy(proxy.no_proxy(bypass));
    }
    let http = http.build().map_err(|error| setup_error(&format!("cannot set up TLS: {error}")))?;
    Ok(Ollama::builder().url(url).reqwest_client(http).build())
}

fn setup_error(message: &str) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, message)
}

fn describe(error: OllamaError, endpoint: &Endpoint) -> ModelError {
    match error {
        OllamaError::ReqwestError(error) => {
            let message = format!("cannot reach {}: {}", endpoint.provider(), error.without_url());
            ModelError::new(ModelErrorKind::Unreachable, message)
        }
        OllamaError::InternalError(error) => endpoint.failure(&error.message.into()),
        // The body of a refusal, or why the connection broke.
        OllamaError::Other(text) => {
            endpoint.failure(&serde_json::from_str(&text).unwrap_or(Value::String(text)))
        }
        error => endpoint.bad_reply(&error),
    }
}
