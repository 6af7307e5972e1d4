use ai_core::{FinishReason, ModelInfo};
use ai_testkit::{ScriptedModel, Step};

use crate::support::{at, builder, infilling, inline};

/// Whichever kind of model says `reply`, `expected` is inserted.
async fn check(text: &str, reply: &str, expected: &str) {
    assert_eq!(
        inline(&builder(&infilling([Step::text(reply)])).build(), text).await,
        expected,
        "{reply:?}"
    );
    check_chat(text, reply, expected).await;
}

async fn check_chat(text: &str, reply: &str, expected: &str) {
    assert_eq!(
        inline(&builder(&ScriptedModel::new([Step::text(reply)])).build(), text).await,
        expected,
        "{reply:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn fences_and_echoes_of_a_chat_model_are_removed() {
    let text = "fn f() {\n    let sum = ‸\n}\n";
    for reply in [
        "```rust\na + b;\n```",
        "Sure:\n```\na + b;\n```\nThis adds them.",
        "```rust\na + b;",
        "a + b;\n```",
        "`a + b;`",
        " a + b;",
        "let sum = a + b;",
        "    let sum = <CURSOR>a + b;\n}",
        "```rust\nfn f() {\n    let sum = a + b;\n}\n```",
    ] {
        check_chat(text, reply, "a + b;").await;
    }
    check_chat("x.cou‸", "count()", "nt()").await;
    check_chat("{\n    ‸\n}", "    go();\n    stop();", "go();\n    stop();").await;
    check_chat("{\n  {\n  }\n‸", "}\n", "}").await;
}

#[tokio::test(start_paused = true)]
async fn text_that_repeats_the_suffix_is_removed() {
    check("add(‸);", "a, b);", "a, b").await;
    check("add(‸)", "a, b);", "a, b").await;
    check("f(‸ name)", "full_name", "full_name").await;
    check("f(‸name)", "full_name", "full_").await;
    check("say(\"‸\")", "hello\")", "hello").await;
    check("if ‸ {\n}", "done {", "done").await;
    check("{\n    ‸\n    next();\n}\n", "first();\n    next();\n}\n", "first();").await;
    check("{\n    ‸\n    next();\n}\n", "next();\n}", "").await;
}

#[tokio::test(start_paused = true)]
async fn brackets_that_the_suggestion_opened_are_still_closed() {
    check("add(‸)", "len(a)", "len(a)").await;
    check("add(‸)", "len(a))", "len(a)").await;
    check("say(‸)", "\"hi\"", "\"hi\"").await;
    check("fn f() {}\n‸\n}\n", "fn g() {\n    h();\n}\n}", "fn g() {\n    h();\n}").await;
    check("let a = ‸e;", "some_valu", "some_valu").await;
}

#[tokio::test(start_paused = true)]
async fn a_suggestion_ends_where_its_use_does() {
    check("let a = ‸ + 1;", "b\nlet c = 2;", "b").await;
    check("def f():\n    ‸", "return 1\n\ndef g():\n    pass", "return 1").await;
    check("‸", &"a();\n".repeat(50), "a();\n".repeat(12).trim_end()).await;
    check("a‸", "b\x1b[2J", "b[2J").await;
    check("a = ‸", " \n", "").await;
    let cut = infilling([Step::text("one();\ntw").then_finish(FinishReason::Length)]);
    assert_eq!(inline(&builder(&cut).build(), "‸").await, "one();");
}

#[tokio::test(start_paused = true)]
async fn line_endings_are_the_documents_own() {
    check("{\r\n‸\r\n}\r\n", "a();\nb();\n}", "a();\r\nb();").await;
    check("{\n‸\n", "a();\r\nb();", "a();\nb();").await;
}

#[tokio::test(start_paused = true)]
async fn in_markdown_a_fence_can_be_the_suggestion() {
    let agent = builder(&ScriptedModel::new([Step::text("```sh\nls\n```")])).build();
    assert_eq!(agent.inline(at("a.md", "Run:\n‸")).await.unwrap().unwrap(), "```sh\nls\n```");
}

#[tokio::test(start_paused = true)]
async fn menu_items_take_in_the_word_at_the_cursor() {
    let agent = builder(&infilling([Step::text("nt();\ndone();")])).build();
    let items = agent.items(at("a.rs", "é.cou‸")).await.unwrap();
    let shown: Vec<_> =
        items.iter().map(|item| (&*item.label, &*item.text, item.replaces.clone())).collect();
    assert_eq!(shown, [("count(); …", "count();\ndone();", 3..6), ("count();", "count();", 3..6)]);
}

#[tokio::test(start_paused = true)]
async fn no_text_cursor_or_reply_upsets_it() {
    let pieces = [
        "é", "🦀", "\n", "\r\n", "\r", "```", "`", "(", ")", "}", "\"", " ", "    ", "word",
        "<CURSOR>", ";", "{{x}}",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..600 {
        let mut some = |most| {
            (0..random.usize(0..most)).map(|_| random.choice(pieces).unwrap()).collect::<String>()
        };
        let (text, other, reply) =
            (some(if round % 9 == 0 { 3000 } else { 20 }), some(400), Step::text(some(20)));
        let mut info = ModelInfo::new("test/any");
        info.small = round % 3 == 1;
        let model = if round % 3 == 0 {
            infilling([reply])
        } else {
            ScriptedModel::with_info(info, [reply])
        };
        let mut request = at("a.rs", &format!("‸{text}"));
        request.offset = random.usize(0..text.len() + 3);
        request.open.push(ai_code_completion::Document::file("b.rs", other));
        for item in builder(&model).build().items(request).await.unwrap() {
            assert!(
                text.get(item.replaces).is_some_and(|word| item.text.starts_with(word)),
                "{text:?}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_remark_is_no_code_but_can_be_a_comment() {
    let remark = "I would need more context to complete this line.";
    check_chat("let sum = ‸\n", remark, "").await;
    check_chat("// ‸\n", remark, remark).await;
    check_chat("let all = ‸\n", "Vec::from_iter(a as b).", "Vec::from_iter(a as b).").await;
}
