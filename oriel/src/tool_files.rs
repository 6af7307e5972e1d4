//! Tools as files: a program that describes itself is a tool, with no server to write.
//!
//! `PROGRAM --describe` prints JSON with its `description` and its `parameters`, a JSON schema. A call gives it
//! the arguments as JSON on its standard input, and its output is the result.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io};

use ai_core::{
    Action, CommandEnd, CommandRequest, Context, Digest, DynTool, Effect, ToolError, ToolOutput,
    ToolSource, ToolSpec, async_trait, fit_arguments, text,
};
use ai_support::{blocking, lock};
use ai_terminal::{LocalTerminal, Program, ProgramOutput};
use futures::future::join_all;
use serde_json::{Map, Value, json};

use crate::Settings;

const DESCRIBE_TIME: Duration = Duration::from_secs(10);
const MAX_HASHED_BYTES: u64 = 256 << 20;

pub(crate) struct ToolFiles {
    user_folder: PathBuf,
    /// The workspace's programs that the user has trusted, with their hashes.
    trusted: BTreeMap<PathBuf, String>,
    runner: Runner,
    known: Mutex<BTreeMap<Version, Result<Arc<FileTool>, String>>>,
}

/// A file and when it was last written.
type Version = (PathBuf, Option<Duration>);

#[derive(Clone)]
struct Runner {
    programs: Arc<LocalTerminal>,
    root: PathBuf,
}

struct FileTool {
    file: PathBuf,
    spec: ToolSpec,
    effect: Effect,
    runner: Runner,
}

/// The programs in `folder`. This blocks.
pub(crate) fn programs_in(folder: &Path) -> Vec<PathBuf> {
    let is_program = |path: &PathBuf| {
        let Ok(file) = path.metadata() else { return false };
        let by_name = || {
            path.extension().is_some_and(|it| ["exe", "cmd", "bat"].iter().any(|end| it == *end))
        };
        file.is_file()
            && ai_support::disk::mode(&file).map_or_else(by_name, |mode| mode & 0o111 != 0)
    };
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths
        .filter(|path| !name_of(path).starts_with('.') && !path.to_string_lossy().ends_with('~'))
        .filter(is_program)
        .collect()
}

/// What trust in a program is for. This blocks.
pub(crate) fn hash(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|it| it.len() <= MAX_HASHED_BYTES)?;
    Some(Digest::of(&fs::read(file).ok()?).as_str().to_owned())
}

fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

impl Settings {
    /// Whether there may be a tool file of this name.
    pub(crate) fn has_tool_file(&self, name: &str) -> bool {
        let own = self.values.tool_files.keys().map(PathBuf::from);
        own.chain(self.user_tool_files.clone()).any(|file| name_of(&file) == name)
    }
}

impl ToolFiles {
    /// `None` if there are none, so that a turn has nothing to look at.
    pub(crate) fn new(settings: &Settings, programs: &Arc<LocalTerminal>) -> Option<Self> {
        let (folders, root) = settings.places.as_ref()?;
        let trusted = settings.values.tool_files.iter();
        let trusted: BTreeMap<_, _> = trusted
            .map(|(name, hash)| (root.join(".oriel/tools").join(name), hash.clone()))
            .collect();
        (trusted.len() + settings.user_tool_files.len() > 0).then(|| Self {
            user_folder: folders.config.join("tools"),
            trusted,
            runner: Runner { programs: programs.clone(), root: root.clone() },
            known: Mutex::default(),
        })
    }

    async fn describe(&self, file: &Path) -> Result<Arc<FileTool>, String> {
        let name = name_of(file);
        if name.len() > 64 || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            return Err(
                "its name has to be at most 64 ASCII letters, digits, `_` and `-`".to_owned()
            );
        }
        if let Some(trusted) = self.trusted.get(file) {
            let path = file.to_owned();
            if blocking(move || io::Result::Ok(hash(&path))).await.ok().flatten().as_ref()
                != Some(trusted)
            {
                return Err("it has changed since you trusted it; read it, run `oriel trust` and start again".to_owned());
            }
        }
        let said = self.runner.run(file, &["--describe"], String::new(), DESCRIBE_TIME).await;
        let said = said.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                "the program on its `#!` line was not found; check that, and save it with LF line endings".to_owned()
            }
            _ => error.to_string(),
        })?;
        let json = serde_json::from_str::<Value>(&said.output).unwrap_or_default();
        let Some(description) = json["description"].as_str() else {
            let errors = text::first_line(&said.errors, 200);
            return Err(format!(
                "with --describe, it has to print JSON that has a `description`. {errors}"
            ));
        };
        let schema =
            ["parameters", "inputSchema", "input_schema"].iter().find_map(|key| json.get(key));
        let schema = schema.cloned().unwrap_or_else(|| json!({ "type": "object" }));
        if schema["type"] != "object" {
            return Err("its `parameters` have to be a JSON schema of the type `object`".to_owned());
        }
        // The user has put it there, or has trusted it, and so takes its word.
        let effect = if json["read_only"] == true { Effect::Read } else { Effect::Execute };
        let spec = ToolSpec::new(name, description, schema);
        Ok(Arc::new(FileTool { file: file.to_owned(), spec, effect, runner: self.runner.clone() }))
    }
}

