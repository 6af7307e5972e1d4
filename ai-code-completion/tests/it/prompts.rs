use std::path::Path;
use std::sync::Arc;

use ai_code_completion::{
    CompletionAgent, CompletionError, CompletionOptions, ContextSource, Document, Snippet,
};
use ai_core::{Ai, Context, Infill, async_trait};
use ai_testkit::{ScriptedModel, Step};

use crate::support::{at, builder, infilling, inline};

#[tokio::test(start_paused = true)]
async fn a_model_that_fills_in_the_middle_gets_both_sides_and_no_prompt() {
    let model = infilling([Step::text("b")]);
    inline(&builder(&model).build(), "\u{feff}x\r\n  a‸c\r\n").await;
    let request = model.request(0).await;
    assert_eq!((&request.infill, request.messages.len()), (&Some(Infill::new("x\n  a", "c\n")), 0));
    assert_eq!(request.caller.agent, "code-completion");
}

#[tokio::test(start_paused = true)]
async fn a_long_file_is_cut_at_lines_and_its_start_holds_while_typing() {
    let (model, lines) =
        (infilling([Step::text(""), Step::text("")]), "a line of code\n".repeat(9000));
    let agent = builder(&model).build();
    inline(&agent, &format!("{lines}x‸\n{lines}")).await;
    inline(&agent, &format!("{lines}xy‸\n{lines}")).await;
    let [first, second] = [0, 1].map(|at| model.requests()[at].infill.clone().unwrap());
    assert!(
        first.prefix.starts_with("a line")
            && first.suffix.ends_with("code\n")
            && first.prefix.len() < 6000
    );
    assert_eq!(first.prefix + "y", second.prefix);
}

#[tokio::test(start_paused = true)]
async fn a_language_can_have_a_template_of_its_own() {
    let model = ScriptedModel::new([Step::text(""), Step::text("")]);
    let template =
        "SQL in {{codeCompletionFile}}: {{codeCompletionPrefix}}|{{codeCompletionSuffix}}";
    let ai =
        ai_code_completion::register(Ai::builder()).prompt("code-completion-system-sql", template);
    let agent = CompletionAgent::builder(ai.model(model.clone()).build()).build();
    agent.inline(at("db/q.sql", "select {{x}} ‸;")).await.unwrap();
    agent.inline(at("a.rs", "let ‸;")).await.unwrap();
    assert_eq!(model.request(0).await.messages[0].text(), "SQL in q.sql: select {{x}} |;");
    assert!(model.request(1).await.messages[0].text().contains("a.rs, in rust"));
    assert!(matches!(
        agent.inline(at("/x/.env", "KEY=‸")).await,
        Err(CompletionError::Withheld(_))
    ));
}

struct Source(bool);

#[async_trait]
impl ContextSource for Source {
    async fn find(&self, names: &[&str], _: Option<&Path>, _: &Context) -> Vec<Snippet> {
        if self.0 {
            std::future::pending::<()>().await;
        }
        vec![
            Snippet::new("private/x.rs", "SECRET"),
            Snippet::new("lib.rs", format!("about {}", names[0])),
        ]
    }
}

#[tokio::test(start_paused = true)]
async fn related_code_is_sent_but_never_from_an_excluded_file() {
    let related = "// tax.rs\n// fn tax_rate() {}\n\nlet a = tax_rate";
    for (is_stuck, expected) in
        [(false, format!("// lib.rs\n// about tax_rate\n\n{related}")), (true, related.to_owned())]
    {
        let (model, mut request) = (infilling([Step::text("")]), at("a.rs", "let a = tax_rate‸"));
        let open = [
            (".env", "tax_rate=SECRET"),
            ("other.rs", "unrelated"),
            ("tax.rs", "fn tax_rate() {}\r\n"),
        ];
        request.open = open.map(|(name, text)| Document::file(name, text)).into();
        builder(&model)
            .context_source(Arc::new(Source(is_stuck)))
            .build()
            .inline(request)
            .await
            .unwrap();
        assert_eq!(model.request(0).await.infill.as_ref().unwrap().prefix, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_from_an_excluded_file_or_a_language_that_is_off() {
    let (model, mut options) = (infilling([Step::text("yes")]), CompletionOptions::default());
    (options.enabled, options.languages) =
        (false, [("sh".to_owned(), true), ("plaintext".to_owned(), true)].into());
    let agent = builder(&model).options(options).build();
    for file in [".env", "private/a.sh", "/elsewhere/a.sh"] {
        assert!(
            matches!(agent.inline(at(file, "a‸")).await, Err(CompletionError::Withheld(_))),
            "{file}"
        );
    }
    assert!(matches!(agent.inline(at("a.rs", "a‸")).await, Err(CompletionError::Off(_))));
    assert!(model.requests().is_empty());
    assert_eq!(agent.inline(at("a.bash", "a‸")).await.unwrap().unwrap(), "yes");
}
