//! Providers, agents and prompts.

use axum::Json;
use oriel::ai::ModelErrorKind;
use oriel::{AgentChoice, Error, Login, Oriel};
use serde::Deserialize;
use serde_json::json;

use super::given;
use crate::error::{Answer, ApiError, Body, Id};
use crate::host::Shared;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Choices {
    enabled: Option<bool>,
    #[serde(deserialize_with = "given")]
    model: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    variant: Option<Option<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    text: String,
    /// The text that the edit began from.
    base: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Provider {
    provider: String,
    url: Option<String>,
    key: Option<String>,
}

pub(super) async fn login(host: Shared, Body(given): Body<Provider>) -> Answer {
    let mut login = Login::new(given.provider);
    (login.base_url, login.api_key) = (given.url, given.key);
    let logged_in =
        host.reloaded().await?.settings().login(login).await.map_err(|error| match error {
            // Its own remedy names a command for the terminal.
            Error::Model(error)
                if matches!(error.kind(), ModelErrorKind::NoKey | ModelErrorKind::BadKey) =>
            {
                let why = error.message().trim_end_matches('.');
                ApiError::invalid(format!("{why}. Nothing was stored; check the key"))
            }
            error => ApiError::invalid(error),
        })?;
    host.reloaded().await?;
    Ok(Json(json!({ "model": logged_in.model, "notices": logged_in.notices })))
}

pub(super) async fn agents(host: Shared) -> Answer {
    let oriel = host.reloaded().await?;
    let mut agents = oriel.agents().await;
    // Sessions start with the host's model, which wins over an agent's own.
    if let Some(model) = &host.model {
        let chats = agents
            .iter_mut()
            .filter(|it| it.is_chat_agent)
            .filter_map(|it| it.models.get_mut("chat"));
        chats.for_each(|models| *models = oriel.ai().models().candidates(model));
    }
    Ok(Json(json!({ "agents": agents })))
}

pub(super) async fn configure_agent(
    host: Shared,
    Id(id): Id,
    Body(given): Body<Choices>,
) -> Answer {
    let oriel = host.reloaded().await?;
    if oriel.agents().await.iter().all(|agent| agent.id != id) {
        return Err(ApiError::not_found(format!("there is no agent `{id}`; see GET /api/agents")));
    }
    let choices = [
        given.model.map(AgentChoice::Model),
        given.variant.map(AgentChoice::Variant),
        given.enabled.map(AgentChoice::Enabled),
    ];
    for choice in choices.into_iter().flatten() {
        oriel.save_agent_choice(&id, choice).await?;
    }
    agents(host).await
}

pub(super) async fn prompts(host: Shared) -> Answer {
    let oriel = host.reloaded().await?;
    Ok(Json(json!({ "prompts": oriel.prompts().await, "problems": oriel.check_prompts().await })))
}

async fn describe(oriel: &Oriel, id: &str) -> Answer {
    let text = oriel.prompt_text(id).await?;
    let info = oriel.prompts().await.into_iter().find(|info| info.id == id);
    let file = info.as_ref().and_then(|info| Some(info.file.as_ref()?.display().to_string()));
    let mut problems = oriel.check_prompts().await;
    problems.retain(|problem| Some(&problem.file) == file.as_ref());
    let mut shown = json!(info);
    (shown["text"], shown["problems"]) = (text.into(), json!(problems));
    let is_used = |agent: &oriel::AgentInfo| agent.prompts.iter().any(|own| own == id);
    let is_variant = |agent: &oriel::AgentInfo| agent.variants.iter().any(|own| own == id);
    let agents = oriel.agents().await;
    shown["is_unselected_variant"] =
        (agents.iter().any(is_variant) && !agents.iter().any(is_used)).into();
    shown["diff"] = oriel.prompt_diff(id).await?.into();
    Ok(Json(shown))
}

pub(super) async fn prompt(host: Shared, Id(id): Id) -> Answer {
    describe(&host.oriel(), &id).await
}

pub(super) async fn save_prompt(host: Shared, Id(id): Id, Body(edit): Body<Edit>) -> Answer {
    let oriel = host.oriel();
    let now = oriel.prompt_text(&id).await.unwrap_or_default();
    if edit.base.is_some_and(|base| base != now) {
        return Err(ApiError::stale("the prompt has changed elsewhere since you opened it"));
    }
    oriel.save_prompt(&id, &edit.text).await?;
    describe(&oriel, &id).await
}

pub(super) async fn reset_prompt(host: Shared, Id(id): Id) -> Answer {
    let oriel = host.oriel();
    let kept = oriel.reset_prompt(&id).await?;
    let mut shown = describe(&oriel, &id).await?;
    shown["kept"] = kept.iter().map(|path| path.display().to_string()).collect();
    Ok(shown)
}
