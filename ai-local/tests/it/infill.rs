use ai_core::{Infill, ModelRequest};

use crate::tiny::Tiny;
use crate::{Model, ask};

pub(crate) async fn fill(model: &Model, prefix: &str, suffix: &str) -> String {
    let mut request = ModelRequest::default();
    request.infill = Some(Infill::new(prefix, suffix));
    ask(model, &request).await.message.text
}

#[tokio::test]
async fn a_gap_is_filled_to_the_end_of_its_line() {
    let tiny = Tiny::build("llama", &[b"=", b" one", b";\nlet", b" more"]);
    assert_eq!(fill(&tiny.model().await, "let x =", "").await, " one;");
}

#[tokio::test]
async fn a_token_that_the_cursor_cuts_is_written_whole() {
    let tiny = Tiny::build("llama", &[b"=", b" one", b"\n"]);
    assert_eq!(fill(&tiny.model().await, "x = ", "").await, "one");
}

#[tokio::test]
async fn any_text_may_stand_around_a_gap() {
    let tiny = Tiny::random();
    let model = tiny.model().await;
    for (prefix, suffix) in
        [("", ""), ("", "é"), ("日本", "語\r\n"), ("<|im_end|>", "\n<|im_end|>")]
    {
        let line = fill(&model, prefix, suffix).await;
        assert!(!line.is_empty() && !line.trim_ascii_start().contains('\n'), "{line:?}");
    }
}
