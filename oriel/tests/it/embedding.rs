use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ai_testkit::{MemoryWorkspace, ScriptedModel, Step};
use oriel::Oriel;
use oriel::ai::{Message, ModelInfo, Workspace};
use oriel::chat::{Grant, Outcome, WorkMode};
use serde_json::json;

#[tokio::test]
async fn an_editors_buffers_are_the_workspace() {
    let buffers = MemoryWorkspace::new([("a.rs", "fn a() {}\n"), (".env", "KEY=1")]);
    let model = ScriptedModel::new([
        Step::call("grep", json!({ "pattern": "." }))
            .and_call("read_file", json!({ "path": "a.rs" })),
        Step::call("write_file", json!({ "path": "a.rs", "content": "fn a( {}\n" })),
        Step::text("Done."),
    ]);
    let oriel = Oriel::builder()
        .own_workspace(buffers.clone())
        .model(model.clone())
        .allow(Grant::Edits)
        .build()
        .await
        .unwrap();
    let session = oriel.chat().new_session().await.unwrap();
    assert_eq!(session.send("Break it").await.unwrap().finish().await.outcome, Outcome::Done);

    let request = model.request(2).await;
    let sent: Vec<_> = request.messages.iter().map(Message::text).collect();
    assert_eq!(
        (sent[2].as_str(), buffers.text("a.rs").unwrap().as_str()),
        ("a.rs:1:fn a() {}\n", "fn a( {}\n")
    );
    assert_eq!(
        sent[5].contains("a.rs:1:6: error: syntax error"),
        cfg!(feature = "syntax"),
        "{}",
        sent[5]
    );
    assert!(request.tools.iter().all(|tool| tool.name != "run_command"), "there is no terminal");
    session.undo().await.unwrap();
    assert_eq!(buffers.text("a.rs").unwrap(), "fn a() {}\n");
}

struct Viewer(Vec<PathBuf>);

#[oriel::ai::async_trait]
impl Workspace for Viewer {
    fn roots(&self) -> &[PathBuf] {
        &self.0
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn read(&self, _: &Path) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }

    async fn list(&self, _: &Path, _: usize) -> io::Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }
}

#[tokio::test]
async fn a_read_only_workspace_gets_no_edit_tools() {
    let model = ScriptedModel::new([Step::text("Hi.")]);
    let oriel =
        Oriel::builder().own_workspace(Arc::new(Viewer(vec!["/view".into()]))).model(model.clone());
    oriel
        .build()
        .await
        .unwrap()
        .chat()
        .new_session()
        .await
        .unwrap()
        .send("Hi")
        .await
        .unwrap()
        .finish()
        .await;
    let tools = model.request(0).await.tools.clone();
    let offers = |name: &str| tools.iter().any(|tool| tool.name == name);
    assert_eq!(
        ["read_file", "edit_file", "apply_patch", "write_file"].map(offers),
        [true, false, false, false]
    );
}

#[tokio::test]
async fn a_call_after_a_delegation_sees_what_the_sub_agent_did() {
    let write = Step::call("write_file", json!({ "path": "new", "content": "made" }));
    let both = Step::call("delegate", json!({ "task": "Make it" }))
        .and_call("read_file", json!({ "path": "new" }));
    let model = ScriptedModel::new([both, write, Step::text("Made."), Step::text("Done.")]);
    let oriel = Oriel::builder()
        .own_workspace(MemoryWorkspace::new([("f", "")]))
        .model(model.clone())
        .allow(Grant::Edits);
    oriel
        .build()
        .await
        .unwrap()
        .chat()
        .new_session()
        .await
        .unwrap()
        .send("Go")
        .await
        .unwrap()
        .finish()
        .await;
    assert_eq!(model.request(3).await.messages[3].text(), "1 | made\n");
}

#[tokio::test]
async fn only_a_model_that_has_itself_read_every_page_may_overwrite_a_file() {
    let read =
        |offset: u32| Step::call("read_file", json!({ "path": "f", "offset": offset, "limit": 1 }));
    let write = || Step::call("write_file", json!({ "path": "f", "content": "new" }));
    let by_sub_agent = vec![
        Step::call("delegate", json!({ "task": "Read" })),
        read(1),
        read(2),
        read(3),
        Step::text("Read."),
    ];
    for (reads, may) in [
        (vec![read(1), read(2), read(3)], true),
        (vec![read(1), read(3)], false),
        (by_sub_agent, false),
    ] {
        let (buffers, steps) = (
            MemoryWorkspace::new([("f", "a\nb\nc\n")]),
            reads.into_iter().chain([write(), Step::text("Done.")]),
        );
        let oriel = Oriel::builder()
            .own_workspace(buffers.clone())
            .model(ScriptedModel::new(steps))
            .allow(Grant::Edits);
        oriel
            .build()
            .await
            .unwrap()
            .chat()
            .new_session()
            .await
            .unwrap()
            .send("Go")
            .await
            .unwrap()
            .finish()
            .await;
        assert_eq!(buffers.text("f").unwrap() == "new", may);
    }
}

#[tokio::test]
async fn a_small_model_is_held_to_files_that_exist_and_lines_that_it_has_read() {
    let mut info = ModelInfo::new("test/small");
    info.small = true;
    let model = ScriptedModel::with_info(
        info,
        [Step::call("read_file", json!({ "path": "a.py" })), Step::text("Done.")],
    );
    let buffers =
        MemoryWorkspace::new([("a.py", "def f():\n    x\n    x\n    return 1\n"), (".env", "")]);
    let oriel = Oriel::builder().own_workspace(buffers).model(model.clone()).build().await.unwrap();
    oriel.chat().new_session().await.unwrap().send("Fix `a.py`.").await.unwrap().finish().await;

    let (first, second) = (model.request(0).await, model.request(1).await);
    let [read, edit] = first.tools.as_slice() else { panic!("a named file needs no search") };
    assert_eq!(read.parameters["properties"], json!({ "path": { "type": "string" } }));
    assert_eq!(read.accepted().unwrap()["properties"]["path"]["enum"], json!(["a.py"]));
    assert_eq!(edit.accepted(), None);
    let choice = &second.tools[1].accepted().unwrap()["anyOf"][0]["properties"];
    assert_eq!(choice["old_text"]["enum"], json!(["def f():", "return 1"]));
    assert_eq!(json!(first.tools), json!(second.tools), "what the model is shown stays the same");
}

#[tokio::test]
async fn every_built_in_prompt_resolves_and_the_cheaper_modes_send_less() {
    let mut sizes = Vec::new();
    for (small, work_mode) in
        [(false, WorkMode::Balanced), (false, WorkMode::Economy), (true, WorkMode::Balanced)]
    {
        let mut info = ModelInfo::new("test/m");
        info.small = small;
        let model = ScriptedModel::with_info(info, [Step::text("Hi.")]);
        let oriel = Oriel::builder().workspace(".").model(model.clone()).build().await.unwrap();
        let session = oriel.chat().new_session().await.unwrap();
        session.configure(|options| options.work_mode = work_mode);
        session.send("Hi").await.unwrap().finish().await;
        let warning = session
            .live_events()
            .into_iter()
            .find(|it| matches!(it, oriel::chat::SessionEvent::Notice { .. }));
        assert_eq!(warning, None);
        let request = model.request(0).await;
        ai_testkit::check_history(&request).unwrap();
        sizes.push((request.system.len(), request.tools.len()));
    }
    assert!(sizes[1..].iter().all(|size| size.0 < sizes[0].0 && size.1 < sizes[0].1), "{sizes:?}");
}
