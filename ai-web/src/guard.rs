//! Who may ask. Any web page can send requests to loopback, so being local proves nothing.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use oriel::Error;
use subtle::ConstantTimeEq;

use crate::error::ApiError;

const MIN_TOKEN_BYTES: usize = 16;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'; frame-ancestors";
const HEADERS: [(&str, &str); 4] = [
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

pub(crate) struct Guard {
    pub(crate) token: String,
    pub(crate) models_token: String,
    names: Vec<String>,
    listening_on: IpAddr,
    policy: HeaderValue,
}

impl Guard {
    pub(crate) fn new(
        token: Option<String>,
        names: Vec<String>,
        frames: &[String],
        listening_on: IpAddr,
    ) -> Result<Self, Error> {
        let token = token.map_or_else(random_token, Ok)?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if token.len() < MIN_TOKEN_BYTES || !token.chars().all(is_plain) {
            let problem = "the token has to be at least 16 letters, digits, `-` or `_`";
            return Err(Error::Invalid(problem.to_owned()));
        }
        let sources = if frames.is_empty() { "'none'".to_owned() } else { frames.join(" ") };
        let policy = HeaderValue::from_str(&format!("{POLICY} {sources}")).ok();
        let policy = policy.filter(|_| !sources.contains([';', ','])).ok_or_else(|| {
            Error::Invalid(format!(
                "`{sources}` is no origin or scheme; write it as https://example.com"
            ))
        })?;
        Ok(Self { token, models_token: random_token()?, names, listening_on, policy })
    }

    /// A name that someone else controls can be made to point here. A number cannot.
    fn is_ours(&self, host: &str) -> bool {
        let name = without_port(host);
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() || address == self.listening_on => true,
            Ok(_) if self.listening_on.is_unspecified() => true,
            _ => {
                let names = self.names.iter().map(|known| without_port(known));
                names.chain(["localhost"]).any(|known| known.eq_ignore_ascii_case(name))
            }
        }
    }

    fn admit(&self, request: &Request) -> Result<(), ApiError> {
        let header = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
        let Some(host) = header(header::HOST).filter(|host| self.is_ours(host)) else {
            let problem = "this server does not go by that name; use its address, or --allow-host";
            return Err(ApiError::new(StatusCode::FORBIDDEN, "foreign_host", problem));
        };
        let is_own = |origin: &str| {
            let site = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            site.is_some_and(|site| site.eq_ignore_ascii_case(host))
        };
        if !header(header::ORIGIN).is_none_or(is_own) {
            let problem = "pages of other origins may not use this server";
            return Err(ApiError::new(StatusCode::FORBIDDEN, "foreign_origin", problem));
        }
        let given = header(header::AUTHORIZATION).and_then(|it| it.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let is =
            |token: &str| given.is_some_and(|it| it.1.as_bytes().ct_eq(token.as_bytes()).into());
        let path = request.uri().path();
        if crate::page::has(path)
            || is(&self.token)
            || path.starts_with("/v1/") && is(&self.models_token)
        {
            return Ok(());
        }
        let problem = "the token is missing or wrong; send the one that the server printed when it \
                       started, as `Authorization: Bearer TOKEN`";
        Err(ApiError::new(StatusCode::UNAUTHORIZED, "bad_token", problem))
    }
}

pub(crate) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.admit(&request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, guard.policy.clone());
    for (name, value) in HEADERS {
        headers.insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    response
}

fn without_port(host: &str) -> &str {
    let split =
        host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|it| it.is_ascii_digit()));
    split.map_or(host, |(name, _)| name)
}

pub(crate) fn random_token() -> Result<String, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
