//! Every failure is JSON of one form, which is also OpenAI's.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use oriel::ai::{ModelError, ModelErrorKind, PromptError};
use oriel::chat::{ChatError, StoreError};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The largest message, with its attachments in base64.
const MAX_BODY_BYTES: usize = 48 << 20;

pub(crate) type Answer<T = axum::Json<Value>> = Result<T, ApiError>;

#[derive(Debug)]
pub(crate) struct ApiError {
    status: StatusCode,
    code: &'static str,
    message: String,
    retry_after: Option<u64>,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        Self { status, code, message: message.to_string(), retry_after: None }
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub(crate) fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    /// What the client saw is no longer so.
    pub(crate) fn stale(message: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, "stale", message)
    }

    pub(crate) fn failed(message: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "failed", message)
    }

    pub(crate) fn json(&self) -> Value {
        json!({ "error": { "code": self.code, "message": self.message } })
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, axum::Json(self.json())).into_response();
        response.headers_mut().extend(self.retry_after.map(|it| (header::RETRY_AFTER, it.into())));
        response
    }
}

impl From<ChatError> for ApiError {
    fn from(error: ChatError) -> Self {
        match error {
            ChatError::Store(error) => error.into(),
            ChatError::TurnRunning => Self::new(StatusCode::CONFLICT, "busy", error),
            ChatError::Conflict(_) => Self::new(StatusCode::CONFLICT, "conflict", error),
            ChatError::Prompt(PromptError::Unknown(_)) => Self::not_found(error),
            ChatError::Agent(_) => Self::failed(error),
            _ => Self::invalid(error),
        }
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NotFound(_) => Self::not_found(error),
            StoreError::Busy(_) => Self::new(StatusCode::CONFLICT, "busy", error),
            _ => Self::failed(error),
        }
    }
}

impl From<oriel::Error> for ApiError {
    fn from(error: oriel::Error) -> Self {
        match error {
            oriel::Error::Chat(error) => error.into(),
            oriel::Error::Invalid(_) => Self::invalid(error),
            _ => Self::failed(error),
        }
    }
}

/// With the statuses and codes by which OpenAI's clients decide whether to try again.
impl From<ModelError> for ApiError {
    fn from(error: ModelError) -> Self {
        let (status, code) = match error.kind() {
            ModelErrorKind::UnknownModel => (StatusCode::NOT_FOUND, "model_not_found"),
            ModelErrorKind::Overflow => (StatusCode::BAD_REQUEST, "context_length_exceeded"),
            ModelErrorKind::Quota => (StatusCode::TOO_MANY_REQUESTS, "insufficient_quota"),
            ModelErrorKind::RateLimited => (StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded"),
            _ if error.is_transient() => (StatusCode::BAD_GATEWAY, "server_error"),
            _ => (StatusCode::BAD_REQUEST, "invalid_request"),
        };
        let retry_after = error.retry_after().map(|wait| wait.as_secs());
        // The client's own key is not the one to change.
        let is_key = matches!(error.kind(), ModelErrorKind::NoKey | ModelErrorKind::BadKey);
        let place = if is_key { "where `oriel serve` runs, " } else { "" };
        Self { retry_after, ..Self::new(status, code, format!("{place}{error}")) }
    }
}

impl From<tokio::task::JoinError> for ApiError {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::failed(format!("{error}; this is a bug in Oriel"))
    }
}

pub(crate) async fn no_route(uri: Uri) -> ApiError {
    ApiError::not_found(format!("there is nothing at {}; see docs/serve.md", uri.path()))
}

pub(crate) async fn wrong_method(method: Method) -> ApiError {
    let problem = format!("this route does not take {method}; see docs/serve.md");
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "invalid_request", problem)
}

/// A JSON body. None at all counts as `{}`.
pub(crate) struct Body<T>(pub(crate) T);

impl<S: Sync, T: DeserializeOwned + Send + 'static> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let too_large = || {
            let problem = "the body is over 48 MiB, or broke off; send less";
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", problem)
        };
        let stated = request.headers().get(header::CONTENT_LENGTH);
        let stated = stated.and_then(|it| it.to_str().ok()?.parse::<u64>().ok());
        if stated.is_some_and(|size| size > MAX_BODY_BYTES as u64) {
            return Err(too_large());
        }
        let bytes = axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES).await;
        let bytes = Some(bytes.map_err(|_| too_large())?).filter(|it| !it.is_empty());
        let parse = move || axum::Json::from_bytes(&bytes.unwrap_or(Bytes::from_static(b"{}")));
        let parsed = tokio::task::spawn_blocking(parse).await?;
        parsed.map(|json| Self(json.0)).map_err(|error| ApiError::invalid(error.body_text()))
    }
}

/// The parameters after `?`.
pub(crate) struct Params<T>(pub(crate) T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|error| ApiError::invalid(error.body_text()))
    }
}

/// The `{id}` of a route.
pub(crate) struct Id(pub(crate) String);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|error| ApiError::invalid(error.body_text()))
    }
}
