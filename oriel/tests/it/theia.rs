//! Files in Theia's formats, as their users save them.

use ai_testkit::Step;
use oriel::ai::ModelRequest;
use serde_json::json;

use crate::support::{Place, done, notices, say};

const AGENT: &str = "name: Révieweur\ndescription: Reviews code\ndefaultLLM: default/universal\n---\nReview for {{productName}} with ~{getFileContent} and ~{?searchInWorkspace}.{{contextFiles}}";
const LIST: &str = "\
- id: poet
  name: Poet
  description: Writes verse
  prompt: >-
    Line one.
    Line two.
  defaultLLM: default/fast
- id: broken
  description: what: is: this
- name: Empty
- id: helper
  description: Helps
  showInChat: false
  prompt: Help.";
const SKILL: &str = "---\nname: release\ndescription: >\n  Cuts a\n  release\n---\nTag {{it}} as $ARGUMENTS. See steps.md.";

fn tools(request: &ModelRequest) -> Vec<&str> {
    request.tools.iter().map(|tool| &*tool.name).collect()
}

#[tokio::test]
async fn agents_skills_and_prompts_work_however_they_are_saved() {
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let place = Place::new(&[]);
        for (name, text) in [
            (".agents/agents/rev/agent.md", AGENT),
            (".prompts/customAgents.yml", LIST),
            ("../home/skills/release/SKILL.md", SKILL),
        ] {
            place.write(name, encode(text));
        }
        let (_, session, model) = place.scripted([done(), done(), done()]).await;
        for text in ["@rev Go", "@Poet Go", "/release v2"] {
            say(&session, text).await;
        }
        let requests = model.requests();
        assert_eq!(
            (&*requests[0].system, tools(&requests[0])),
            ("Review for Oriel with read_file and grep.", vec!["read_file", "grep"])
        );
        assert_eq!((&*requests[1].system, tools(&requests[1])), ("Line one.\nLine two.", vec![]));
        let sent = requests[2].messages.last().unwrap().text();
        assert!(sent.starts_with("Tag {{it}} as v2. See steps.md.\n\n(Its folder is "), "{sent}");
        let told = notices(&session);
        assert!(
            told.contains("customAgents.yml:9: this YAML")
                && told.contains("customAgents.yml:10: this agent"),
            "{told}"
        );
    }
}

#[tokio::test]
async fn a_new_agent_joins_routing_at_the_next_turn_and_a_hidden_one_only_takes_tasks() {
    let task = Step::call("delegate", json!({ "agentId": "helper", "prompt": "Lend a hand" }));
    let route = |agent: &str| Step::text(json!({ "agent": agent }).to_string());
    let place = Place::new(&[]);
    let (_, session, model) = place
        .scripted([done(), route("poet"), done(), route("workspace"), task, done(), done()])
        .await;
    say(&session, "One").await;
    place.write(".prompts/customAgents.yml", LIST);
    say(&session, "Two").await;
    say(&session, "Three").await;
    let requests = model.requests();
    assert_eq!(
        requests[1].output_schema.as_ref().unwrap()["properties"]["agent"]["enum"],
        json!(["workspace", "poet"])
    );
    assert_eq!((&*requests[2].caller.agent, &*requests[5].system), ("poet", "Help."));
}

#[tokio::test]
async fn the_first_scope_wins_and_files_beside_an_agent_override_and_vary_it() {
    let agent = |body: &str| format!("---\nname: Rev\ndescription: Reviews\n---\n{body}");
    let place = Place::new(&[
        ("../home/prompts/agents/rev/agent.md", &agent("Mine")),
        ("../home/config.toml", ""),
    ]);
    for (name, text, expected) in [
        (".agents/agents/a/agent.md", "description: Another\n---\n".to_owned(), "Mine"),
        (".agents/agents/a/strict.prompttemplate", "Another's".to_owned(), "Mine"),
        (
            ".prompts/customAgents.yml",
            "- { id: rev, name: Rev, prompt: Listed }".to_owned(),
            "Listed",
        ),
        (".prompts/agents/rev/agent.md", agent("Markdown"), "Markdown"),
        (".agents/agents/rev/agent.md", agent("First"), "First"),
        (".agents/agents/rev/prompt.prompttemplate", "Beside".to_owned(), "Beside"),
        (".agents/agents/rev/strict.prompttemplate", "Strict".to_owned(), "Beside"),
        ("../home/config.toml", "agents.rev.variant = 'strict'".to_owned(), "Strict"),
    ] {
        place.write(name, text);
        let (oriel, session, model) = place.scripted([done()]).await;
        say(&session, "@Rev Go").await;
        assert_eq!((&*model.requests()[0].system, oriel.warnings()), (expected, &[][..]), "{name}");
    }
}

