use std::fs;

use ai_testkit::Step;
use oriel::PromptScope;
use oriel::ai::ToolChoice;
use oriel::chat::Outcome;
use serde_json::json;

use crate::support::{Place, done, notices, read, say};

#[tokio::test]
async fn check_names_the_file_and_line_of_each_problem() {
    let place = Place::new(&[
        (
            ".prompts/a.prompttemplate",
            "---\nname: A\n---\nFine {{platform}}\n{{platfrom}} ~{grepp}\n~{runTask}\n{{prompt:b}}",
        ),
        (".prompts/b.prompttemplate", "\n{{prompt:a}} {{capability:nowhere}}"),
        (".prompts/blocks.prompttemplate", "Text\n{{#if platform}}\nNever closed"),
        (".prompts/front.prompttemplate", "---\nname: Fine\nisCommand: [\n---\nText"),
        (".prompts/workspace-sytem.prompttemplate", "Text"),
        (
            ".prompts/terminal-system-mine.prompttemplate",
            "{{shell}} {{userRequest}} ~{server__tool}",
        ),
        (".prompts/customAgents.yml", "# Mine\n- id: x\n  prompt: |\n    Fine\n    {{nothing}}"),
        (".prompts/skills/s/SKILL.md", "---\nname: other\n---\n"),
        ("../home/config.toml", "\nagents.workspace.variant = 'gone'"),
        (".prompts/review.prompttemplate", "---\nisCommand: true\n---\nReview."),
        (".prompts/notepad.prompttemplate.txt", ""),
    ]);
    let problems: Vec<_> =
        place.oriel().await.check_prompts().await.iter().map(ToString::to_string).collect();
    let expected = [
        "notepad.prompttemplate.txt:1: this is ignored",
        "SKILL.md:1: this skill is ignored",
        "a.prompttemplate:5: there is no tool `grepp`; did you mean `grep`?",
        "a.prompttemplate:5: there is no variable `platfrom`; did you mean `platform`?",
        "a.prompttemplate:6: Theia's tool `runTask` has no counterpart",
        "a.prompttemplate:7: the prompts include each other: a > b > a",
        "b.prompttemplate:2: the prompts include each other: b > a > b",
        "b.prompttemplate:2: there is no prompt `nowhere`",
        "blocks.prompttemplate:2: ",
        "front.prompttemplate:3: this YAML is ignored",
        "sytem.prompttemplate:1: this overrides nothing; did you mean to call it `workspace-system`?",
        "customAgents.yml:5: there is no variable `nothing`",
        "config.toml:2: there is no prompt `gone`",
        "review.prompttemplate:1: /review is a command of Oriel's own",
    ];
    assert!(
        problems.len() == expected.len()
            && problems.iter().zip(expected).all(|(it, wanted)| it.contains(wanted)),
        "{problems:#?}"
    );
}

#[tokio::test]
async fn a_copy_of_any_built_in_prompt_is_the_same_and_passes_the_check() {
    let place = Place::new(&[]);
    let oriel = place.oriel().await;
    for prompt in oriel.prompts().await {
        oriel.customize_prompt(&prompt.id, None).await.unwrap();
        assert_eq!(oriel.prompt_diff(&prompt.id).await.unwrap(), "");
    }
    assert_eq!(oriel.check_prompts().await, []);
}

#[tokio::test]
async fn an_edit_counts_from_the_next_turn_and_a_reset_loses_nothing() {
    let place = Place::new(&[]);
    let (oriel, session, model) = place.scripted([done(), done()]).await;
    for (scope, text) in [(PromptScope::User, "Mine"), (PromptScope::Workspace, "Ours")] {
        fs::write(oriel.customize_prompt("workspace-system", Some(scope)).await.unwrap(), text)
            .unwrap();
    }
    say(&session, "One").await;
    assert!(oriel.prompt_diff("workspace-system").await.unwrap().ends_with("\n+Ours\n"));
    let kept = oriel.reset_prompt("workspace-system").await.unwrap();
    assert_eq!(
        kept.iter().map(|file| fs::read_to_string(file).unwrap()).collect::<Vec<_>>(),
        ["Ours", "Mine"]
    );
    say(&session, "Two").await;
    assert!(
        model.requests()[0].system == "Ours"
            && model.requests()[1].system.starts_with("You are Oriel")
    );
    assert!(oriel.customize_prompt("../escape", None).await.is_err());
}

