//! Fallbacks, presets, and models without tool calls.

use ai_testkit::{HttpReply, MockServer, ScriptedModel, Step};
use oriel::Health;
use oriel::ai::{Capability, Message, ModelInfo};
use oriel::chat::Outcome;
use serde_json::json;

use crate::support::{Place, done, notices, read, say};

fn two_providers(main: &MockServer, spare: &MockServer, kind: &str) -> Place {
    let settings = format!(
        "model = 'main/m'\nlimits.retries = 0\nproviders.main = {{ kind = '{kind}', base_url = '{}', fallback = ['nowhere/x', 'spare/s'] }}\nproviders.spare.base_url = '{}'",
        main.url(),
        spare.url()
    );
    Place::new(&[("../home/config.toml", &settings)])
}

#[tokio::test]
async fn a_fallback_answers_for_a_provider_that_is_down_and_is_announced() {
    let down = [
        ("openai", HttpReply::partial_text("Half").then_cut()),
        ("openai", HttpReply::json(402, &json!({}))),
        ("ollama", HttpReply::json(503, &json!({}))),
    ];
    for (kind, reply) in down {
        let (main, spare) = (
            MockServer::start([reply]),
            MockServer::start([
                HttpReply::call("list_files", &json!({})),
                HttpReply::text("Whole."),
            ]),
        );
        let place = two_providers(&main, &spare, kind);
        let oriel = place.oriel().await;
        let session = oriel.chat().new_session().await.unwrap();
        assert_eq!(say(&session, "Hi").await, Outcome::Done);
        assert_eq!(notices(&session).matches("the fallback spare/s answers").count(), 1);
        assert!(
            main.requests().len() == 1 && !spare.requests()[1].body.contains("Half"),
            "one that is down gets a rest"
        );
        let recording = oriel::history::Recording::of(&session, oriel.history()).await.unwrap();
        assert_eq!(recording.replay(oriel.chat()).await.unwrap().divergence, None);
    }
}

#[tokio::test]
async fn a_bad_key_is_not_papered_over() {
    let (main, spare) =
        (MockServer::start([HttpReply::json(401, &json!({}))]), MockServer::start([]));
    let place = two_providers(&main, &spare, "openai");
    assert!(
        say(&place.oriel().await.chat().new_session().await.unwrap(), "Hi")
            .await
            .to_string()
            .contains("401")
    );
    assert!(spare.requests().is_empty());
}

#[tokio::test]
async fn a_model_without_calls_gets_its_tools_by_prompt_also_midway() {
    let mut info = ModelInfo::new("test/plain");
    info.set(Capability::Tools, false);
    let written = Step::text("Looking.\n<tool_").and_text(
        "call>\n{\"name\": \"read_file\", \"arguments\": {\"path\": \"b.txt\"}}\n</tool_call>",
    );
    let (place, plain) =
        (Place::new(&[("b.txt", "INSIDE-B")]), ScriptedModel::with_info(info, [written, done()]));
    let builder = place
        .builder()
        .await
        .model(ScriptedModel::new([read("a.txt"), done()]))
        .model(plain.clone());
    let oriel = builder.build().await.unwrap();
    let session = oriel.chat().new_session().await.unwrap();
    say(&session, "One").await;
    session.command("/model test/plain").await.unwrap().unwrap();
    assert_eq!(say(&session, "Two").await, Outcome::Done);

    let request = plain.request(1).await;
    assert!(request.tools.is_empty() && request.system.contains(r#"{"name":"read_file","#));
    assert!(request.messages.iter().all(|it| matches!(it, Message::User(_))
        || matches!(it, Message::Assistant(reply) if reply.tool_calls.is_empty())));
    assert!(
        request.messages[1].text().starts_with("<tool_call>")
            && request.messages[6].text().contains("<tool_response>\n1 | INSIDE-B")
    );
    let recording = oriel::history::Recording::of(&session, oriel.history()).await.unwrap();
    assert_eq!(recording.replay(oriel.chat()).await.unwrap().divergence, None);
}

#[tokio::test]
async fn each_kind_speaks_its_api_and_a_usual_key_goes_only_to_its_usual_address() {
    for (kind, path) in [
        ("openrouter", "/chat/completions"),
        ("LM Studio", "/chat/completions"),
        ("responses", "/responses"),
        ("anthropic", "/v1/messages"),
    ] {
        let server = MockServer::from_fn(|_| HttpReply::json(400, &json!({})));
        let mut place = Place::new(&[(
            "../home/config.toml",
            &format!(
                "model = 'mine/m'\nproviders.mine = {{ kind = '{kind}', base_url = '{}' }}",
                server.url()
            ),
        )]);
        place.variables =
            ["OPENROUTER_API_KEY", "LM_API_TOKEN", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"]
                .map(|name| (name, "USUAL-KEY".to_owned()))
                .into();
        say(&place.oriel().await.chat().new_session().await.unwrap(), "Hi").await;
        assert!(
            server.requests().pop().unwrap().path.ends_with(path)
                && !format!("{:?}", server.requests()).contains("USUAL-KEY"),
            "{kind}"
        );
    }
}

#[tokio::test]
async fn a_preset_needs_no_file() {
    let mut place = Place::new(&[]);
    let oriel = place.oriel().await;
    for (model, remedy) in [
        ("deepseek/m", "DEEPSEEK_API_KEY"),
        ("responses/m", "OPENAI_API_KEY"),
        ("azure/m", "providers.azure.base_url"),
    ] {
        assert!(oriel.ai().models().get(model).await.err().unwrap().to_string().contains(remedy));
    }
    let server = MockServer::from_fn(|_| HttpReply::json(400, &json!({})));
    place.variables = vec![
        ("ANTHROPIC_API_KEY", "its-key".to_owned()),
        ("ANTHROPIC_BASE_URL", server.url()),
        ("ORIEL_MODEL", "anthropic/m".to_owned()),
    ];
    say(&place.oriel().await.chat().new_session().await.unwrap(), "Hi").await;
    assert_eq!(server.requests().pop().unwrap().header("x-api-key"), Some("its-key"));
    place.variables.truncate(1);
    assert!(
        place.oriel().await.ai().models().candidates("default")[0].starts_with("anthropic/claude")
    );
}

#[tokio::test]
async fn the_doctor_says_what_to_mend_and_asks_no_model() {
    let main =
        MockServer::from_fn(|_| HttpReply::json(200, &json!({ "data": [{ "id": "other" }] })));
    let spare = MockServer::from_fn(|_| HttpReply::json(401, &json!({})));
    let place = two_providers(&main, &spare, "openai");
    place.write(".oriel/config.toml", "modle = 'x'");
    place.write(".prompts/mine.prompttemplate", "{{nothing}}");
    let found = place.oriel().await.doctor().await;
    for (topic, health, remedy) in [
        ("settings", Health::Error, "`model`"),
        ("prompts", Health::Error, "mine.prompttemplate:1"),
        ("provider main", Health::Warning, "oriel models main"),
        ("provider spare", Health::Error, "providers.spare.api_key_env"),
        ("models", Health::Error, "nowhere/x"),
        ("folders", Health::Ok, "home"),
    ] {
        assert!(
            found
                .iter()
                .any(|it| it.topic == topic && it.health == health && it.message.contains(remedy)),
            "{topic}: {found:#?}"
        );
    }
    assert!(main.requests().iter().all(|it| it.path.ends_with("/models")));
}
