//! Fuzzes the parser that `PARSER` names. See docs/contributing.md.
#![no_main]

mod commands;
mod files;
mod requests;

use std::sync::{Arc, LazyLock};

use ai_chat::{ChatService, SessionEvent};
use ai_core::{
    Ai, AiBuilder, Context, FinishReason, ModelEvent, ModelRequest, Permit, Preview, Provider,
    Reply, ReplyAssembler, ToolSpec,
};
use ai_history::JournalStore;
use ai_markdown::Markdown;
use ai_openai::{OpenAiProvider, ServerOptions};
use ai_testkit::{HttpReply, MemoryWorkspace, MockServer, ScriptedModel, Step};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").unwrap());
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
const FILES: [(&str, &str); 2] =
    [("a.txt", "one\n\ttwo\nthree é\n"), ("b/c.rs", "fn a() {\r\n    b\r\n}")];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    RUNTIME.block_on(async {
        match PARSER.as_str() {
            "template" => template(&text).await,
            "request" => request(&text).await,
            "patch" => patch(&text).await,
            "markup" => markup(&text),
            "stream" => stream(bytes).await,
            "journal" => journal(bytes).await,
            "markdown" => markdown(&text),
            "shell" => commands::shell(&text).await,
            "check" => commands::check(&text).await,
            "settings" => files::settings(bytes).await,
            "instructions" => files::instructions(bytes).await,
            "hook" => files::hook(bytes).await,
            "arguments" => requests::arguments(&text).await,
            "report" => requests::report(&text).await,
            "failure" => requests::failure(bytes).await,
            "gateway" => requests::gateway(bytes).await,
            other => panic!("there is no parser {other}"),
        }
    })
});

fn ai(workspace: Arc<MemoryWorkspace>) -> AiBuilder {
    ai_chat::register(ai_workspace_agent::register(Ai::builder())).workspace(workspace)
}

fn characters(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(|_| true)
}

/// The spans cover the text, without gaps.
async fn template(text: &str) {
    let ai = Ai::builder().prompt("p", text.to_owned()).prompt("q", "{{prompt:p}} {{a}}").build();
    let (prompts, cx) = (ai.prompts().await, Context::new(&ai));
    _ = prompts.metadata("p");
    _ = prompts.render_command("p", "x \"y z\"", &cx).await;
    if let Ok(resolved) = prompts.render("p", &[("a", "é{{a}}"), ("b", "")], &cx).await {
        let spans = resolved.spans.iter().map(|span| &resolved.text[span.range.clone()]);
        assert_eq!(spans.collect::<String>(), resolved.text);
    }
}

/// Markers and completions lie within the text, in order.
async fn request(text: &str) {
    static CHAT: LazyLock<ChatService> =
        LazyLock::new(|| ChatService::builder(ai(MemoryWorkspace::new(FILES)).build()).build());
    let markers = CHAT.parse(text).await;
    assert!(markers.iter().all(|it| text[it.span.clone()].starts_with(['@', '#', '~', '/'])));
    assert!(markers.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));
    let completions = CHAT.complete(text, text.len() * 2 / 3).await;
    assert!(completions.iter().all(|it| text.get(it.span.clone()).is_some()));
}

/// What a patch or an edit has changed is restored by its inverse.
async fn patch(text: &str) {
    let workspace = MemoryWorkspace::new(FILES);
    let (ai, original) = (ai(workspace.clone()).build(), workspace.files());
    let (tool, arguments) = match text.splitn(3, '\0').collect::<Vec<_>>()[..] {
        [path, old, new] => {
            ("edit_file", json!({ "path": path, "old_text": old, "new_text": new }))
        }
        _ => ("apply_patch", json!({ "patch": text })),
    };
    let arguments = arguments.as_object().unwrap().clone();
    let Ok(action) = ai.tool(tool).unwrap().prepare(arguments, &Context::new(&ai)).await else {
        return;
    };
    let (Preview::Changes(changes), files) = (action.preview().clone(), ai.files().unwrap()) else {
        return;
    };
    if action.run(Some(files), Permit::default()).await.is_ok() {
        changes.invert().apply(files).await.unwrap();
    }
    assert_eq!(workspace.files(), original);
}

