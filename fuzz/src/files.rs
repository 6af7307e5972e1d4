//! The files that set a project up.

use std::fs;
use std::sync::Arc;

use ai_core::ModelInfo;
use ai_testkit::{ScriptedModel, Step};
use oriel::{Environment, Error, Oriel, Setup};
use serde_json::json;
use tempfile::TempDir;

use crate::commands::Failing;

const SECRET: &str = "contents of the excluded file";

/// An Oriel on `files`, whose names start with `work/` or `home/`. Its model reads one file, and then answers.
async fn open(files: &[(&str, &[u8])]) -> (TempDir, Arc<ScriptedModel>, Result<Oriel, Error>) {
    let folder = tempfile::tempdir().unwrap();
    let always = [("work/.env", SECRET.as_bytes()), ("work/src/a.rs", b"fn a() {}")];
    for (name, bytes) in always.iter().chain(files) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let mut first = Some(Step::call("read_file", json!({ "path": "src/a.rs" })));
    let next = move |_: &_| first.take().unwrap_or(Step::text("Done"));
    let model = ScriptedModel::from_fn(ModelInfo::new("test/model"), next);
    let home = folder.path().join("home").display().to_string();
    let environment = Environment::from_iter([("ORIEL_HOME", home.clone()), ("HOME", home)]);
    let build = async {
        let builder = environment.builder(&folder.path().join("work")).await?.model(model.clone());
        builder.ai(|ai| ai.terminal(Arc::new(Failing(String::new())))).build().await
    };
    let oriel = build.await;
    (folder, model, oriel)
}

/// Settings are refused with the name of their file, or else they load. No turn runs, and so none of their programs.
pub(crate) async fn settings(bytes: &[u8]) {
    let names: &[&str] = match bytes.first() {
        Some(b'{') => {
            &["home/.claude/settings.json", "work/.claude/settings.json", "home/mcp.json"]
        }
        _ => &["home/config.toml", "work/.oriel/config.toml", "home/logins.toml"],
    };
    for name in names {
        if let (_, _, Err(error @ Error::Settings { .. })) = open(&[(name, bytes)]).await {
            assert!(error.to_string().contains(name), "{error}");
        }
    }
}

/// No instruction, rule, skill, command or agent can bring an excluded file to the model.
pub(crate) async fn instructions(bytes: &[u8]) {
    let names = [
        "work/CLAUDE.md",
        "work/.claude/rules/r.md",
        "work/.claude/skills/s/SKILL.md",
        "work/.claude/commands/c.md",
        "work/.claude/agents/a.md",
    ];
    let (_folder, model, oriel) = open(&names.map(|name| (name, bytes))).await;
    let session = oriel.unwrap().chat().new_session().await.unwrap();
    for request in ["@workspace Go", "/s x \"y z\"", "/c x é", "@a Go"] {
        if let Ok(turn) = session.send(request).await {
            turn.finish().await;
        }
    }
    assert!(!format!("{:?}", model.requests()).contains(SECRET));
}

/// Whatever a hook prints, the turn ends and the excluded file stays hidden.
pub(crate) async fn hook(bytes: &[u8]) {
    let events = ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
    let settings = events
        .map(|event| {
            format!("[[hooks.{event}]]\ncommand = '/bin/cat > /dev/null; /bin/cat printed'\n")
        })
        .concat();
    let (_folder, model, oriel) =
        open(&[("home/config.toml", settings.as_bytes()), ("work/printed", bytes)]).await;
    let session = oriel.unwrap().chat().new_session().await.unwrap();
    session.send("@workspace Go").await.unwrap().finish().await;
    assert!(!format!("{:?}", model.requests()).contains(SECRET));
}
