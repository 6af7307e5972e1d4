//! A session whose model makes the calls that a test gives it, turn by turn, with real commands.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use ai_testkit::{ScriptedModel, Step};
use oriel::Oriel;
use oriel::ai::{Capability, ModelInfo};
use oriel::chat::{ApprovalMode, Outcome, Session, SessionEvent, TurnEnd};
use oriel::history::Recording;
use serde_json::json;

use crate::support::{Place, done};

pub(crate) struct Shell {
    pub(crate) place: Place,
    pub(crate) oriel: Oriel,
    pub(crate) session: Session,
    pub(crate) model: Arc<ScriptedModel>,
    steps: Arc<Mutex<VecDeque<Step>>>,
    approval: ApprovalMode,
}

impl Shell {
    /// The user's home is `../user`, and the temporary folder is `../tmp`.
    pub(crate) async fn new(approval: ApprovalMode, files: &[(&str, &str)]) -> Self {
        Self::at(Place::new(files), approval).await
    }

    pub(crate) async fn at(place: Place, approval: ApprovalMode) -> Self {
        Self::with_size(place, approval, false).await
    }

    pub(crate) async fn with_size(
        mut place: Place,
        approval: ApprovalMode,
        is_small: bool,
    ) -> Self {
        for (variable, name) in [("HOME", "user"), ("TMPDIR", "tmp")] {
            if place.variables.iter().any(|(set, _)| *set == variable) {
                continue;
            }
            let folder = place.work.with_file_name(name);
            fs::create_dir_all(&folder).unwrap();
            place.variables.push((variable, folder.display().to_string()));
        }
        let steps = Arc::new(Mutex::new(VecDeque::new()));
        let waiting = steps.clone();
        let next = move |_: &_| waiting.lock().unwrap().pop_front().unwrap_or_else(done);
        let mut info = ModelInfo::new("test/model");
        info.small = is_small;
        info.set(Capability::Images, true);
        let model = ScriptedModel::from_fn(info, next);
        let (oriel, session) = place.with_model(&model).await;
        session.configure(|options| options.approval = approval);
        Self { place, oriel, session, model, steps, approval }
    }

    /// The same session as another process would find it.
    pub(crate) async fn restart(&mut self) {
        self.oriel = self.place.with_model(&self.model).await.0;
        self.session = self.oriel.chat().open_session(self.session.id()).await.unwrap();
        self.session.configure(|options| options.approval = self.approval);
    }

    /// A new session, once the user has trusted the workspace.
    pub(crate) async fn trust(&mut self) {
        self.place.oriel().await.settings().set_trusted(true).await.unwrap();
        (self.oriel, self.session) = self.place.with_model(&self.model).await;
        self.session.configure(|options| options.approval = self.approval);
    }

    /// The system prompt and the messages of the last request.
    pub(crate) fn last_sent(&self) -> String {
        let request = self.model.requests().pop().unwrap();
        request
            .messages
            .iter()
            .fold(request.system.clone(), |all, message| all + "\n" + &message.text())
    }

    pub(crate) async fn assert_replays(&self) {
        let recording = Recording::of(&self.session, self.oriel.history()).await.unwrap();
        let replay = recording.replay(self.oriel.chat()).await.unwrap();
        assert!(
            replay.divergence.is_none() && replay.requests == self.model.requests().len(),
            "{replay:?}"
        );
    }

    /// The tools of the last request.
    pub(crate) fn offered(&self) -> Vec<String> {
        self.model.requests().pop().unwrap().tools.iter().map(|tool| tool.name.clone()).collect()
    }

    pub(crate) fn script(&self, steps: impl IntoIterator<Item = Step>) {
        self.steps.lock().unwrap().extend(steps);
    }

    pub(crate) async fn turn(
        &self,
        request: &str,
        steps: impl IntoIterator<Item = Step>,
    ) -> TurnEnd {
        self.script(steps);
        let end = self.session.send(request).await.unwrap().finish().await;
        assert_eq!(end.outcome, Outcome::Done);
        end
    }

    /// Runs one command in a turn of its own, and gives what the model is told.
    pub(crate) async fn run(&self, line: &str) -> String {
        self.call(run(line)).await
    }

    /// Runs `line` in a turn of its own. While it is running, the user runs `own_line`.
    pub(crate) async fn run_beside_user(&self, line: &str, own_line: &str) -> TurnEnd {
        let signal = self.place.work.join("waiting");
        let line = format!("touch waiting; while [ -e waiting ]; do sleep 0.02; done; {line}");
        let user = async {
            while !signal.exists() {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
            self.as_user(&format!("{own_line}; rm waiting"));
        };
        tokio::join!(self.turn("Go", [run(&line)]), user).0
    }

    pub(crate) async fn call(&self, step: Step) -> String {
        self.turn("Go", [step]).await;
        self.last_result()
    }

    pub(crate) fn last_result(&self) -> String {
        let events = self.session.live_events();
        let call = |event: &SessionEvent| {
            if let SessionEvent::ToolCalled { call, .. } = event {
                Some(call.id.clone())
            } else {
                None
            }
        };
        let last = events.iter().rev().find_map(call).unwrap();
        let result = |event| match event {
            SessionEvent::ToolFinished { call, text, .. } if call == last => Some(text),
            _ => None,
        };
        events.into_iter().rev().find_map(result).unwrap()
    }

    pub(crate) async fn command(&self, input: &str) -> String {
        self.session.command(input).await.unwrap().unwrap().text
    }

    /// Runs a line as the user would, and gives its output.
    pub(crate) fn as_user(&self, line: &str) -> String {
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", line])
            .current_dir(&self.place.work)
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Commits all that the workspace holds to a new repository.
    pub(crate) fn make_repository(&self) {
        self.as_user(
            "git init -q; git config user.name test; git config user.email test@example.invalid
             git config commit.gpgsign false; git add -A; git commit -qm first",
        );
    }

    pub(crate) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.place.work.join(name)).unwrap()
    }

    pub(crate) fn tree(&self) -> Tree {
        tree(&self.place.work)
    }

    /// All that the model was sent, and the session's journal.
    pub(crate) fn sent_or_stored(&self) -> String {
        format!("{:?}{:?}", self.model.requests(), self.session.records())
    }
}

/// Each path with its type and mode, and its bytes or its target.
pub(crate) type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// All below `root` but `.git`.
pub(crate) fn tree(root: &Path) -> Tree {
    let mut found = Tree::new();
    let mut waiting = vec![root.to_owned()];
    while let Some(folder) = waiting.pop() {
        for path in fs::read_dir(folder)
            .unwrap()
            .map(|it| it.unwrap().path())
            .filter(|it| !it.ends_with(".git"))
        {
            let metadata = path.symlink_metadata().unwrap();
            let target = fs::read_link(&path).map(|it| it.into_os_string().into_encoded_bytes());
            let bytes = target.or_else(|_| fs::read(&path)).unwrap_or_default();
            found.insert(path.strip_prefix(root).unwrap().to_owned(), (metadata.mode(), bytes));
            waiting.extend(metadata.is_dir().then_some(path));
        }
    }
    found
}

pub(crate) fn run(line: &str) -> Step {
    Step::call("run_command", json!({ "command": line }))
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> Step {
    Step::call("edit_file", json!({ "path": path, "old_text": old, "new_text": new }))
}
