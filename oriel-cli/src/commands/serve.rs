use std::io::ErrorKind;

use ai_web::{WebHost, WebServer};
use oriel::Environment;
use tokio::net::TcpListener;

use crate::args::ServeFlags;
use crate::screen::{self, Style};
use crate::{Failure, signals};

const USUAL_PORT: u16 = 7117;

pub(super) async fn serve(environment: Environment, flags: ServeFlags) -> Result<(), Failure> {
    let port = flags.port.unwrap_or(USUAL_PORT);
    let listener = match TcpListener::bind((flags.host, port)).await {
        Err(error) if error.kind() == ErrorKind::AddrInUse && flags.port.is_none() => {
            TcpListener::bind((flags.host, 0)).await
        }
        bound => bound,
    };
    let listener = listener.map_err(|error| {
        let host = flags.host;
        Failure::Error(format!("cannot listen on {host}, port {port}: {error}; try --port 0"))
    })?;

    let token = environment.get("ORIEL_SERVE_TOKEN").map(str::to_owned);
    let mut host = WebHost::new(environment, ".");
    if let Some(token) = token {
        host = host.token(token);
    }
    if let Some(model) = flags.model {
        host = host.model(model);
    }
    if flags.editor {
        host = host.editor(tokio::io::stdin(), tokio::io::stdout());
    }
    let host = flags.allow_host.into_iter().fold(host, WebHost::allow_host);
    let host = flags.allow_frame.into_iter().fold(host, WebHost::allow_frame);
    let server = host.listen(listener).await?;
    let mut signals = signals::listen()?;

    screen::println(server.url())?;
    server.warnings().iter().for_each(|warning| screen::note(warning));
    if !flags.host.is_loopback() {
        screen::note(
            "other machines can reach this, and neither the token nor your code is encrypted",
        );
    }
    if !flags.editor {
        greet(&server);
    }
    Ok(server.serve(async move { _ = signals.recv().await }).await?)
}

fn greet(server: &WebServer) {
    let url = server.models_url();
    let key = server.models_token();
    screen::line(
        Style::Dim,
        &format!(
            "Open that address. Whoever has it can run commands as you. Ctrl-C stops.\n\
             For the models alone: OPENAI_BASE_URL={url} OPENAI_API_KEY={key}"
        ),
    );
}
