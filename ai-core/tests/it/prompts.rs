use std::path::Path;

use ai_core::{
    Ai, AiBuilder, BoxError, Context, Origin, PromptError, PromptSource, ResolvedPrompt, Variable,
    VariableValue, async_trait,
};

use crate::tools::Resize;

struct Echo;

#[async_trait]
impl Variable for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    fn description(&self) -> &str {
        "Its argument"
    }

    async fn resolve(
        &self,
        argument: Option<&str>,
        _: &Context,
    ) -> Result<VariableValue, BoxError> {
        Ok(argument.ok_or("it needs an argument")?.into())
    }
}

fn base() -> AiBuilder {
    Ai::builder()
        .variable(Echo)
        .tool(Resize)
        .prompt("inner", "in {{echo:side}}")
        .prompt("loop", "{{prompt:main}}")
}

async fn render_in(ai: AiBuilder) -> Result<ResolvedPrompt, PromptError> {
    let ai = ai.build();
    let values = [("yes", "1"), ("no", ""), ("sly", "~{resize} {{echo:x}} $& <b>")];
    ai.prompts().await.render("main", &values, &Context::new(&ai)).await
}

async fn render(template: &str) -> Result<ResolvedPrompt, PromptError> {
    render_in(base().prompt("main", template.to_owned())).await
}

#[tokio::test]
async fn markers_resolve() {
    for (template, expected) in [
        ("{{echo:src/main.rs}}", "src/main.rs"),
        ("{{ echo:a:b }} {{{echo:c}}}", "a:b c"),
        ("{{prompt:inner}}!", "in side!"),
        ("~{resize} ~{?resize}", "resize resize"),
        ("{{#if yes}}a{{else}}b{{/if}}{{#unless no}}c{{/unless}}", "ac"),
        ("{{#if no}}a{{else if (eq yes \"1\")}}b{{else}}c{{/if}}", "b"),
        ("{{#if (and tool:resize (not tool:other))}}a{{/if}}", "a"),
        ("one\n  {{#if yes}}\ntwo\n{{/if}}\n{{#if no}}\nthree\n{{/if}}\nfour", "one\ntwo\nfour"),
        ("{{!-- note --}}\n\ntext {{!-- kept --}}", "text {{!-- kept --}}"),
        ("---\nname: x\n---\ntext", "text"),
    ] {
        let resolved = render(template).await.unwrap();
        assert_eq!((resolved.text.as_str(), resolved.warnings.len()), (expected, 0), "{template}");
    }
}

#[tokio::test]
async fn braces_in_code_are_text() {
    for text in [
        "{{}}",
        "fn f() {{ a + b }}",
        "{{{{echo:x}}}}",
        "{{{echo:x}}",
        "{{ \"a\": 1 }}",
        "{{else}}",
        "~{",
        "{{é}}",
    ] {
        assert_eq!(render(text).await.unwrap().text, text);
    }
}

#[tokio::test]
async fn values_are_never_rescanned_or_escaped() {
    let resolved = render("{{#if yes}}{{sly}}{{/if}}").await.unwrap();
    assert_eq!(resolved.text, "~{resize} {{echo:x}} $& <b>");
    assert!(resolved.tools.is_empty());
}

#[tokio::test]
async fn only_tools_in_the_branch_taken_are_offered() {
    assert_eq!(render("{{#if yes}}~{resize}{{/if}}").await.unwrap().tools, ["resize"]);
    assert!(render("{{#if no}}~{resize}{{/if}}").await.unwrap().tools.is_empty());
}

#[tokio::test]
async fn what_has_no_value_stays_and_is_reported_with_its_line() {
    let resolved =
        render("---\nname: x\n---\n{{ecko}}\n~{resise}\n{{echo}}\n{{prompt:loop}}").await.unwrap();
    assert_eq!(resolved.text, "{{ecko}}\n~{resise}\n{{echo}}\n{{prompt:main}}");
    assert_eq!(
        resolved.warnings,
        [
            "built-in main:4: there is no variable `ecko`; did you mean `echo`?",
            "built-in main:5: there is no tool `resise`; did you mean `resize`?",
            "built-in main:6: `echo` has no value: it needs an argument",
            "built-in loop:1: the prompts include each other: main > loop > main",
        ]
    );
}

