use std::time::Duration;

use ai_code_completion::CompletionError;
use ai_core::ModelErrorKind;
use ai_testkit::Step;
use tokio::time::{Instant, sleep};

use crate::support::{at, builder, infilling, inline};

#[tokio::test(start_paused = true)]
async fn only_the_keystroke_before_a_pause_reaches_the_model() {
    let model = infilling([Step::text("t")]);
    let agent = builder(&model).build();
    let press = async |after: u64, text: &str| {
        sleep(Duration::from_millis(after)).await;
        agent.inline(at("a.rs", text)).await
    };
    let (first, second) = tokio::join!(press(0, "l‸"), press(150, "le‸"));
    assert!(matches!(first, Err(CompletionError::Superseded)));
    assert_eq!((second.unwrap().unwrap().as_str(), model.requests().len()), ("t", 1));
}

#[tokio::test(start_paused = true)]
async fn an_explicit_request_does_not_wait_and_supersedes_one_under_way() {
    let model = infilling([Step::text("never").then_hang(), Step::text("now")]);
    let agent = builder(&model).build();
    let explicit = async {
        model.request(0).await;
        let (mut request, start) = (at("a.rs", "b‸"), Instant::now());
        request.is_explicit = true;
        (agent.inline(request).await.unwrap().unwrap(), start.elapsed())
    };
    let (first, second) = tokio::join!(agent.inline(at("a.rs", "a‸")), explicit);
    assert!(matches!(first, Err(CompletionError::Superseded)));
    assert_eq!(second, ("now".to_owned(), Duration::ZERO));
}

#[tokio::test(start_paused = true)]
async fn a_menu_and_an_inline_request_for_one_place_share_an_answer() {
    let model = infilling([Step::text("t x")]);
    let agent = builder(&model).build();
    let (text, items) = tokio::join!(inline(&agent, "le‸"), agent.items(at("a.rs", "le‸")));
    assert_eq!((&*text, &*items.unwrap()[0].text, model.requests().len()), ("t x", "let x", 1));
}

#[tokio::test(start_paused = true)]
async fn typing_through_a_suggestion_needs_no_model() {
    let model =
        infilling([Step::text("add(len(a), b);"), Step::text("other"), Step::text("changed")]);
    let agent = builder(&model).build();
    for (text, expected) in [
        ("x = ‸\nend", "add(len(a), b);"),
        ("x = ad‸\nend", "d(len(a), b);"),
        ("x = a‸\nend", "dd(len(a), b);"),
        // The editor has closed the bracket.
        ("x = add(‸)\nend", "len(a), b"),
    ] {
        assert_eq!((&*inline(&agent, text).await, model.requests().len()), (expected, 1), "{text}");
    }
    assert_eq!(inline(&agent, "x = az‸\nend").await, "other");
    assert_eq!(inline(&agent, "y = ‸\nend").await, "changed");
}

#[tokio::test(start_paused = true)]
async fn no_suggestion_is_remembered_and_a_failure_is_not() {
    let model = infilling([Step::error(ModelErrorKind::Server), Step::text("")]);
    let agent = builder(&model).build();
    assert!(matches!(agent.inline(at("a.rs", "a‸")).await, Err(CompletionError::Model(_))));
    assert_eq!(model.requests().len(), 1, "a completion is not retried");
    for _ in 0..2 {
        assert_eq!((&*inline(&agent, "a‸").await, model.requests().len()), ("", 2));
    }
}
