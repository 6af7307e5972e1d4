//! Logging in to a server, with rmcp's OAuth and a browser that comes back to this machine.

use std::time::Duration;

use ai_core::BoxError;
use ai_http::HttpClient;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, OAuthClientConfig,
    WWWAuthenticateParams,
};
use rmcp::transport::streamable_http_client::{AuthRequiredError, InsufficientScopeError};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use super::tokens::TokenFile;
use super::{McpServer, Transport};

const LOGIN_TIME: Duration = Duration::from_secs(300);
/// Browsers open connections in advance, and send nothing on them.
const REQUEST_TIME: Duration = Duration::from_secs(2);
const CALLBACK: &str = "/callback";

impl McpServer {
    /// Logs the user in, and keeps the tokens in [`OAuth::file`](super::OAuth::file). `open` gets the address
    /// that the user has to visit with a browser on this machine.
    pub async fn login(&self, open: impl FnOnce(&str)) -> Result<(), BoxError> {
        let (Transport::Url(url), Some(file)) = (&self.transport, self.token_file()) else {
            return Err("only a server with a url has a login".into());
        };
        let listener = TcpListener::bind(("127.0.0.1", self.oauth.port)).await;
        let listener = listener
            .map_err(|error| format!("cannot listen on port {}: {error}", self.oauth.port))?;
        // A client that the server knows is usually registered under this name.
        let host = if self.oauth.port == 0 { "127.0.0.1" } else { "localhost" };
        let origin = format!("http://{host}:{}", listener.local_addr()?.port());

        let session = self.begin_login(url, &file, format!("{origin}{CALLBACK}")).await?;
        open(session.0.get_authorization_url());
        let back = timeout(LOGIN_TIME, callback(&listener)).await;
        let (mut browser, path) =
            back.map_err(|_| "the browser did not come back within five minutes")??;
        let result = session.0.handle_callback_url(&format!("{origin}{path}")).await;
        let page = if result.is_ok() {
            "Oriel is logged in. You can close this page."
        } else {
            "The login has failed. See the terminal."
        };
        answer(&mut browser, "200 OK", page).await;
        result.map_err(|error| self.without_secrets(&error.to_string()))?;
        let client_secret = session.1;
        Ok(file.change(|kept| (kept.client_secret, kept.challenge) = (client_secret, None)).await?)
    }

    /// With the secret that the server has given Oriel, if it has.
    async fn begin_login(
        &self,
        url: &str,
        file: &TokenFile,
        redirect: String,
    ) -> Result<(AuthorizationSession, Option<String>), BoxError> {
        let kept = file.read().await;
        let challenge = match kept.challenge {
            Some(challenge) => Some(challenge),
            None => super::connect::challenge(self, url).await,
        };
        let mut manager = self.manager(url, file).await?;
        let found = manager.resolve_metadata_from_challenge(challenge.as_deref()).await?;
        manager.set_metadata(found.metadata);

        // A server that wants more does not take less for the rest.
        let mut scopes = self.oauth.scopes.clone();
        let challenge = challenge
            .map(|it| url.parse().map(|url| WWWAuthenticateParams::parse(&it, &url)))
            .transpose()?;
        if let Some(wanted) =
            challenge.filter(WWWAuthenticateParams::is_insufficient_scope).and_then(|it| it.scope)
        {
            scopes.extend(kept.credentials.into_iter().flat_map(|it| it.granted_scopes));
            scopes.extend(wanted.split(' ').map(str::to_owned));
            scopes.sort();
            scopes.dedup();
        }
        if scopes.is_empty() {
            scopes = manager.select_initial_scopes(&[]).await;
        }

        let mut request = AuthorizationRequest::new(&redirect)
            .with_client_name("Oriel")
            .with_initial_scope_selection();
        request.client_id.clone_from(&self.oauth.client_id);
        request.client_secret.clone_from(&self.oauth.client_secret);
        request.client_metadata_url.clone_from(&self.oauth.client_metadata_url);
        let mut given_secret = None;
        if request.client_id.is_none() && request.client_metadata_url.is_none() {
            let names: Vec<_> = scopes.iter().map(String::as_str).collect();
            let client = manager.register_client("Oriel", &redirect, &names).await.map_err(|error| {
                format!("{error}. If the server takes only clients that it knows, set mcp.{}.oauth.client_id", self.name)
            })?;
            given_secret.clone_from(&client.client_secret);
            (request.client_id, request.client_secret) =
                (Some(client.client_id), client.client_secret);
        }
        let session = AuthorizationSession::new(manager, request.with_scopes(scopes))
            .await
            .map_err(|it| it.1)?;
        Ok((session, given_secret))
    }