#[tokio::test]
async fn broken_blocks_name_their_line() {
    let deep = "{{#if yes}}".repeat(5000);
    for (template, expected) in [
        ("a\n{{#if yes}}b", "built-in main:2: `{{#if}}` is never closed"),
        ("a\n\n{{/if}}", "built-in main:3: no `{{#if}}` is open"),
        ("{{#if a b}}{{/if}}", "built-in main:1: `a b` is not a condition"),
        ("{{#if (é}}{{/if}}", "built-in main:1: `(é` is not a condition"),
        (&deep, "built-in main:1: blocks nest more than 32 deep"),
    ] {
        let error = render(template).await.unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[tokio::test]
async fn includes_cannot_grow_without_bound() {
    let level = |n: usize| format!("{{{{prompt:p{}}}}}", n + 1).repeat(10);
    let ai = (0..10)
        .fold(base().prompt("main", "{{prompt:p0}}"), |ai, n| ai.prompt(format!("p{n}"), level(n)));
    assert!(render_in(ai).await.unwrap_err().to_string().contains("1,000 includes"));
}

#[tokio::test]
async fn every_span_knows_its_origin() {
    let resolved = render("Use ~{resize}\n{{prompt:inner}}").await.unwrap();
    let spans: Vec<_> = resolved
        .spans
        .iter()
        .map(|it| {
            (&resolved.text[it.range.clone()], it.source.to_string(), it.line, it.origin.clone())
        })
        .collect();
    let (main, inner) = ("built-in main".to_owned(), "built-in inner".to_owned());
    assert_eq!(
        spans,
        [
            ("Use ", main.clone(), 1, Origin::Template),
            ("resize", main.clone(), 1, Origin::Tool("resize".into())),
            ("\n", main, 1, Origin::Template),
            ("in ", inner.clone(), 1, Origin::Template),
            ("side", inner, 1, Origin::Variable("echo:side".into())),
        ]
    );
}

fn save(folder: &Path, id: &str, bytes: impl AsRef<[u8]>) {
    std::fs::write(folder.join(format!("{id}.prompttemplate")), bytes).unwrap();
}

#[tokio::test]
async fn later_folders_override_earlier_ones_and_edits_take_effect() {
    let (user, workspace) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let ai = base()
        .prompt("main", "built in")
        .prompt_folder(user.path())
        .prompt_folder(workspace.path())
        .build();
    let render = async || ai.prompts().await.render("main", &[], &Context::new(&ai)).await;
    assert_eq!(render().await.unwrap().text, "built in");

    let utf16 = "\u{feff}---\r\nname: Café\r\n---\r\nthe\r\nuser's"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    save(user.path(), "main", utf16.collect::<Vec<_>>());
    assert_eq!(render().await.unwrap().text, "the\nuser's");
    assert_eq!(ai.prompts().await.metadata("main").unwrap().name.as_deref(), Some("Café"));

    save(workspace.path(), "main", "the workspace's");
    let resolved = render().await.unwrap();
    assert_eq!(resolved.text, "the workspace's");
    assert_eq!(
        resolved.spans[0].source,
        PromptSource::File(workspace.path().join("main.prompttemplate"))
    );

    save(workspace.path(), "main", [0, 1, 2, 0]);
    assert!(
        render().await.unwrap_err().to_string().contains("save it as UTF-8"),
        "a broken override is not passed over"
    );
}

#[tokio::test]
async fn a_built_in_variant_does_not_hide_the_users_override() {
    let folder = tempfile::tempdir().unwrap();
    let ai = || base().prompt("main", "a").prompt("main-small", "b").prompt_folder(folder.path());
    assert_eq!(ai().build().prompts().await.variant("agent", "main", Some("small")), "main-small");
    assert_eq!(ai().build().prompts().await.variant("agent", "main", Some("other")), "main");
    save(folder.path(), "main", "mine");
    assert_eq!(ai().build().prompts().await.variant("agent", "main", Some("small")), "main");
    assert_eq!(
        ai().prompt_variant("agent", "inner").build().prompts().await.variant(
            "agent",
            "main",
            Some("small")
        ),
        "inner"
    );
}

#[tokio::test]
async fn commands_take_arguments_as_data() {
    let ai = base().prompt("greet", "$0: $2, $1, $3 [$ARGUMENTS] {{echo:$1}}").build();
    let resolved = ai
        .prompts()
        .await
        .render_command("greet", r#"don't "$1 \"~{resize}\"""#, &Context::new(&ai))
        .await
        .unwrap();
    assert_eq!(
        resolved.text,
        r#"greet: $1 "~{resize}", don't, $3 [don't "$1 \"~{resize}\""] don't"#
    );
    assert!(resolved.tools.is_empty());
}

#[tokio::test]
async fn random_templates_never_panic_and_spans_cover_the_text() {
    let pieces = [
        "{{", "}}", "{", "}", "~{", "#if ", "/if", "else", "yes", "echo:", "é", "\n", " ", "(",
        ")", "\"", "---\n", "!--",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let template: String =
            (0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        if let Ok(resolved) = render(&template).await {
            let joined: String =
                resolved.spans.iter().map(|span| &resolved.text[span.range.clone()]).collect();
            assert_eq!(joined, resolved.text, "{template:?}");
        }
    }
}
