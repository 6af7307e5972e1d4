//! Command lines and their output. No command is really run.

use std::io;
use std::sync::{Arc, Once};

use ai_chat::{ApprovalMode, CheckStatus};
use ai_core::{
    CommandEnd, CommandRequest, Context, ModelErrorKind, ModelInfo, OutputSink, Preview, Terminal,
    async_trait,
};
use ai_testkit::{MemoryWorkspace, ScriptedModel, Step};
use oriel::Oriel;
use serde_json::json;

/// One round of the search, which asks in each of its ways.
const ANSWERS: usize = 7;

/// Every command prints this text and fails.
pub(crate) struct Failing(pub(crate) String);

#[async_trait]
impl Terminal for Failing {
    fn shell(&self) -> &str {
        "bash"
    }

    fn can_sandbox(&self) -> bool {
        true
    }

    async fn run(&self, _: CommandRequest, output: OutputSink) -> io::Result<CommandEnd> {
        output(&self.0);
        Ok(CommandEnd::Exited(1))
    }
}

/// A line that deletes a file is never taken to only read, whatever comes after it.
pub(crate) async fn shell(text: &str) {
    let ai = ai_terminal::register(crate::ai(MemoryWorkspace::new(crate::FILES)));
    let ai = ai.terminal(Arc::new(Failing(String::new()))).build();
    for (line, may_read) in [(text.to_owned(), true), (format!("rm a.txt\n{text}"), false)] {
        let arguments = json!({ "command": line }).as_object().unwrap().clone();
        let action = ai.tool("run_command").unwrap().prepare(arguments, &Context::new(&ai)).await;
        if let Ok(Preview::Command(command)) = action.as_ref().map(|it| it.preview()) {
            assert!(may_read || !command.only_reads);
        }
    }
}

/// The input is a request, a source file, a check's output and a small model's answer, with NULs between.
/// The check always fails in the same way, so it is never said to pass, and no candidate may stay.
pub(crate) async fn check(text: &str) {
    let [request, source, output, answer] = text.splitn(4, '\0').collect::<Vec<_>>()[..] else {
        return;
    };
    // The search waits a second between candidates.
    static PAUSE: Once = Once::new();
    PAUSE.call_once(tokio::time::pause);
    let workspace = MemoryWorkspace::new([("lib.py", source)]);
    let mut info = ModelInfo::new("test/small");
    info.small = true;
    let answers = std::iter::repeat_with(|| Step::text(format!("```\n{answer}"))).take(ANSWERS);
    let read = Step::call("read_file", json!({ "path": "lib.py" }));
    let end = Step::error(ModelErrorKind::BadKey);
    let model = ScriptedModel::with_info(info, [read].into_iter().chain(answers).chain([end]));
    let terminal = Arc::new(Failing(output.to_owned()));
    let builder = Oriel::builder().own_workspace(workspace.clone()).model(model);
    let oriel = builder.ai(|ai| ai.terminal(terminal)).build().await.unwrap();
    let session = oriel.chat().new_session().await.unwrap();
    session.configure(|options| options.approval = ApprovalMode::Yolo);
    let Ok(turn) = session.send(format!("@workspace {request}")).await else { return };
    let end = turn.finish().await;
    assert!(end.report.check.is_none_or(|check| check.status != CheckStatus::Passed));
    assert_eq!(workspace.text("lib.py").unwrap(), source);
}
