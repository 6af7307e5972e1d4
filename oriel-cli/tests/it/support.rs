use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use ai_testkit::{HttpReply, MockServer};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A home, a workspace and a scripted server, for the real binary.
pub(crate) struct Scene {
    folder: TempDir,
    pub(crate) work: PathBuf,
    pub(crate) server: MockServer,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Scene {
    pub(crate) fn new(replies: impl IntoIterator<Item = HttpReply>) -> Self {
        Self::with_server(MockServer::start(replies))
    }

    /// A request for the list of models does not use up a reply.
    pub(crate) fn listing(models: &[&str], replies: impl IntoIterator<Item = HttpReply>) -> Self {
        let listed =
            json!({ "data": Value::from_iter(models.iter().map(|id| json!({ "id": id }))) });
        let mut replies = Vec::from_iter(replies).into_iter();
        Self::with_server(MockServer::from_fn(move |request| {
            match request.path.ends_with("/models") {
                true => HttpReply::json(200, &listed),
                false => replies.next().unwrap(),
            }
        }))
    }

    pub(crate) fn with_server(server: MockServer) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scene = Self { work: folder.path().join("work"), folder, server };
        scene.write("a.txt", "INSIDE-A\n");
        scene.write("../tmp/.keep", "");
        scene
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.work.join(name).parent().unwrap()).unwrap();
        fs::write(self.work.join(name), bytes).unwrap();
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// The program with a clean environment, except for what finds the Rust toolchain.
    pub(crate) fn bare(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let inherited =
            ["PATH", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "CARGO_HOME", "SYSTEMROOT"];
        command
            .env_clear()
            .envs(inherited.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command
            .env("ORIEL_HOME", self.home())
            // Where editors say that they run. The developer's own is not for tests.
            .env("CLAUDE_CONFIG_DIR", self.home())
            // Nor is the developer's Ollama.
            .env("ORIEL_FIND_OLLAMA", "off")
            .env("TMPDIR", self.folder.path().join("tmp"))
            .current_dir(&self.work);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = self.bare(program);
        command
            .env("OPENAI_BASE_URL", self.server.url())
            .env("OPENAI_API_KEY", "sk-test-key")
            .env("OPENAI_MODEL", "mock");
        command
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(ORIEL);
        command.args(arguments);
        command
    }

    pub(crate) fn oriel(&self, arguments: &[&str]) -> Ran {
        finish(self.command(arguments).spawn().unwrap())
    }

    pub(crate) fn with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        finish(child)
    }

    /// The content of each message in the last request, after the system prompt.
    pub(crate) fn sent(&self) -> Vec<String> {
        let body = self.server.requests().pop().unwrap().json();
        body["messages"].as_array().unwrap()[1..]
            .iter()
            .map(|it| it["content"].as_str().unwrap_or_default().to_owned())
            .collect()
    }

    pub(crate) fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files(&self.work)
    }
}

pub(crate) const ORIEL: &str = env!("CARGO_BIN_EXE_oriel");

/// Everything below `root` but build output. A folder has no bytes.
pub(crate) fn files(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop() {
        for path in fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|it| !it.ends_with("target"))
        {
            found.insert(
                path.strip_prefix(root).unwrap().to_owned(),
                fs::read(&path).unwrap_or_default(),
            );
            pending.extend(path.is_dir().then_some(path));
        }
    }
    found
}

pub(crate) fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// Reads until `wanted` has come.
pub(crate) fn read_until(stream: &mut impl Read, wanted: &str) {
    let (mut seen, mut byte) = (Vec::new(), [0]);
    while !seen.ends_with(wanted.as_bytes()) {
        stream
            .read_exact(&mut byte)
            .unwrap_or_else(|_| panic!("no {wanted:?} in {:?}", String::from_utf8_lossy(&seen)));
        seen.push(byte[0]);
    }
}

pub(crate) fn read(path: &str) -> HttpReply {
    HttpReply::call("read_file", &json!({ "path": path }))
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> HttpReply {
    HttpReply::call("edit_file", &json!({ "path": path, "old_text": old, "new_text": new }))
}

pub(crate) fn shell(command: &str) -> HttpReply {
    HttpReply::call("run_command", &json!({ "command": command }))
}

pub(crate) fn done() -> HttpReply {
    HttpReply::text("Done.")
}

pub(crate) fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// What an ignored test needs to be told.
pub(crate) fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; see .ci/run"))
}
