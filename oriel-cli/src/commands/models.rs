use futures::TryStreamExt;
use oriel::Oriel;

use crate::{Failure, screen};

pub(super) async fn pull(oriel: &Oriel, id: &str) -> Result<(), Failure> {
    let providers = oriel.ai().models().providers();
    let found =
        id.split_once('/').filter(|(_, name)| !name.is_empty()).and_then(|(prefix, name)| {
            Some((providers.iter().find(|provider| provider.name() == prefix)?, name))
        });
    let Some((provider, name)) = found else {
        return Err(Failure::Usage(format!("name the model with its provider, as in ollama/{id}")));
    };
    let mut bar = screen::Bar::default();
    let pulled = provider.pull(name).try_for_each(|progress| {
        bar.show(&progress);
        std::future::ready(Ok(()))
    });
    let pulled = pulled.await;
    bar.finish();
    pulled?;
    screen::println(format_args!("{id} is ready. Use it with --model {id}"))
}

pub(super) async fn list(oriel: &Oriel, only: Option<String>, json: bool) -> Result<(), Failure> {
    let registry = oriel.ai().models();
    let is_wanted = |name: &str| match &only {
        Some(only) => name == only,
        None => {
            name == "local" || oriel.settings().providers().any(|configured| configured == name)
        }
    };
    let providers: Vec<_> =
        registry.providers().iter().filter(|provider| is_wanted(provider.name())).collect();
    if let Some(only) = only.as_ref().filter(|_| providers.is_empty()) {
        let names: Vec<_> = registry.providers().iter().map(|provider| provider.name()).collect();
        return Err(Failure::Usage(format!(
            "there is no provider `{only}`; they are: {}",
            names.join(", ")
        )));
    }
    let default = match registry.get("default").await {
        Ok(model) => Some(model.info().id.clone()),
        Err(error) => {
            screen::note(&format!("the default model is not ready: {error}"));
            None
        }
    };
    let mut result = Ok(());
    for provider in providers {
        let names = provider.list().await.unwrap_or_else(|error| {
            screen::error(&error.to_string());
            result = Err(Failure::Reported);
            Vec::new()
        });
        let mut ids: Vec<_> =
            names.iter().map(|name| format!("{}/{name}", provider.name())).collect();
        let is_unlisted =
            |id: &String| id.split('/').next() == Some(provider.name()) && !ids.contains(id);
        ids.extend(default.clone().filter(is_unlisted));
        for id in ids {
            let is_default = default.as_ref() == Some(&id);
            if json {
                screen::println(serde_json::json!({ "id": id, "default": is_default }))?
            } else {
                screen::println(format_args!(
                    "{id}{}",
                    if is_default { "  (default)" } else { "" }
                ))?
            }
        }
    }
    for alias in registry.aliases().filter(|alias| *alias != "default" && only.is_none()) {
        let models = registry.candidates(alias);
        if json {
            screen::println(serde_json::json!({ "alias": alias, "models": models }))?
        } else {
            screen::println(format_args!("{alias} = {}", models.join(", ")))?
        }
    }
    result
}