fn with_tool() -> ModelRequest {
    let mut request = ModelRequest::new("", "go");
    request.tools.push(ToolSpec::new("read_file", "Reads", json!({ "type": "object" })));
    request
}

/// Without the ids, which may be random.
fn gist(reply: &Reply) -> String {
    let calls = reply.message.tool_calls.iter().map(|it| (&it.name, &it.arguments, &it.malformed));
    format!("{:?}", (&reply.message.text, &reply.message.reasoning, Vec::from_iter(calls)))
}

/// Think tags and calls in a reply's text come out the same however that is cut.
fn markup(text: &str) {
    let assemble = |pieces: Vec<&str>| {
        let (mut assembler, mut reply) = (ReplyAssembler::new(&with_tool()), Reply::default());
        let mut events = Vec::<ModelEvent>::new();
        pieces.into_iter().for_each(|piece| assembler.text(piece, &mut events));
        assembler.finish(FinishReason::Stop, &mut events).ok()?;
        events.iter().for_each(|event| _ = reply.add(event));
        Some(gist(&reply))
    };
    assert_eq!(assemble(vec![text]), assemble(characters(text).collect()));
}

/// So does a server's response, in either of OpenAI's APIs.
async fn stream(bytes: &[u8]) {
    static NEXT: std::sync::Mutex<Option<HttpReply>> = std::sync::Mutex::new(None);
    static SERVER: LazyLock<MockServer> =
        LazyLock::new(|| MockServer::from_fn(|_| NEXT.lock().unwrap().take().unwrap()));
    let options = ServerOptions::new("test", SERVER.url());
    let is_responses = bytes.windows(9).any(|it| it == b"response.");
    let provider = if is_responses {
        OpenAiProvider::responses(options)
    } else {
        OpenAiProvider::new(options)
    };
    let (model, mut results) = (provider.model("m").await.unwrap(), Vec::new());
    for size in [usize::MAX >> 1, 1 + bytes.len() / 5] {
        *NEXT.lock().unwrap() = Some(HttpReply::sse(bytes).split(|| size));
        let reply = Reply::collect(model.stream(with_tool().into())).await;
        results.push(reply.map(|reply| gist(&reply)).map_err(|error| error.kind()));
    }
    assert_eq!(results[0], results[1]);
}

/// Any journal that opens can be drawn and can go on.
async fn journal(bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let header = b"{\"format\":\"oriel-session\",\"version\":1,\"id\":\"s\",\"created\":1}\n";
    std::fs::create_dir(folder.path().join("s")).unwrap();
    std::fs::write(folder.path().join("s/journal.jsonl"), [header, bytes].concat()).unwrap();
    let ai =
        ai(MemoryWorkspace::new(FILES)).model(ScriptedModel::new([Step::text("Done")])).build();
    let chat = ChatService::builder(ai).store(Arc::new(JournalStore::new(folder.path()))).build();
    let session = chat.open_session(&"s".parse().unwrap()).await.unwrap();
    _ = (session.transcript(), session.status(), session.reviews().await);
    if let Ok(mut turn) = session.send("@universal Go on").await {
        while let Some(event) = turn.next().await {
            if let SessionEvent::TurnFinished { outcome, .. } = event {
                assert!(!outcome.to_string().contains("panicked"));
            }
        }
    }
    _ = session.undo().await;
}

/// The blocks hold the same text however an answer is cut, and whenever its tail is looked at.
fn markdown(text: &str) {
    let (mut markdown, mut blocks) = (Markdown::default(), Vec::new());
    for (at, piece) in characters(text).enumerate() {
        blocks.extend(markdown.push(piece));
        _ = (at % 7 == 0).then(|| markdown.tail());
    }
    blocks.extend(markdown.finish());
    let whole = Markdown::parse(text);
    let [streamed, whole] =
        [blocks, whole].map(|it| String::from_iter(it.iter().map(|it| it.text())));
    assert_eq!(streamed, whole);
}
