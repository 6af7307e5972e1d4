//! The editor's terminals. A sandboxed command is started there through a launcher.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema::{self as acp, TerminalId};
use oriel::Settings;
use oriel::ai::{CommandEnd, CommandRequest, Leftovers, OutputSink, Terminal, async_trait};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use crate::client::{ANSWER_TIME, Editor};
use crate::session::Interruption;

const MAX_OUTPUT_BYTES: u64 = 1 << 20;
/// The protocol can only give all the output so far, so polling ends once there is this much.
const MAX_POLLED_BYTES: usize = 64 << 10;
const POLL_INTERVAL: Duration = Duration::from_millis(300);
const SIGNALS: &[(&str, i32)] = &[
    ("HUP", 1),
    ("INT", 2),
    ("QUIT", 3),
    ("ABRT", 6),
    ("KILL", 9),
    ("SEGV", 11),
    ("PIPE", 13),
    ("TERM", 15),
];

pub(crate) struct EditorTerminal {
    /// Oriel's own, which has the sandbox.
    own: Arc<dyn Terminal>,
    /// What runs before each command.
    preamble: String,
    editor: Editor,
    inbox: mpsc::UnboundedSender<Interruption>,
}

impl EditorTerminal {
    pub(crate) fn new(
        own: Arc<dyn Terminal>,
        settings: &Settings,
        editor: Editor,
        inbox: mpsc::UnboundedSender<Interruption>,
    ) -> Self {
        // The editor's environment has the providers' keys, and some editors ignore `env`.
        let is_name =
            |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let keys = settings
            .secret_variables()
            .into_iter()
            .filter_map(|name| name.into_string().ok())
            .filter(is_name);
        let keys: std::collections::BTreeSet<_> =
            keys.filter(|name| settings.environment().get(name).is_some()).collect();
        let preamble = match own.shell() {
            "cmd" => keys.iter().map(|name| format!("set {name}=& ")).collect(),
            _ => {
                keys.iter().map(|name| format!("unset {name}; ")).collect::<String>()
                    + "exec </dev/null\n"
            }
        };
        Self { own, preamble, editor, inbox }
    }
}

#[async_trait]
impl Terminal for EditorTerminal {
    fn shell(&self) -> &str {
        self.own.shell()
    }

    fn can_sandbox(&self) -> bool {
        self.own.can_sandbox()
    }

    fn describe_sandbox(&self) -> String {
        self.own.describe_sandbox()
    }

    async fn run(&self, command: CommandRequest, sink: OutputSink) -> io::Result<CommandEnd> {
        match self.words(&command).await? {
            Some(words) => self.run_in_editor(words, command, sink).await,
            None => self.own.run(command, sink).await,
        }
    }

    async fn run_with_leftovers(
        &self,
        command: CommandRequest,
        sink: OutputSink,
    ) -> io::Result<(CommandEnd, Option<Leftovers>)> {
        match self.words(&command).await? {
            Some(words) => Ok((self.run_in_editor(words, command, sink).await?, None)),
            None => self.own.run_with_leftovers(command, sink).await,
        }
    }
}

impl EditorTerminal {
    /// The program and arguments for the editor. `None` if the command has to run in Oriel's own terminal.
    async fn words(&self, command: &CommandRequest) -> io::Result<Option<Vec<String>>> {
        // The editor would keep it running after a crash, and the protocol cannot follow a long output.
        if command.in_background {
            return Ok(None);
        } else if command.sandboxed {
            let words = self.own.launcher(command).await?;
            return Ok(words.and_then(|words| {
                words.into_iter().map(|word| word.into_string().ok()).collect()
            }));
        }
        let flag = if self.shell() == "cmd" { "/C" } else { "-c" };
        Ok(Some(vec![
            self.shell().to_owned(),
            flag.to_owned(),
            format!("{}{}", self.preamble, command.line),
        ]))
    }

    async fn run_in_editor(
        &self,
        mut words: Vec<String>,
        command: CommandRequest,
        sink: OutputSink,
    ) -> io::Result<CommandEnd> {
        let editor = self.editor.clone();
        let arguments = words.split_off(1);
        let create = acp::CreateTerminalRequest::new(editor.session(), words.concat())
            .args(arguments)
            .env(["PAGER", "GIT_PAGER"].map(|name| acp::EnvVariable::new(name, "cat")).into())
            .cwd(command.folder)
            .output_byte_limit(MAX_OUTPUT_BYTES);
        // In a task, so that a terminal which comes after a cancel is still released.
        let created = tokio::spawn(async move {
            editor.request_soon(create).await.map(|it| Running {
                id: it.terminal_id,
                editor,
                has_ended: false,
            })
        });
        let mut running = created.await??;
        if let Some(call) = command.call {
            let (shown, is_shown) = oneshot::channel();
            _ = self.inbox.send(Interruption::Terminal {
                call,
                terminal: running.id.clone(),
                shown,
            });
            _ = timeout(ANSWER_TIME, is_shown).await;
        }

        let session = self.editor.session();
        let mut passed_on = String::new();
        let wait = self
            .editor
            .request(acp::WaitForTerminalExitRequest::new(session.clone(), running.id.clone()));
        let poll = async {
            while passed_on.len() < MAX_POLLED_BYTES {
                sleep(POLL_INTERVAL).await;
                let output =
                    running.output().await.ok().filter(|it| !it.truncated).map(|it| it.output);
                // A terminal's screen may have been redrawn.
                let Some(new) = output.as_ref().and_then(|output| output.strip_prefix(&passed_on))
                else {
                    break;
                };
                if !new.is_empty() {
                    sink(new);
                    passed_on.push_str(new);
                }
            }
            sleep(command.time_limit).await;
        };
        let end = tokio::select! {
            exit = timeout(command.time_limit, wait) => exit.ok().transpose()?.map(|exit| describe(exit.exit_status)),
            () = poll => None,
        };
        if end.is_none() {
            self.editor
                .request_soon(acp::KillTerminalRequest::new(session, running.id.clone()))
                .await?;
        }
        running.has_ended = true;
        let last = running.output().await?;
        match last.output.strip_prefix(&passed_on).filter(|_| !last.truncated) {
            Some(rest) => sink(rest),
            None => {
                sink(&format!("\n[… the editor kept this much of the output …]\n{}", last.output))
            }
        }
        Ok(end.unwrap_or(CommandEnd::TimedOut))
    }
}

/// Dropping it ends the command and frees the terminal.
struct Running {
    id: TerminalId,
    editor: Editor,
    has_ended: bool,
}

impl Running {
    async fn output(&self) -> io::Result<acp::TerminalOutputResponse> {
        self.editor
            .request_soon(acp::TerminalOutputRequest::new(self.editor.session(), self.id.clone()))
            .await
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let connection = &self.editor.connection;
        let session = self.editor.session();
        if !self.has_ended {
            connection
                .send_request(acp::KillTerminalRequest::new(session.clone(), self.id.clone()))
                .detach();
        }
        connection
            .send_request(acp::ReleaseTerminalRequest::new(session, self.id.clone()))
            .detach();
    }
}

fn describe(status: acp::TerminalExitStatus) -> CommandEnd {
    let number = |name: &str| {
        SIGNALS.iter().find(|it| it.0 == name.trim_start_matches("SIG")).map_or(0, |it| it.1)
    };
    match (status.exit_code, status.signal) {
        (_, Some(signal)) => {
            CommandEnd::Signalled(signal.parse().unwrap_or_else(|_| number(&signal)))
        }
        (code, None) => CommandEnd::Exited(code.map_or(-1, u32::cast_signed)),
    }
}
