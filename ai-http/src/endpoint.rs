use std::fmt;
use std::time::Duration;

use ai_core::{ModelError, ModelErrorKind as Kind, text};
use serde_json::Value;

use crate::failure::{self, Report};
use crate::wire::to_bytes;
use crate::{Frames, HttpClient, Response, ServerOptions};

const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_DOCUMENT_BYTES: usize = 32 << 20;
const DOCUMENT_TIME: Duration = Duration::from_secs(30);
const WORK_TIME: Duration = Duration::from_secs(300);

/// A provider's server. Its key goes to this address alone, and never into an error.
#[derive(Clone)]
pub struct Endpoint {
    provider: String,
    base_url: String,
    client: HttpClient,
    headers: Vec<(String, String)>,
    /// The key, and the values of the user's headers, any of which may be one.
    secrets: Vec<String>,
    key_source: Option<String>,
}

impl Endpoint {
    /// The server that `options` describe.
    pub fn new(options: &ServerOptions) -> Self {
        Self::keyed(options, "authorization", "Bearer ")
    }

    /// The same for an API that takes its key in the header `name`, and not as a bearer token.
    pub fn with_key_header(options: &ServerOptions, name: &str) -> Self {
        Self::keyed(options, name, "")
    }

    fn keyed(options: &ServerOptions, header: &str, scheme: &str) -> Self {
        let key = options.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        let values = options.headers.iter().map(|(_, value)| value.trim_start_matches("Bearer "));
        let key_header = key.map(|key| (header.to_owned(), format!("{scheme}{key}")));
        Self {
            provider: options.name.clone(),
            base_url: options.base_url.trim().to_owned(),
            client: HttpClient::new(options.http.clone()),
            headers: key_header.into_iter().chain(options.headers.clone()).collect(),
            secrets: key.into_iter().chain(values).map(str::to_owned).collect(),
            key_source: options.api_key_source.clone(),
        }
    }