#[async_trait]
impl ToolSource for ToolFiles {
    async fn refresh(&self) -> Vec<String> {
        let folder = self.user_folder.clone();
        let own: Vec<_> = self.trusted.keys().cloned().collect();
        let look = move || {
            let version = |file: PathBuf| {
                Some((file.clone(), ai_support::disk::changed(&file.metadata().ok()?)))
            };
            io::Result::Ok(Vec::from_iter(
                programs_in(&folder).into_iter().chain(own).filter_map(version),
            ))
        };
        let described =
            blocking(look).await.unwrap_or_default().into_iter().map(|version: Version| {
                let known = lock(&self.known).get(&version).cloned();
                async move {
                    let tool = match known {
                        Some(known) => known,
                        None => self.describe(&version.0).await,
                    };
                    (version, tool)
                }
            });
        let now: BTreeMap<_, _> = join_all(Vec::from_iter(described)).await.into_iter().collect();
        let problem = |((file, _), tool): (&Version, &Result<_, String>)| {
            Some(format!("{} is no tool: {}", file.display(), tool.as_ref().err()?.trim_end()))
        };
        let problems = now.iter().filter_map(problem).collect();
        *lock(&self.known) = now;
        problems
    }

    fn tools(&self) -> Vec<Arc<dyn DynTool>> {
        lock(&self.known).values().flatten().map(|tool| tool.clone() as Arc<dyn DynTool>).collect()
    }

    fn status(&self) -> Vec<String> {
        let line = |((file, _), tool): (&Version, &Result<_, String>)| {
            format!("{}: {}", file.display(), tool.as_ref().err().map_or("a tool", String::as_str))
        };
        lock(&self.known).iter().map(line).collect()
    }
}

impl Runner {
    async fn run(
        &self,
        file: &Path,
        arguments: &[&str],
        input: String,
        time_limit: Duration,
    ) -> io::Result<ProgramOutput> {
        let mut program = Program::default();
        program.line = file.to_string_lossy().into_owned();
        program.arguments = Some(arguments.iter().map(|it| (*it).to_owned()).collect());
        program.folder.clone_from(&self.root);
        program.input = input;
        program.time_limit = time_limit;
        self.programs.call(program).await
    }
}

#[async_trait]
impl DynTool for FileTool {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn description(&self) -> &str {
        &self.spec.description
    }

    fn schema(&self) -> Value {
        self.spec.parameters.clone()
    }

    async fn prepare(
        &self,
        arguments: Map<String, Value>,
        _: &Context,
    ) -> Result<Action, ToolError> {
        let input = Value::from(fit_arguments(arguments, &self.spec.parameters)).to_string();
        let title = format!("{} {}", self.spec.name, text::clip(&input, 200));
        let runner = self.runner.clone();
        let file = self.file.clone();
        Ok(Action::new(self.effect, title, async move {
            let said = runner.run(&file, &[], input + "\n", CommandRequest::LONGEST_TIME).await?;
            let failure = match said.end {
                CommandEnd::Exited(0) if said.output.trim().is_empty() => {
                    return Ok(ToolOutput::from(said.errors));
                }
                CommandEnd::Exited(0) => return Ok(ToolOutput::from(said.output)),
                CommandEnd::Exited(status) => format!("exit status {status}"),
                CommandEnd::TimedOut => "it took over ten minutes, and was stopped".to_owned(),
                _ => "it was ended by a signal".to_owned(),
            };
            Err(ToolError::new(format!("{failure}\n{}{}", said.output, said.errors)))
        }))
    }
}
