use std::sync::Arc;

use ai_chat::{ChatService, ResponsePart, Session};
use ai_core::{ModelInfo, ToolChoice};
use ai_testkit::{ScriptedModel, Step};
use serde_json::json;

use super::support::Project;

fn project() -> Project {
    Project::new(&[
        ("net.py", "def retry_request():\n    return 4\n"),
        ("ui.py", "class Codebase:\n    pass\n"),
    ])
}

async fn session(project: &Project, model: &Arc<ScriptedModel>) -> Session {
    let (_, cx) = project
        .open_with(|ai| ai_workspace_agent::register(ai_chat::register(ai)).model(model.clone()))
        .await;
    let chat =
        ChatService::builder(cx.ai().clone()).agent(Arc::new(ai_workspace_agent::agent(&[])));
    chat.build().new_session().await.unwrap()
}

/// The last message that the model is sent for `input`, and the notices that the user is shown.
async fn send(model: ModelInfo, input: &str) -> (String, Vec<String>, ToolChoice) {
    let (project, model) = (project(), ScriptedModel::with_info(model, [Step::text("Four.")]));
    let session = session(&project, &model).await;
    session.send(input).await.unwrap().finish().await;
    let transcript = session.transcript();
    let shown = transcript.turns()[0].parts().iter().filter_map(|part| match part {
        ResponsePart::Notice(text) => Some(text.clone()),
        ResponsePart::Attachment(attachment) => Some(attachment.name.clone()),
        _ => None,
    });
    let request = model.request(0).await;
    (request.messages.last().unwrap().text(), shown.collect(), request.tool_choice)
}

const ATTACHED: &str = "<attachment name=\"net.py:1-2\">\n1 | def retry_request():\n2 |     return 4\n</attachment>\n\n";

#[tokio::test]
async fn the_variables_attach_code_before_the_request_and_show_that_they_did() {
    for (input, read) in [
        ("#codebase How often do we retry?", "codebase How often do we retry?"),
        ("Explain #symbol:retry_request.", "Explain retry_request."),
    ] {
        let (sent, shown, _) = send(ModelInfo::new("test/large"), input).await;
        assert_eq!((sent, shown), (format!("{ATTACHED}{read}"), vec!["net.py:1-2".to_owned()]));
    }
    assert!(
        send(ModelInfo::new("test/large"), "See #outline:500")
            .await
            .0
            .contains("ui.py\n  1 | class Codebase:")
    );
    let (sent, shown, _) = send(ModelInfo::new("test/large"), "#symbol:retry_requests").await;
    assert!(
        sent == "retry_requests" && shown[0].ends_with("did you mean retry_request?"),
        "{shown:?}"
    );
}

#[tokio::test]
async fn a_small_model_is_given_what_fits_before_its_first_request() {
    let mut small = ModelInfo::new("test/small");
    small.small = true;
    let (sent, _, choice) = send(small.clone(), "How often do we retry?").await;
    assert_eq!((sent, choice), (format!("{ATTACHED}How often do we retry?"), ToolChoice::Auto));
    assert_eq!(send(small.clone(), "Anything on zebras?").await.2, ToolChoice::Required);
    assert_eq!(send(small, "What does net.py retry?").await.0, "What does net.py retry?");
}

#[tokio::test]
async fn a_turn_builds_the_index_only_if_it_searches() {
    let search = Step::call("search_code", json!({ "query": "retrying" }));
    let (project, model) =
        (project(), ScriptedModel::new([Step::text("Hi."), search, Step::text("Done.")]));
    let session = session(&project, &model).await;
    session.send("Hello").await.unwrap().finish().await;
    assert!(!project.options.cache.as_ref().unwrap().exists());

    session.send("Where do we retry?").await.unwrap().finish().await;
    let result = model.request(2).await.messages.last().unwrap().text();
    assert_eq!(result, "net.py:1-2 retry_request\n1 | def retry_request():\n2 |     return 4\n\n");
}

#[tokio::test]
async fn lines_from_the_middle_of_a_function_say_which() {
    let steps = "    step()\n".repeat(150);
    let code = format!("def tidy():\n{steps}    # Drops stale leases.\n    drop()\n");
    let others: Vec<_> = (0..4).map(|n| format!("other{n}.py")).collect();
    let others = others.iter().map(|name| (&**name, "# Leases.\n"));
    let project = Project::new(&others.chain([("pool.py", &*code)]).collect::<Vec<_>>());
    let mut small = ModelInfo::new("test/small");
    small.small = true;
    let model = ScriptedModel::with_info(small, [Step::text("Hi")]);
    session(&project, &model).await.send("What drops stale leases?").await.unwrap().finish().await;
    let sent = model.request(0).await.messages.last().unwrap().text();
    assert!(sent.contains("-153 in tidy\">") && !sent.contains("def tidy"), "{sent}");
}