    /// Adds a header that the API needs and that is no secret, unless the user has set it.
    #[must_use]
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        if !self.headers.iter().any(|(set, _)| set.eq_ignore_ascii_case(name)) {
            self.headers.push((name.to_owned(), value.to_owned()));
        }
        self
    }

    /// Adds `item` to a header that is a list, beside what the user has put there.
    #[must_use]
    pub fn with_list_item(mut self, name: &str, item: &str) -> Self {
        match self.headers.iter_mut().find(|(set, _)| set.eq_ignore_ascii_case(name)) {
            Some((_, list)) if list.contains(item) => {}
            Some((_, list)) => list.extend([",", item]),
            None => self.headers.push((name.to_owned(), item.to_owned())),
        }
        self
    }

    /// The provider's name.
    pub fn provider(&self) -> &str {
        &self.provider
    }

    /// The same server, with `suffix` taken off its base URL if that ends so.
    #[must_use]
    pub fn without_suffix(&self, suffix: &str) -> Self {
        let (base, query) = self.base_and_query();
        let base_url = format!("{}{query}", base.strip_suffix(suffix).unwrap_or(base));
        Self { base_url, ..self.clone() }
    }

    /// For a service that always wants a key: fails without a request if there is none.
    pub fn require_key(&self) -> Result<(), ModelError> {
        if !self.secrets.is_empty() {
            return Ok(());
        }
        let error = ModelError::new(Kind::NoKey, format!("{} has no key", self.provider));
        let source = self.key_source.as_deref().unwrap_or("its API key");
        Err(error.with_remedy(format!("Set {source}.")))
    }

    /// Whether the server is on this machine.
    pub fn is_local(&self) -> bool {
        crate::is_loopback(&self.base_url)
    }

    /// Posts `body` to `path` and returns the streamed reply.
    pub async fn stream(&self, path: &str, body: &Value) -> Result<Frames, ModelError> {
        self.stream_bytes(path, to_bytes(body)).await
    }

    /// The same for JSON that has been written out already.
    pub async fn stream_bytes(&self, path: &str, body: Vec<u8>) -> Result<Frames, ModelError> {
        self.send(path, Some(body)).await.map(Frames::new)
    }

    /// Gets `path`, or posts `body` to it, and returns the JSON reply.
    pub async fn json(&self, path: &str, body: Option<&Value>) -> Result<Value, ModelError> {
        self.json_within(DOCUMENT_TIME, path, body).await
    }

    /// The same for a request that makes a model work, and so may take minutes.
    pub async fn work(&self, path: &str, body: &Value) -> Result<Value, ModelError> {
        self.json_within(WORK_TIME, path, Some(body)).await
    }

    async fn json_within(
        &self,
        time: Duration,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, ModelError> {
        let read = async {
            let bytes = self.send(path, body.map(to_bytes)).await?.body(MAX_DOCUMENT_BYTES).await?;
            serde_json::from_slice(&bytes).map_err(|error| self.bad_reply(&error))
        };
        tokio::time::timeout(time, read).await.unwrap_or_else(|_| {
            let message = format!("{} did not answer within {} s", self.provider, time.as_secs());
            Err(ModelError::new(Kind::Unreachable, message))
        })
    }

    /// The error for an `error` value in a stream that began well.
    pub fn failure(&self, error: &Value) -> ModelError {
        self.describe(None, error)
    }

    /// The error for a frame that cannot be understood.
    pub fn bad_reply(&self, why: &dyn fmt::Display) -> ModelError {
        let why = self.without_key(&why.to_string());
        ModelError::new(Kind::BadReply, format!("{} sent an invalid reply: {why}", self.provider))
    }

    fn base_and_query(&self) -> (&str, &str) {
        let query_at = self.base_url.find('?').unwrap_or(self.base_url.len());
        let (base, query) = self.base_url.split_at(query_at);
        (base.trim_end_matches('/'), query)
    }

    async fn send(&self, path: &str, body: Option<Vec<u8>>) -> Result<Response, ModelError> {
        // A query, such as Azure's `api-version`, stays at the end.
        let (base, query) = self.base_and_query();
        let query = query.replacen('?', if path.contains('?') { "&" } else { "?" }, 1);
        let url = format!("{base}{path}{query}");
        let mut response = match body {
            Some(body) => self.client.post_json(&url, &self.headers, body).await?,
            None => self.client.get(&url, &self.headers).await?,
        };
        if response.is_success() {
            return Ok(response);
        }
        let body = response.body(MAX_ERROR_BYTES).await.unwrap_or_default();
        let error = serde_json::from_slice(&body)
            .unwrap_or_else(|_| String::from_utf8_lossy(&body).into_owned().into());
        Err(self.describe(Some(&response), &error))
    }

    /// `response` is `None` for an error inside a stream that began well.
    fn describe(&self, response: Option<&Response>, error: &Value) -> ModelError {
        let status = response.map(Response::status);
        let report = Report::new(status, error);
        let wait = failure::retry_after(response, &report);
        let should_retry = response.and_then(|response| response.header("x-should-retry"));
        let blame = failure::blame(&report);
        let kind = match failure::classify(&report, wait) {
            Kind::BadKey if self.secrets.is_empty() => Kind::NoKey,
            Kind::BadRequest if should_retry == Some("true") && blame.is_none() => Kind::Server,
            kind => kind,
        };
        let said = self.without_key(&report.message);
        let message = match status {
            Some(status) => format!("{} answered {status}: {said}", self.provider),
            None => format!("{} reported an error: {said}", self.provider),
        };
        let mut error = ModelError::new(kind, message.trim_end_matches([':', ' ']))
            .with_retry_after(wait)
            .with_blame(blame.filter(|_| kind == Kind::BadRequest));
        if should_retry == Some("false") {
            error = error.without_retry();
        }
        match (kind, &self.key_source) {
            (Kind::NoKey, Some(source)) => error.with_remedy(format!("Set {source}.")),
            (Kind::BadKey, Some(source)) => {
                error.with_remedy(format!("Check the key in {source}."))
            }
            (Kind::Setup, _) => error.with_remedy(
                "Check the provider's base URL, which often ends in /v1, and any proxy.",
            ),
            _ => error,
        }
    }

    fn without_key(&self, said: &str) -> String {
        // Short dummy keys, such as `x` or `ollama`, are no secret and would mangle the message.
        let secrets = self.secrets.iter().filter(|secret| secret.len() >= 8);
        let said = secrets.fold(said.to_owned(), |said, secret| said.replace(secret, "[key]"));
        text::clip(&said, 600).into_owned()
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("provider", &self.provider).finish_non_exhaustive()
    }
}
