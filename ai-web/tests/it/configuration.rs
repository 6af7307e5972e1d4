use ai_testkit::Step;
use serde_json::json;

use crate::support::Site;

const PROMPT: &str = "/api/prompts/workspace-system";

#[tokio::test]
async fn an_edited_prompt_is_in_the_next_request_until_it_is_reset() {
    let site = Site::new([Step::text("One"), Step::text("Two")]).await;
    let (session, put) = (site.session(json!({})).await, format!("PUT {PROMPT}"));
    let built_in = site.get(PROMPT).await["text"].take();
    let saved =
        site.call(&put, json!({ "text": "Be brief.\n{{nonsense}}\n", "base": built_in })).await;
    assert_eq!(saved["problems"][0]["line"], 2);
    assert!(saved["diff"].as_str().unwrap().contains("+Be brief."));
    assert_eq!(site.refusal(&put, json!({ "text": "Late", "base": built_in })).await.0, 409);

    site.call(&put, json!({ "text": "Be brief.\n" })).await;
    site.turn(&session, "Go").await;
    let reset = site.call(&format!("DELETE {PROMPT}"), json!({})).await;
    site.turn(&session, "Again").await;
    assert_eq!(site.model.request(0).await.system, "Be brief.");
    assert!(!site.model.request(1).await.system.contains("Be brief."));
    assert_eq!(std::fs::read_to_string(reset["kept"][0].as_str().unwrap()).unwrap(), "Be brief.\n");
    assert_eq!(site.refusal("PUT /api/prompts/..%2Fx", json!({ "text": "" })).await.0, 400);
}

#[tokio::test]
async fn a_saved_prompt_keeps_its_form_and_leaves_an_agents_file_alone() {
    let site = Site::new([]).await;
    site.write("work/.prompts/workspace-system.prompttemplate", "\u{feff}Old\r\n");
    site.call(&format!("PUT {PROMPT}"), json!({ "text": "New\nlines\n", "base": "Old\n" })).await;
    assert_eq!(
        site.read("work/.prompts/workspace-system.prompttemplate"),
        "\u{feff}New\r\nlines\r\n"
    );

    let definition = "---\nname: Poet\ndescription: Rhymes\n---\nRhyme.\n";
    site.write("work/.agents/agents/poet/agent.md", definition);
    let agents = site.get("/api/agents").await["agents"].take();
    let poet = agents.as_array().unwrap().iter().find(|it| it["id"] == "poet").unwrap();
    let route = format!("PUT /api/prompts/{}", poet["prompts"][0].as_str().unwrap());
    assert_eq!(site.call(&route, json!({ "text": "Do not.\n" })).await["text"], "Do not.\n");
    assert_eq!(site.read("work/.agents/agents/poet/agent.md"), definition);
}

#[cfg(unix)]
#[tokio::test]
async fn a_prompt_is_not_saved_through_a_link_to_another_kind_of_file() {
    let site = Site::new([]).await;
    site.write("home/profile", "Mine\n");
    site.write("work/.prompts/.keep", "");
    let link = site.path("work/.prompts/workspace-system.prompttemplate");
    std::os::unix::fs::symlink(site.path("home/profile"), link).unwrap();
    site.open(&format!("PUT {PROMPT}"), &json!({ "text": "Theirs" })).await;
    assert_eq!(site.read("home/profile"), "Mine\n");
}

#[tokio::test]
async fn a_choice_for_an_agent_is_saved_and_reaches_open_sessions() {
    let site = Site::new([Step::text("One"), Step::text("Two")]).await;
    site.write("home/config.toml", "# Mine\r\n[agents.terminal]\r\nenabled = true # why\r\n");
    let session = site.session(json!({ "approval": "auto" })).await;
    let mut events = site.events(&session, "").await;
    site.turn(&session, "Go").await;
    events.until("turn_finished").await;

    site.call("PATCH /api/agents/terminal", json!({ "enabled": false })).await;
    site.call(
        "PATCH /api/agents/workspace",
        json!({ "variant": "universal-system", "model": null }),
    )
    .await;
    assert_eq!(
        site.read("home/config.toml"),
        "# Mine\r\n[agents.terminal]\r\nenabled = false # why\r\n\r\n[agents.workspace]\r\nvariant = \"universal-system\"\r\n"
    );
    site.send(&session, "Again").await;
    assert_eq!(events.until("turn_started").await.pop().unwrap().1["approval"], "auto");
    let universal = site.get("/api/prompts/universal-system").await["text"].take();
    assert_eq!(site.model.request(1).await.system, universal.as_str().unwrap().trim());

    site.write("work/.oriel/config.toml", "agents.universal.enabled = false\n");
    for (agent, choice, why) in [
        ("universal", json!({ "enabled": true }), "config.toml:1 sets this"),
        ("workspace", json!({ "model": "nowhere" }), "no model or alias"),
        ("nobody", json!({ "enabled": true }), "no agent"),
    ] {
        let (status, message) = site.refusal(&format!("PATCH /api/agents/{agent}"), choice).await;
        assert_eq!(status, if agent == "nobody" { 404 } else { 400 });
        assert!(message.contains(why), "{message}");
    }
}

#[tokio::test]
async fn broken_settings_are_reported_and_the_host_lives_on() {
    let site = Site::new([]).await;
    site.write("home/config.toml", "[oops");
    assert!(
        site.get("/api/status").await["warnings"][0].as_str().unwrap().contains("config.toml:1")
    );
    site.write("home/config.toml", "");
    assert_eq!(site.get("/api/status").await["warnings"], json!([]));
}
