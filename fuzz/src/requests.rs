//! What models, servers and clients send.

use std::sync::{LazyLock, Mutex, OnceLock};

use ai_core::{Ai, Context, ModelErrorKind, ModelInfo};
use ai_http::{Endpoint, ServerOptions};
use ai_index::{CodeIndex, IndexOptions};
use ai_testkit::{HttpReply, MemoryWorkspace, MockServer, ScriptedModel, Step};
use ai_web::WebHost;
use oriel::Oriel;
use serde_json::Value;

const KEY: &str = "a-key-of-the-fuzzer-1";

/// Preparing a call changes no file, whichever tool gets the arguments.
pub(crate) async fn arguments(text: &str) {
    let Ok(Value::Object(arguments)) = serde_json::from_str(text) else { return };
    let workspace = MemoryWorkspace::new(crate::FILES);
    let (ai, original) = (crate::ai(workspace.clone()).build(), workspace.files());
    for name in ["read_file", "list_files", "grep", "edit_file", "write_file", "update_plan"] {
        _ = ai.tool(name).unwrap().prepare(arguments.clone(), &Context::new(&ai)).await;
    }
    assert_eq!(workspace.files(), original);
}

/// What a search for any bug report marks lies within its hits.
pub(crate) async fn report(text: &str) {
    static SEARCH: LazyLock<(CodeIndex, Ai)> = LazyLock::new(|| {
        let index = CodeIndex::new(IndexOptions::default());
        let files =
            [("app/net/pool.py", "def retry(é):\n    raise Error('no connection is left')\n")];
        let ai = ai_index::register(Ai::builder(), &index).workspace(MemoryWorkspace::new(files));
        (index, ai.build())
    });
    let Ok(found) = SEARCH.0.search(text, &Context::new(&SEARCH.1)).await else { return };
    for hit in found.hits {
        assert!(hit.matches().into_iter().all(|range| hit.text.get(range).is_some()));
    }
}

/// The input is a byte for the status, a line for `Retry-After`, and the body. The error never holds the key.
pub(crate) async fn failure(bytes: &[u8]) {
    static NEXT: Mutex<Option<HttpReply>> = Mutex::new(None);
    static SERVER: LazyLock<MockServer> =
        LazyLock::new(|| MockServer::from_fn(|_| NEXT.lock().unwrap().take().unwrap()));
    let Some((status, rest)) = bytes.split_first() else { return };
    let text = String::from_utf8_lossy(rest).replace("KEY", KEY);
    let (wait, body) = text.split_once('\n').unwrap_or(("", &text));
    let reply = HttpReply::new(400 + u16::from(*status % 200), "application/json", body);
    let wait = wait.replace(|c: char| !c.is_ascii_graphic(), " ");
    *NEXT.lock().unwrap() = Some(reply.header("retry-after", &wait));
    let error = endpoint(SERVER.url()).json("/", None).await.unwrap_err();
    assert!(!error.to_string().contains(KEY));
}

/// `/v1` gives any request an answer or a refusal.
pub(crate) async fn gateway(bytes: &[u8]) {
    static HOST: OnceLock<Endpoint> = OnceLock::new();
    let Ok(body) = serde_json::from_slice::<Value>(bytes) else { return };
    if HOST.get().is_none() {
        let setup = |_| async {
            let model = ScriptedModel::from_fn(ModelInfo::new("test/model"), |_| Step::text("{}"));
            Ok(Oriel::builder().model(model))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = WebHost::new(setup, ".").token(KEY).listen(listener).await.unwrap();
        _ = HOST.set(endpoint(server.models_url()));
        tokio::spawn(server.serve(std::future::pending()));
    }
    for path in ["/chat/completions", "/responses"] {
        if let Err(error) = HOST.get().unwrap().stream(path, &body).await {
            assert!(!matches!(error.kind(), ModelErrorKind::Unreachable), "{error}");
        }
    }
}

fn endpoint(url: String) -> Endpoint {
    let mut options = ServerOptions::new("test", url);
    options.api_key = Some(KEY.to_owned());
    Endpoint::new(&options)
}