#[cfg(unix)]
#[tokio::test]
async fn a_prompt_cannot_be_a_link_to_a_key() {
    let place = Place::new(&[("../home/id_rsa", "SECRET"), (".prompts/.keep", "")]);
    std::os::unix::fs::symlink(
        "../../home/id_rsa",
        place.work.join(".prompts/workspace-system.prompttemplate"),
    )
    .unwrap();
    let (_, session, model) = place.scripted([done()]).await;
    say(&session, "Hi").await;
    assert!(
        notices(&session).contains("outside the workspace")
            && !model.requests()[0].system.contains("SECRET")
    );
}

#[tokio::test]
async fn one_switch_stops_every_agent_and_each_has_its_own() {
    let place = Place::new(&[(".oriel/config.toml", "enabled = false")]);
    let (oriel, session, model) = place.scripted([done()]).await;
    assert!(session.send("Hi").await.unwrap_err().to_string().contains("all AI is switched off"));
    assert!(
        oriel.ai().models().get("default").await.is_err()
            && oriel.agents().await.iter().all(|agent| !agent.enabled)
    );
    assert!(model.requests().is_empty());

    place.write(
        ".oriel/config.toml",
        "agents.universal.enabled = false\nagents.delegating.enabled = false",
    );
    place.write(".agents/agents/rev/agent.md", "description: Reviews\n---\nReview.");
    let (_, session, model) = place.scripted([done()]).await;
    assert!(
        session
            .send("@universal Hi")
            .await
            .unwrap_err()
            .to_string()
            .contains("agents.universal.enabled")
    );
    assert_eq!(
        (say(&session, "Hi").await, &*model.requests()[0].caller.agent),
        (Outcome::Done, "workspace")
    );

    place.write("../home/config.toml", "enabled = false");
    place.write(".oriel/config.toml", "enabled = true");
    assert!(place.oriel().await.ai().models().check_enabled("").is_err(), "that needs trust");
}

#[tokio::test]
async fn an_agent_keeps_to_its_limits_on_calls() {
    let place = Place::new(&[(
        "../home/config.toml",
        "[agents.workspace]\nmax_tool_calls = 2\nmax_calls.read_file = 1",
    )]);
    let list = || Step::call("list_files", json!({}));
    let (_, session, model) = place
        .scripted([read("a.txt"), read("a.txt"), list(), list(), done(), read("a.txt"), done()])
        .await;
    say(&session, "One").await;
    say(&session, "Two").await;
    let ran =
        |at: usize| !model.requests()[at].messages.last().unwrap().text().contains("no more calls");
    assert_eq!([1, 2, 3, 4, 6].map(ran), [true, false, true, false, true]);
    assert_eq!(
        [2, 3].map(|at| model.requests()[at].tool_choice),
        [ToolChoice::Auto, ToolChoice::None]
    );
    assert!(notices(&session).contains("limit on calls of read_file"));
}

#[tokio::test]
async fn an_earlier_session_is_attached_by_the_start_of_its_id() {
    let place = Place::new(&[]);
    let (oriel, first, model) = place.scripted([Step::text("It is 42."), done()]).await;
    say(&first, "What is it?").await;
    let (second, message) = (
        oriel.chat().new_session().await.unwrap(),
        format!("Go on from #session:{}", &first.id().as_str()[..6]),
    );
    let explained = second.explain(&message).await.unwrap().remove(0);
    say(&second, &message).await;
    assert!(
        model.requests()[1].messages[0].text().contains("What is it?\n\n[assistant]\nIt is 42.")
    );
    assert_eq!(explained.request, *model.requests()[1]);
}
