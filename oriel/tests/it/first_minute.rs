//! Which model a new user gets, and how they choose another. No hosted service is contacted.

use std::fs;

use ai_testkit::{HttpReply, MockServer};
use oriel::ai::{Capability, ModelRequest};
use oriel::{DefaultModel, Login};
use serde_json::json;

use crate::support::{Place, say};

async fn default_of(place: &Place) -> DefaultModel {
    place.oriel().await.default_model().unwrap().clone()
}

fn with_key(variable: &'static str) -> Place {
    let mut place = Place::new(&[]);
    place.variables.push((variable, "a-key-for-this-test".to_owned()));
    place
}

/// An Ollama with a model in its cloud, one without tools, a small one and a large one.
fn ollama() -> MockServer {
    MockServer::from_fn(|request| {
        if request.path == "/api/tags" {
            let names = ["huge:120b-cloud", "plain:7b", "tiny:1b", "coder:8b"];
            return HttpReply::json(
                200,
                &json!({ "models": names.map(|name| json!({ "name": name })) }),
            );
        }
        let name = request.json()["model"].take();
        let capabilities =
            if name == "plain:7b" { json!(["completion"]) } else { json!(["tools"]) };
        let size: u64 = if name == "tiny:1b" { 1 << 30 } else { 8 << 30 };
        let facts = json!({ "general.parameter_count": size });
        let reply = json!({ "capabilities": capabilities, "model_info": facts, "done": true });
        HttpReply::json(200, &reply)
    })
}

/// A server under `/v1` that wants the key `the-good-key`.
fn office() -> MockServer {
    MockServer::from_fn(|request| match request.path.as_str() {
        _ if request.header("authorization") != Some("Bearer the-good-key") => {
            HttpReply::json(401, &json!({}))
        }
        "/v1/models" => {
            HttpReply::json(200, &json!({ "data": [{ "id": "embed" }, { "id": "coder" }] }))
        }
        "/v1/chat/completions" => HttpReply::text("Hello"),
        _ => HttpReply::json(404, &json!({})),
    })
}

fn login(provider: &str, url: Option<String>, key: &str) -> Login {
    let mut login = Login::new(provider);
    login.base_url = url;
    login.api_key = Some(key.to_owned());
    login
}

#[tokio::test]
async fn each_well_known_key_gives_a_model_with_tools_a_window_and_a_price() {
    for variable in [
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "OPENROUTER_API_KEY",
        "GEMINI_API_KEY",
        "DEEPSEEK_API_KEY",
        "GROQ_API_KEY",
        "MISTRAL_API_KEY",
        "XAI_API_KEY",
        "CEREBRAS_API_KEY",
    ] {
        let place = with_key(variable);
        let service = variable.trim_end_matches("_API_KEY").to_lowercase();
        let default = default_of(&place).await;
        assert!(
            default.id.starts_with(&format!("{service}/")) && !default.id.ends_with("/auto"),
            "{default:?}"
        );
        assert!(default.notice().unwrap().contains(variable));

        place.write("../home/config.toml", format!("providers.{service}.discover = false"));
        let model = place.oriel().await.ai().models().get("default").await.unwrap();
        let info = model.info();
        assert_eq!(info.id, default.id);
        assert!(
            info.can(Capability::Tools) && info.context_window.is_some() && info.price.is_some(),
            "{info:?}"
        );
        let body = model.body(&ModelRequest::new("", "Hi")).unwrap();
        assert_eq!(body.get("input").is_some(), service == "openai");
    }
}

#[test]
fn every_row_of_the_catalogue_can_be_read() {
    let table =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../ai-http/models.txt")).unwrap();
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split(' ');
        assert!(
            ai_http::catalogue::find(words.next().unwrap(), words.next().unwrap()).is_some(),
            "{line}"
        );
    }
}

#[tokio::test]
async fn a_running_ollama_is_used_unless_there_is_a_key() {
    let server = ollama();
    let mut place = Place::new(&[]);
    place.variables.push(("ORIEL_FIND_OLLAMA", server.url()));
    let oriel = place.oriel().await;
    assert_eq!(oriel.ai().models().get("default").await.unwrap().info().id, "ollama/coder:8b");
    assert!(oriel.default_model().unwrap().notice().unwrap().contains("Ollama is running"));

    let asked = server.requests().len();
    place.variables.push(("GROQ_API_KEY", "key".to_owned()));
    assert!(default_of(&place).await.id.starts_with("groq/"));
    assert_eq!(server.requests().len(), asked);
}

#[cfg(feature = "local")]
#[tokio::test]
async fn whoever_has_the_built_in_model_keeps_it_until_they_choose_otherwise() {
    assert!(default_of(&Place::new(&[])).await.is_last_resort);
    let place = with_key("GEMINI_API_KEY");
    place.write("../home/cache/models/HuggingFaceTB--SmolLM3-3B/model.bin", "");
    let kept = default_of(&place).await;
    assert!(kept.id.starts_with("local/") && !kept.is_last_resort);
    assert!(kept.notice().unwrap().contains("although GEMINI_API_KEY is set"));

    let server = office();
    place
        .oriel()
        .await
        .settings()
        .login(login("office", Some(server.url()), "the-good-key"))
        .await
        .unwrap();
    assert_eq!(default_of(&place).await.id, "office/auto");
    place.oriel().await.settings().login(Login::new("local")).await.unwrap();
    assert_eq!((default_of(&place).await.id, default_of(&place).await.notice()), (kept.id, None));
}

