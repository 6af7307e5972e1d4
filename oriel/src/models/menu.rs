use std::time::Duration;

use super::configured::is_for_chat;
use super::presets::Preset;
use crate::Oriel;

const MAX_MODELS_PER_PROVIDER: usize = 500;

impl Oriel {
    /// Models and aliases for a menu, the default first. A server that has not listed its models
    /// within `timeout` is left out.
    pub async fn model_choices(&self, timeout: Duration) -> Vec<String> {
        let registry = self.ai().models();
        let settings = self.settings();
        let is_set_up =
            |name: &str| Preset::named(name).is_none() || settings.providers().any(|it| it == name);
        let providers = registry.providers().iter().filter(|provider| is_set_up(provider.name()));
        let lists = providers.map(|provider| async move {
            let listed = tokio::time::timeout(timeout, provider.list()).await;
            let names = listed.ok().and_then(Result::ok).unwrap_or_default();
            let names = names.iter().filter(|name| is_for_chat(name)).take(MAX_MODELS_PER_PROVIDER);
            names.map(|name| format!("{}/{name}", provider.name())).collect::<Vec<_>>()
        });
        let mut choices = registry.candidates("default/code");
        let aliases =
            registry.aliases().filter(|alias| !alias.starts_with("default")).map(str::to_owned);
        let named: Vec<_> = aliases.chain(settings.values.models.keys().cloned()).collect();
        for choice in named.into_iter().chain(futures::future::join_all(lists).await.concat()) {
            if !choices.contains(&choice) {
                choices.push(choice);
            }
        }
        choices
    }
}
