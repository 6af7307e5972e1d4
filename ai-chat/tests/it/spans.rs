//! Turns, requests and calls are tracing spans.

use std::io::{Read, Seek};
use std::sync::Arc;

use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::{call, done, rig};

#[tokio::test]
async fn spans_nest_have_the_genai_names_and_hold_no_text() {
    let file = Arc::new(tempfile::tempfile().unwrap());
    let subscriber =
        tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE).with_writer(file.clone());
    let _guard = tracing::subscriber::set_default(subscriber.finish());
    // With a single subscriber, a test on another thread that first reaches a span can switch it off for all.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let rig = rig([call("echo", "PRIVATE"), call("run", "PRIVATE"), done().and_usage(70, 3)]).await;
    rig.send("PRIVATE").await;
    tokio::task::yield_now().await;

    let mut log = String::new();
    (&*file).rewind().unwrap();
    (&*file).read_to_string(&mut log).unwrap();
    let lines: Vec<_> = log.lines().collect();
    let session = format!("gen_ai.conversation.id=\"{}\"", rig.session.id());
    assert!(
        lines.iter().all(|line| line.contains("invoke_agent{") && line.contains(&session)),
        "{log}"
    );
    for (count, wanted) in [
        (3, ":chat{"),
        (3, "gen_ai.request.model=\"scripted\""),
        (2, ":execute_tool{"),
        (1, "gen_ai.tool.name=\"echo\""),
        (1, "error.type=\"denied\""),
        (2, "gen_ai.usage.input_tokens=70"),
        (6, "gen_ai.agent.name=\"workspace\""),
        (0, "PRIVATE"),
        (0, "Done."),
    ] {
        assert_eq!(
            lines.iter().filter(|line| line.contains(wanted)).count(),
            count,
            "{wanted}: {log}"
        );
    }
}
