use ai_core::Ai;
use ai_terminal::{SuggestRequest, TerminalAgent};
use ai_testkit::{ScriptedModel, Step};

#[tokio::test]
async fn commands_come_back_ranked_and_a_bad_reply_is_an_error() {
    let replies = [
        "Sure:\n```json\n{\"commands\": [\"du -sh .\", \" \", \"du -sh . \", \"ncdu\"]}\n```",
        "{\"commands\": []}",
        "No.",
    ];
    let model = ScriptedModel::new(replies.map(Step::text));
    let agent =
        TerminalAgent::new(ai_terminal::register(Ai::builder()).model(model.clone()).build());
    let mut request = SuggestRequest::new("how big is {{cwd}}", "zsh", "/src");
    request.recent_output = (1..=80).map(|n| format!("\x1b[1mline {n}\x1b[0m\n")).collect();

    assert_eq!(agent.suggest(&request, |_| {}).await.unwrap(), ["du -sh .", "ncdu"]);
    let (sent, text) = (&model.requests()[0], model.requests()[0].messages[0].text());
    assert!(
        ["zsh", "/src", "line 31\n", "line 80", "how big is {{cwd}}"]
            .iter()
            .all(|it| text.contains(it)),
        "{text}"
    );
    assert!(!text.contains("line 30") && sent.tools.is_empty());
    assert_eq!(sent.output_schema.as_ref().unwrap()["properties"]["commands"]["type"], "array");
    for _ in 0..2 {
        assert!(agent.suggest(&request, |_| {}).await.is_err());
    }
}