#[tokio::test]
async fn a_model_that_the_user_gave_an_agent_needs_no_notice() {
    let place = Place::new(&[("../home/config.toml", "agents.workspace.model = 'ollama/m'")]);
    let default = place.oriel().await.default_model().cloned();
    assert!(default.is_none_or(|default| default.notice().is_none() && !default.is_last_resort));
}

#[tokio::test]
async fn a_login_tries_the_key_keeps_it_private_and_can_be_taken_back() {
    let server = office();
    let place = Place::new(&[]);
    let file = place.home().join("logins.toml");
    let settings = place.oriel().await.settings().clone();
    assert!(settings.login(login("office", Some(server.url()), "a-bad-key")).await.is_err());
    assert!(!file.exists());

    let logged_in =
        settings.login(login("office", Some(server.url()), " the-good-key\r\n")).await.unwrap();
    assert_eq!((logged_in.model.as_str(), logged_in.notices.len()), ("office/coder", 0));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&file).unwrap()) & 0o777, 0o600);
    let oriel = place.oriel().await;
    assert_eq!(say(&oriel.chat().new_session().await.unwrap(), "Hi").await.to_string(), "done");
    assert!(!format!("{:?}", oriel.settings()).contains("good-key"));
    assert!(oriel.settings().secrets().contains(&"the-good-key".to_owned()));

    oriel.settings().logout("office").await.unwrap();
    assert!(!fs::read_to_string(&file).unwrap().contains("office"));
    assert!(place.oriel().await.settings().logout("office").await.is_err());
}

#[tokio::test]
async fn a_stored_key_goes_to_no_other_address_and_to_no_model() {
    let (server, elsewhere) = (office(), office());
    let place = Place::new(&[("../home/config.toml", "workspace.folders = ['../home']")]);
    place
        .oriel()
        .await
        .settings()
        .login(login("office", Some(server.url()), "the-good-key"))
        .await
        .unwrap();
    let file = place.home().join("logins.toml");
    let denied = place.oriel().await.ai().files().unwrap().resolve(file.to_str().unwrap()).await;
    assert!(matches!(denied, Err(oriel::ai::FileError::Excluded(_))), "{denied:?}");

    place.write(
        "../home/config.toml",
        format!("providers.office.base_url = '{}/v1'", elsewhere.url()),
    );
    say(&place.oriel().await.chat().new_session().await.unwrap(), "Hi").await;
    assert_eq!(elsewhere.requests()[0].header("authorization"), None);
}

#[tokio::test]
async fn a_login_by_address_recognises_ollama() {
    let server = ollama();
    let place = Place::new(&[]);
    let address = format!("{}/v1/", server.url().trim_start_matches("http://"));
    let logged_in =
        place.oriel().await.settings().login(login("box", Some(address), "")).await.unwrap();
    assert_eq!(logged_in.model, "box/coder:8b");
    assert_eq!(server.requests().pop().unwrap().path, "/api/chat");
}

#[tokio::test]
async fn a_model_that_is_refused_as_unknown_comes_with_the_nearest_that_are_listed() {
    let server = MockServer::from_fn(|request| match request.path.as_str() {
        "/models" => {
            let names = ["whisper-1", "something-else-entirely", "gpt-5.5"];
            HttpReply::json(200, &json!({ "data": names.map(|id| json!({ "id": id })) }))
        }
        _ => HttpReply::json(404, &json!({ "error": { "code": "model_not_found" } })),
    });
    let mut place = Place::new(&[]);
    place.variables = vec![("OPENAI_BASE_URL", server.url()), ("OPENAI_MODEL", "gpt-5".to_owned())];
    let outcome =
        say(&place.oriel().await.chat().new_session().await.unwrap(), "Hi").await.to_string();
    let advice = "shut down on 2026-12-11. The nearest models that it lists are openai/gpt-5.5, openai/something-else-entirely.";
    assert!(outcome.contains(advice), "{outcome}");
}

#[tokio::test]
async fn a_repaired_turn_replays() {
    let signed = json!({ "content": "Hello", "reasoning_details": [{ "signature": "s" }] });
    let server = MockServer::start([
        HttpReply::deltas([signed], Some("stop")),
        HttpReply::json(400, &json!({ "error": "Corrupted thought signature" })),
        HttpReply::text("Again"),
    ]);
    let settings = format!("model = 'main/m'\nproviders.main.base_url = '{}'", server.url());
    let place = Place::new(&[("../home/config.toml", &settings)]);
    let oriel = place.oriel().await;
    let session = oriel.chat().new_session().await.unwrap();
    for text in ["One", "Two"] {
        assert_eq!(say(&session, text).await.to_string(), "done");
    }
    let recording = oriel::history::Recording::of(&session, oriel.history()).await.unwrap();
    assert_eq!(recording.replay(oriel.chat()).await.unwrap().divergence, None);
}
