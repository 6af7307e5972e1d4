use std::io::ErrorKind;
use std::process::{Command, Stdio};

use oriel::Settings;
use oriel::ai::ToolSource;
use oriel::mcp::{McpServer, McpServers};

use crate::args::McpAction;
use crate::{Failure, screen};

pub(super) async fn mcp(settings: &Settings, action: McpAction) -> Result<(), Failure> {
    settings.warnings().iter().for_each(|warning| screen::note(warning));
    match action {
        McpAction::List => list(settings).await,
        McpAction::Add { name, words, env, header, project } => {
            settings.add_mcp_server(&server(&name, words, &env, &header)?, project).await?;
            let next = if project { "oriel trust" } else { "oriel mcp list" };
            screen::println(format_args!("Added {name}. Now run `{next}`."))
        }
        McpAction::Remove { name } => {
            settings.remove_mcp_server(&name).await?;
            screen::println(format_args!("Removed {name}."))
        }
        McpAction::Login { name } => {
            let server = settings.mcp_server(&name)?;
            let login = server.login(|address| open_browser(settings, address)).await;
            login.map_err(|error| Failure::Error(format!("cannot log in to {name}: {error}")))?;
            screen::println(format_args!("Logged in to {name}."))
        }
        McpAction::Logout { name } => {
            match std::fs::remove_file(settings.mcp_server(&name)?.oauth.file.unwrap_or_default()) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
                _ => screen::println(format_args!("There is no login to {name} any more.")),
            }
        }
    }
}

async fn list(settings: &Settings) -> Result<(), Failure> {
    let mut servers = Vec::new();
    for (name, is_on) in settings.mcp_server_names() {
        match settings.mcp_server(name) {
            _ if !is_on => screen::println(format_args!("{name}: switched off"))?,
            Ok(server) => servers.push(server),
            Err(error) => screen::println(error)?,
        }
    }
    if settings.mcp_server_names().next().is_none() {
        return screen::println("There are no MCP servers. `oriel mcp add` sets one up.");
    }
    let origins: Vec<_> =
        servers.iter().map(|it| settings.server_origin(&it.name).unwrap_or_default()).collect();
    let servers = McpServers::new(servers);
    servers.refresh().await;
    let lines = servers.status();
    servers.close().await;
    lines
        .iter()
        .zip(origins)
        .try_for_each(|(line, origin)| screen::println(format_args!("{line}  # {origin}")))
}

fn server(
    name: &str,
    mut words: Vec<String>,
    env: &[String],
    headers: &[String],
) -> Result<McpServer, Failure> {
    let first = words.remove(0);
    let is_url = first.starts_with("http://") || first.starts_with("https://");
    let (mut server, values, separator) = match is_url {
        true if words.is_empty() && env.is_empty() => (McpServer::url(name, first), headers, ':'),
        false if headers.is_empty() => (McpServer::program(name, first, words), env, '='),
        _ => {
            return Err(Failure::Usage(
                "an address takes only --header, and a program only arguments and --env".into(),
            ));
        }
    };
    for written in values {
        let (name, value) = written
            .split_once(separator)
            .ok_or_else(|| Failure::Usage(format!("write each value as NAME{separator}VALUE")))?;
        server.values.push((name.trim().to_owned(), value.trim().to_owned()));
    }
    Ok(server)
}

fn open_browser(settings: &Settings, address: &str) {
    screen::line(
        screen::Style::Plain,
        &format!("Open this in a browser on this machine:\n{address}"),
    );
    let usual = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "rundll32 url.dll,FileProtocolHandler",
        _ => "xdg-open",
    };
    let words =
        shlex::split(settings.environment().get("BROWSER").unwrap_or(usual)).unwrap_or_default();
    // The server chooses the address, and another kind could start any program.
    if let Some((program, arguments)) = words.split_first().filter(|_| address.starts_with("http"))
    {
        let mut browser = Command::new(program);
        _ = browser
            .args(arguments)
            .arg(address)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }
}
