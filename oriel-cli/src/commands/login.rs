//! `oriel login` and `oriel logout`, and the same choice at the first start of the chat.

use std::io::{self, IsTerminal};

use oriel::ai::{ModelError, ModelErrorKind};
use oriel::{Error, Login, Settings};

use crate::screen::{self, Style};
use crate::{Failure, prompt};

/// The name of a server that was given only by its address.
const SERVER: &str = "server";
const LOCAL: &str = "local";

pub(super) async fn login(
    settings: &Settings,
    provider: Option<String>,
    url: Option<String>,
) -> Result<(), Failure> {
    match (provider, url) {
        (Some(url), None) if url.contains("://") => set_up(settings, SERVER, Some(url)).await,
        (Some(provider), url) => set_up(settings, &provider, url).await,
        (None, Some(url)) => set_up(settings, SERVER, Some(url)).await,
        (None, None) if io::stdin().is_terminal() => choose(settings).await,
        (None, None) => Err(Failure::Usage(format!(
            "name a provider, and pipe its key in: {}, or --url ADDRESS for a server",
            services().join(", ")
        ))),
    }
}

pub(super) async fn logout(settings: &Settings, provider: Option<String>) -> Result<(), Failure> {
    let stored = settings.logins().await?;
    let provider = match (provider, stored.as_slice()) {
        (Some(provider), _) => provider,
        (None, []) => return screen::println("No login is stored."),
        (None, [only]) => only.clone(),
        (None, _) => return Err(Failure::Usage(format!("name one of: {}", stored.join(", ")))),
    };
    settings.logout(&provider).await?;
    screen::println(format_args!("Removed the login for {provider}."))?;
    if let Some(variable) = settings.key_variable(&provider) {
        screen::note(&format!("{variable} is still set, so {provider} can still be used"));
    }
    Ok(())
}

/// Offers the ways to get a model, until one works or the user gives up.
pub(super) async fn choose(settings: &Settings) -> Result<(), Failure> {
    let mut menu = format!(
        "  1  Paste a key: {}\n  2  Give a server's address: Ollama, llama.cpp, LM Studio, vLLM and the like",
        services().join(", ")
    );
    if cfg!(feature = "local") {
        menu.push_str(
            "\n  3  Use the built-in model: a 6.2 GB download. It is private, slow and often wrong",
        );
    }
    loop {
        screen::line(Style::Plain, &format!("Which model should Oriel use?\n{menu}"));
        let result = match prompt::line("Choose a number, or nothing to leave: ").await?.as_str() {
            "" => {
                return Err(Failure::Error("no model was chosen; `oriel login` asks again".into()));
            }
            "1" => choose_service(settings).await,
            "2" => {
                let address = prompt::line("Address, such as http://localhost:11434: ").await?;
                set_up(settings, SERVER, Some(address)).await
            }
            "3" => set_up(settings, LOCAL, None).await,
            _ => Err(Failure::Error("that is none of the numbers".into())),
        };
        match result {
            Err(Failure::Error(problem) | Failure::Usage(problem)) => screen::error(&problem),
            result => return result,
        }
    }
}

async fn choose_service(settings: &Settings) -> Result<(), Failure> {
    let services = services();
    for (index, service) in services.iter().enumerate() {
        screen::line(Style::Plain, &format!("  {}  {service}", index + 1));
    }
    // The key is not guessed from its form: a wrong guess would send it to another company.
    let answer = prompt::line("Whose key is it? ").await?.to_lowercase();
    let numbered = answer.parse::<usize>().ok().and_then(|n| services.get(n.checked_sub(1)?));
    match numbered.or(services.iter().find(|service| **service == answer)) {
        Some(service) => set_up(settings, service, None).await,
        None => Err(Failure::Error("that is none of them".into())),
    }
}

async fn set_up(settings: &Settings, provider: &str, url: Option<String>) -> Result<(), Failure> {
    let mut login = Login::new(provider);
    login.base_url = url;
    let is_service =
        services().contains(&provider.to_lowercase().as_str()) && login.base_url.is_none();
    let is_piped = !io::stdin().is_terminal();
    let takes_key =
        provider != LOCAL && (settings.knows_provider(provider) || login.base_url.is_some());
    if is_service || is_piped && takes_key {
        if let Some(variable) = settings.key_variable(provider).filter(|_| !is_piped) {
            screen::line(Style::Dim, &format!("Give none to use the key in {variable}."));
        }
        login.api_key = Some(prompt::secret("Key (it is not shown): ").await?);
    }
    if !is_piped && provider != LOCAL {
        screen::line(Style::Dim, "Trying it…");
    }
    let mut result = settings.login(login.clone()).await;
    // Most servers need no key, so one is asked for only when the server does.
    let wants_key = matches!(&result, Err(Error::Model(error)) if is_about_the_key(error));
    if wants_key && login.api_key.is_none() {
        login.api_key = Some(prompt::secret("The server wants a key (it is not shown): ").await?);
        result = settings.login(login).await;
    }
    let logged_in = match result {
        Err(Error::Model(error)) if is_about_the_key(&error) => {
            let why = error.message().trim_end_matches('.');
            return Err(Failure::Error(format!(
                "{why}. Nothing was stored; check the key and try again"
            )));
        }
        result => result?,
    };
    let model = &logged_in.model;
    screen::println(format_args!("Oriel will use {model}. `oriel logout` takes that back."))?;
    if provider == LOCAL {
        screen::line(
            Style::Dim,
            &format!("Your first message downloads it, if `oriel models pull {model}` has not."),
        );
    }
    for notice in &logged_in.notices {
        screen::note(notice);
    }
    Ok(())
}

fn is_about_the_key(error: &ModelError) -> bool {
    matches!(error.kind(), ModelErrorKind::NoKey | ModelErrorKind::BadKey)
}

fn services() -> Vec<&'static str> {
    Login::services().collect()
}