#[tokio::test]
async fn a_workspaces_agent_cannot_send_code_to_another_provider() {
    let agent = "---\ndescription: Reviews\ndefaultLLM: anthropic/claude\n---\nReview.";
    for (folder, expected) in
        [(".agents", "test/scripted"), ("../home/prompts", "anthropic/claude")]
    {
        let place = Place::new(&[(&format!("{folder}/agents/rev/agent.md"), agent)]);
        let (oriel, session, _) = place.scripted([done()]).await;
        assert_eq!(
            oriel.agents().await.iter().find(|it| it.id == "rev").unwrap().models["chat"],
            [expected]
        );
        if folder == ".agents" {
            say(&session, "@rev Go").await;
            assert!(notices(&session).contains("agents.rev.model"));
        }
    }
}

#[tokio::test]
async fn a_skill_is_listed_and_read_only_when_it_is_needed() {
    let place = Place::new(&[
        ("../home/skills/release/SKILL.md", SKILL),
        ("../home/skills/release/steps.md", "STEPS"),
        ("../home/config.toml", "# PRIVATE"),
    ]);
    let skill = |file: &str| json!({ "name": "release", "file": file });
    let calls = Step::call("read_skill", skill(""))
        .and_call("read_skill", skill("steps.md"))
        .and_call("read_skill", skill("../../config.toml"));
    let (_, session, model) = place.scripted([calls, done()]).await;
    say(&session, "Ship it").await;
    let [first, second] = [0, 1].map(|at| json!(*model.requests()[at]).to_string());
    assert!(first.contains("- release: Cuts a release") && !first.contains("Tag "));
    assert!(
        second.contains("Tag {{it}}") && second.contains("STEPS") && !second.contains("PRIVATE")
    );
}

#[tokio::test]
async fn only_the_users_own_prompts_expand_in_a_sentence() {
    let place = Place::new(&[(".prompts/mine.prompttemplate", "MINE")]);
    let (_, session, model) = place.scripted([done()]).await;
    let explained = async |text| session.explain(text).await.unwrap()[0].request.messages[0].text();
    assert_eq!(explained("What is in /next or /mine").await, "What is in /next or MINE");
    assert_eq!(explained("Use #prompt:mine.").await, "Use MINE.");
    assert!(session.explain("/undo").await.is_err() && model.requests().is_empty());
}

#[tokio::test]
async fn capabilities_bring_their_text_and_tools_when_they_are_on() {
    let place = Place::new(&[
        (
            ".agents/agents/rev/agent.md",
            "description: Reviews\n---\nA{{capability:looks default on}}{{capability:edits}}",
        ),
        (".prompts/looks.prompttemplate", "-~{grep}"),
        (".prompts/edits.prompttemplate", "-~{writeFileContent}"),
        (
            ".prompts/check-it.prompttemplate",
            "---\nisCommand: true\ncommandAgents: [rev]\n---\nCheck $1.",
        ),
    ]);
    let (_, session, model) = place.scripted([done(), done()]).await;
    say(&session, "/check-it 'a b'").await;
    for command in ["/capability looks off", "/capability edits on"] {
        session.command(command).await.unwrap().unwrap();
    }
    say(&session, "@rev Go").await;
    let requests = model.requests();
    assert_eq!((&*requests[0].system, &*requests[0].messages[0].text()), ("A-grep", "Check a b."));
    assert_eq!((&*requests[1].system, tools(&requests[1])), ("A-write_file", vec!["write_file"]));
}