    /// What adds and refreshes the user's token. `None` if they have not logged in.
    pub(super) async fn logged_in(
        &self,
        url: &str,
    ) -> Result<Option<AuthorizationManager>, AuthError> {
        let Some(file) = self.token_file() else { return Ok(None) };
        let kept = file.read().await;
        let Some(credentials) = kept.credentials else { return Ok(None) };
        let mut manager = self.manager(url, &file).await?;
        if !manager.initialize_from_store().await? {
            return Ok(None);
        }
        if let Some(secret) = self.oauth.client_secret.clone().or(kept.client_secret) {
            manager.configure_client(
                OAuthClientConfig::new(credentials.client_id, url).with_client_secret(secret),
            )?;
        }
        Ok(Some(manager))
    }

    /// Keeps what the server has asked for when it refused a request, and says what to do.
    pub(super) async fn note_refusal(&self, challenge: String) -> String {
        let has_own_token =
            self.values.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let Some(file) = self.token_file().filter(|_| !has_own_token) else {
            return "it wants a token; set its Authorization header".to_owned();
        };
        _ = file.change(|kept| kept.challenge = Some(challenge)).await;
        format!(
            "it wants a login; run `oriel mcp login {}`, or set its Authorization header",
            self.name
        )
    }

    async fn manager(
        &self,
        url: &str,
        file: &TokenFile,
    ) -> Result<AuthorizationManager, AuthError> {
        // This also sets up TLS, which rmcp's own client needs.
        let own = HttpClient::new(self.http.clone()).for_library(url).await;
        let own = own.map_err(|error| AuthError::InternalError(error.to_string()))?;
        // A company's login is often at a private address.
        let mut manager = AuthorizationManager::new_allowing_private_addresses(url).await?;
        if self.http.proxy.is_some() {
            manager.with_client(own)?;
        }
        manager.set_credential_store(file.clone());
        Ok(manager)
    }

    fn token_file(&self) -> Option<TokenFile> {
        self.oauth.file.clone().map(TokenFile)
    }
}

/// The `WWW-Authenticate` header of the answer that has caused `error`.
pub(super) fn challenge_in(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    std::iter::successors(Some(error), |error| error.source()).find_map(|cause| {
        let for_scope = || {
            Some(cause.downcast_ref::<InsufficientScopeError>()?.www_authenticate_header.clone())
        };
        cause
            .downcast_ref::<AuthRequiredError>()
            .map(|it| it.www_authenticate_header.clone())
            .or_else(for_scope)
    })
}

/// Waits for the browser, and gives its connection with the path and query that it asks for.
async fn callback(listener: &TcpListener) -> std::io::Result<(TcpStream, String)> {
    loop {
        let (mut browser, _) = listener.accept().await?;
        let mut head = String::new();
        let mut reader = BufReader::new((&mut browser).take(64 << 10));
        let read =
            async { while reader.read_line(&mut head).await.is_ok_and(|bytes| bytes > 2) {} };
        _ = timeout(REQUEST_TIME, read).await;
        match head.split(' ').nth(1).filter(|path| path.split('?').next() == Some(CALLBACK)) {
            Some(path) => return Ok((browser, path.to_owned())),
            None => answer(&mut browser, "404 Not Found", "").await,
        }
    }
}

async fn answer(browser: &mut TcpStream, status: &str, text: &str) {
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\nconnection: close",
        text.len()
    );
    _ = browser.write_all(format!("{head}\r\n\r\n{text}").as_bytes()).await;
}
