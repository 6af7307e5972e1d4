//! Asks a server about its models. The API has no field for any of this, so each has its own way.

use std::collections::HashMap;

use ai_core::ModelSettings;
use ai_http::{Endpoint, ServerOptions, wire};
use serde_json::Value;

use crate::chunk::items;
use crate::service::Service;

const SMALL_PARAMETERS: u64 = 4_000_000_000;
/// Endings that pick one of OpenRouter's routes to a model, and are not listed.
const ROUTES: [&str; 3] = [":nitro", ":floor", ":online"];

/// What a server has told, in the form in which a user would state it.
#[derive(Debug, Default)]
pub(crate) struct Discovered {
    models: HashMap<String, ModelSettings>,
    /// For a server that answers with its one model whatever the name.
    any_model: ModelSettings,
}

impl Discovered {
    /// Whatever can be learned in time.
    pub(crate) async fn ask(
        service: Service,
        options: &ServerOptions,
        endpoint: &Endpoint,
    ) -> Self {
        let mut discovered = Self::default();
        _ = tokio::time::timeout(wire::DISCOVERY_TIME, discovered.fill(service, options, endpoint))
            .await;
        discovered
    }

    pub(crate) fn about(&self, name: &str) -> &ModelSettings {
        let name = ROUTES.iter().find_map(|route| name.strip_suffix(route)).unwrap_or(name);
        let listed = self.models.get(name).or_else(|| self.models.get(&format!("models/{name}")));
        listed.unwrap_or(&self.any_model)
    }

    async fn fill(&mut self, service: Service, options: &ServerOptions, endpoint: &Endpoint) {
        match service {
            Service::Other => self.ask_unknown_server(endpoint).await,
            Service::Gemini => {
                // Only its own API tells.
                let native = Endpoint::with_key_header(options, "x-goog-api-key");
                let listing = get(&native.without_suffix("/openai"), "/models?pageSize=1000").await;
                self.add(items(&listing["models"]), "name", listed);
            }
            Service::OpenAi | Service::Azure => {}
            _ => self.add(wire::models(&get(endpoint, "/models").await), "id", listed),
        }
    }

    async fn ask_unknown_server(&mut self, endpoint: &Endpoint) {
        let listing = get(endpoint, "/models").await;
        let root = endpoint.without_suffix("/v1");
        let entries = wire::models(&listing);
        self.add(entries, "id", listed);
        match entries {
            // Older llamafiles have no listing.
            [] => {
                self.any_model = with_props(ModelSettings::default(), &get(&root, "/props").await)
            }
            [only] if only["owned_by"] == "llamacpp" => {
                self.any_model = with_props(listed(only), &get(&root, "/props").await);
                self.models.clear();
            }
            _ if self.models.values().all(|model| model.context_window.is_none()) => {
                self.add_lm_studio(&get(&root, "/api/v1/models").await);
            }
            _ => {}
        }
    }

    fn add(&mut self, entries: &[Value], key: &str, read: impl Fn(&Value) -> ModelSettings) {
        let named = entries.iter().filter_map(|it| Some((it[key].as_str()?.to_owned(), read(it))));
        self.models.extend(named);
    }

    fn add_lm_studio(&mut self, listing: &Value) {
        for model in items(&listing["models"]) {
            // Not `max_context_length`: a model is mostly loaded with a far smaller window.
            let loaded = |instance: &Value| {
                let mut facts = ModelSettings::default();
                facts.context_window = wire::token_count(&instance["config"]["context_length"]);
                facts.tools = model["capabilities"]["trained_for_tool_use"].as_bool();
                facts.images = model["capabilities"]["vision"].as_bool();
                facts
            };
            let instances = &model["loaded_instances"];
            self.add(std::slice::from_ref(model), "key", |_| loaded(&instances[0]));
            self.add(items(instances), "id", loaded);
        }
    }
}

/// An entry of a listing.
fn listed(entry: &Value) -> ModelSettings {
    let windows = [
        &entry["context_length"],     // OpenRouter
        &entry["max_model_len"],      // vLLM
        &entry["meta"]["n_ctx"],      // llama.cpp
        &entry["inputTokenLimit"],    // Gemini
        &entry["context_window"],     // Groq
        &entry["max_context_length"], // Mistral
    ];
    let holds = |list: &Value, word: &str| Some(list.as_array()?.iter().any(|item| item == word));
    let mut facts = ModelSettings::default();
    facts.context_window = windows.into_iter().find_map(wire::token_count);
    facts.tools = holds(&entry["supported_parameters"], "tools");
    facts.images = holds(&entry["architecture"]["input_modalities"], "image");
    let is_small = |parameters| (1..SMALL_PARAMETERS).contains(&parameters);
    // The first is Oriel's own gateway.
    facts.small = entry["small"].as_bool().or(entry["meta"]["n_params"].as_u64().map(is_small));
    facts
}

/// Adds llama.cpp's `/props`, whose window is that of one slot and so of one request.
fn with_props(mut facts: ModelSettings, props: &Value) -> ModelSettings {
    let window = wire::token_count(&props["default_generation_settings"]["n_ctx"]);
    facts.context_window = window.or(facts.context_window);
    facts.tools = props["chat_template_caps"]["supports_tools"].as_bool();
    facts.images = props["modalities"]["vision"].as_bool();
    facts
}

async fn get(endpoint: &Endpoint, path: &str) -> Value {
    endpoint.json(path, None).await.unwrap_or_default()
}
