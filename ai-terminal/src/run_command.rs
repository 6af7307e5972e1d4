use std::path::{Path, PathBuf};
use std::time::Duration;

use ai_core::{
    Access, Action, CommandRequest, Context, Entry, FileError, Files, ShellCommand, Tool,
    ToolError, async_trait,
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::spawn_blocking;

use crate::{git_objects, reading};

/// Linux takes no single argument longer than 128 KiB.
const MAX_BYTES: usize = 120 << 10;
/// So many words of a line are looked for on the disk.
const MAX_PATHS: usize = 256;
/// Git is asked about each id in a line. About one with more, the user is.
const MAX_IDS: usize = 64;

pub(crate) struct RunCommand;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    #[serde(alias = "cmd")]
    command: String,
    /// Where it runs, if not in the workspace's root.
    #[serde(
        alias = "cwd",
        alias = "dir",
        alias = "directory",
        alias = "folder",
        alias = "working_dir",
        alias = "working_directory"
    )]
    workdir: Option<String>,
    /// Return at once and leave it running, as for a server.
    #[serde(default, alias = "is_background", alias = "run_in_background")]
    background: bool,
    /// 120 by default, at most 600.
    #[serde(alias = "timeout")]
    timeout_seconds: Option<u64>,
    /// Ask the user to let it run outside the sandbox, after the sandbox has made it fail.
    #[serde(default)]
    no_sandbox: bool,
}

#[async_trait]
impl Tool for RunCommand {
    type Input = Input;

    fn name(&self) -> &str {
        "run_command"
    }

    fn description(&self) -> &str {
        include_str!("../prompts/tool-run_command.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.ai().terminal().is_some() && cx.files().is_ok()
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let terminal = cx.ai().terminal().ok_or_else(|| ToolError::new("there is no terminal"))?;
        let line = input.command;
        if line.trim().is_empty() || line.contains('\0') {
            return Err(ToolError::new("the command is empty, or holds a NUL character"));
        } else if line.len() > MAX_BYTES {
            return Err(ToolError::new(
                "the command is over 120 KiB; write it to a file and run that",
            ));
        }
        let files = cx.files()?;
        let mut request = CommandRequest::new(&line, folder(files, input.workdir).await?);
        request.in_background = input.background;
        if let Some(seconds) = input.timeout_seconds.filter(|seconds| *seconds > 0) {
            request.time_limit = Duration::from_secs(seconds).min(CommandRequest::LONGEST_TIME);
        }
        let terminal = terminal.clone();
        let examine = move || {
            // Another shell may read the line differently, and then no rule can vouch for it.
            let mut command = match terminal.shell() {
                "bash" | "sh" => crate::parse_command(&line),
                _ => ShellCommand::unparsed(line),
            };
            command.can_sandbox = !input.no_sandbox && terminal.can_sandbox();
            command
        };
        let mut command = spawn_blocking(examine).await?;
        classify(&mut command, &mut request, files).await?;
        let cx = cx.clone();
        Ok(Action::command(command, |permit| async move { cx.run_command(request, permit).await }))
    }
}

async fn folder(files: &Files, given: Option<String>) -> Result<PathBuf, ToolError> {
    let Some(given) = given.filter(|given| !given.trim().is_empty()) else {
        return Ok(files.root()?.to_owned());
    };
    let folder = files.resolve(given).await?;
    match files.entry(&folder).await? {
        Some(Entry::Folder) => Ok(folder.path().to_owned()),
        _ => Err(ToolError::new(format!("{folder} is no folder, so the command did not run"))),
    }
}

/// Works out whether the command only reads, and on what terms it would run in the sandbox.
async fn classify(
    command: &mut ShellCommand,
    request: &mut CommandRequest,
    files: &Files,
) -> Result<(), ToolError> {
    let folder = request.folder.clone();
    let mut shows_excluded = false;
    for path in reading::asked_of_git(command).into_iter().take(MAX_PATHS) {
        shows_excluded |=
            matches!(files.resolve(folder.join(path)).await, Err(FileError::Excluded(_)));
    }
    if shows_excluded || names_nameless_object(command, &folder).await? {
        command.can_sandbox = false;
        command.concern = Some("git could show an excluded file from its history".to_owned());
    }

    if command.can_sandbox {
        let mut words = arguments(command);
        words.extend(reading::partly_known_paths(&command.line));
        words.truncate(MAX_PATHS);
        let names_secret = words.iter().any(|word| Files::is_secret(word.as_ref()));
        let roots = files.roots().to_vec();
        let outside = spawn_blocking(move || outside_paths(&words, &folder, &roots)).await?;
        command.only_reads = outside.is_empty() && reading::only_reads(command);
        request.terms.hides_deep_secrets =
            command.only_reads && (names_secret || reading::may_read_deep(command));
        // The sandbox cannot know of every other project's secrets, but it can of those that are named.
        request.terms.hidden = outside
            .into_iter()
            .filter(|path| Files::is_secret(path) && !is_certificates(path))
            .collect();
        if reading::only_commits(command) {
            request.terms.access = Access::Commit;
        }
    } else if let Some(paths) = reading::strictly_read(command, folder == files.root()?) {
        // In a subfolder, git could take a cloned project's files for its own settings.
        let mut are_open = paths.len() <= MAX_PATHS;
        for path in paths.into_iter().take(MAX_PATHS) {
            are_open &= files.resolve(folder.join(path)).await.is_ok();
        }
        command.only_reads = are_open;
    }
    Ok(())
}

fn arguments(command: &ShellCommand) -> Vec<String> {
    command.commands.iter().flat_map(|words| words.iter().skip(1)).flatten().cloned().collect()
}

/// Whether git is asked for contents by their id, in `folder` or in another that the line names.
async fn names_nameless_object(command: &ShellCommand, folder: &Path) -> Result<bool, ToolError> {
    let ids = reading::object_ids(command);
    if ids.is_empty() || ids.len() > MAX_IDS {
        return Ok(!ids.is_empty());
    }
    let named = arguments(command).into_iter().take(MAX_PATHS).map(|word| folder.join(word));
    let (folder, named) = (folder.to_owned(), Vec::from_iter(named));
    let ask = move || {
        let repositories = named.iter().filter(|it| it.join(".git").exists());
        repositories.chain([&folder]).any(|it| git_objects::has_nameless(it, &ids))
    };
    Ok(spawn_blocking(ask).await?)
}

/// What `words` name that exists outside the workspace. This blocks.
fn outside_paths(words: &[String], folder: &Path, roots: &[PathBuf]) -> Vec<PathBuf> {
    let place = |word: &String| match Path::new(word).strip_prefix("~") {
        Ok(below) => std::env::home_dir()?.join(below).canonicalize().ok(),
        Err(_) => folder.join(word).canonicalize().ok(),
    };
    let is_outside = |path: &PathBuf| {
        !roots.iter().any(|root| path.starts_with(root)) && !path.starts_with("/dev")
    };
    words.iter().filter_map(place).filter(is_outside).collect()
}

fn is_certificates(path: &Path) -> bool {
    path.starts_with("/etc") || path.starts_with("/usr")
}
