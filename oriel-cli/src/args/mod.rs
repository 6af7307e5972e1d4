mod history;
#[cfg(feature = "mcp")]
mod mcp;
mod prompts;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
pub(crate) use history::{HistoryAction, HistoryFlags, HistoryList};
#[cfg(feature = "mcp")]
pub(crate) use mcp::McpAction;
use oriel::ai::Effort;
use oriel::chat::{ApprovalMode, Mode, WorkMode};
pub(crate) use prompts::PromptsAction;

/// A coding agent that shows you everything and loses nothing.
///
/// With no command, it starts a chat about the current folder.
#[derive(Debug, Parser)]
#[command(name = "oriel", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    /// The chat's first message, in quotes
    pub(crate) prompt: Option<String>,
    #[command(flatten)]
    pub(crate) turn: TurnFlags,
}

impl Args {
    /// Like [`Parser::parse`], but a flag amid a prompt's words is refused: it was meant as one of them.
    pub(crate) fn read() -> Self {
        let mut command = Self::command();
        // A mistyped command is no message for a model.
        if let Some(word) = std::env::args_os().nth(1).and_then(|word| word.into_string().ok())
            && word.chars().all(|c| c.is_ascii_lowercase())
            && word != "help"
            && command.find_subcommand(&word).is_none()
        {
            let names =
                command.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name());
            let near =
                ai_support::nearest(&word, names).map(|near| format!("; did you mean `{near}`?"));
            let hint = near
                .unwrap_or_else(|| ". A message needs more than one word, in quotes".to_owned());
            command
                .error(ErrorKind::InvalidSubcommand, format!("there is no command `{word}`{hint}"))
                .exit();
        }
        let matches = command.get_matches_mut();
        if let Some(("run" | "explain", own)) = matches.subcommand() {
            let words = Vec::from_iter(own.indices_of("prompt").into_iter().flatten());
            if words.windows(2).any(|pair| pair[1] != pair[0] + 1) {
                let problem =
                    "there is a flag in the middle of the prompt; put the prompt in quotes";
                command.error(ErrorKind::ArgumentConflict, problem).exit();
            }
        }
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Run one turn. The answer goes to stdout and progress to stderr; piped input is attached
    Run {
        /// What to ask, or a session command such as /undo
        prompt: Vec<String>,
        /// Print the events as JSON Lines
        #[arg(long)]
        json: bool,
        /// Print only the final answer, and any error
        #[arg(long, short, conflicts_with = "json")]
        quiet: bool,
        /// Make the answer JSON that fits the JSON schema in this file, and print only that on stdout
        #[arg(long, value_name = "FILE")]
        output_schema: Option<PathBuf>,
        #[command(flatten)]
        turn: TurnFlags,
    },
    /// Show the request that `run` would send, and where each part comes from. No model is asked
    ///
    /// With a session and no prompt, it shows where that session's cached prefix broke, and why.
    Explain {
        /// What you would ask
        prompt: Vec<String>,
        /// Print JSON, with the very body under `request`
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        turn: TurnFlags,
    },
    /// Run a recorded session again offline, and show where today's requests first differ
    Replay {
        /// A session's id, or a file from `sessions export --json`
        #[arg(value_name = "SESSION|FILE")]
        what: String,
        /// Instead, send one recorded request to this model, and show both answers
        #[arg(long)]
        model: Option<String>,
        /// Which request that is, by its number in the session. The default is the last
        #[arg(long, value_name = "N", requires = "model")]
        request: Option<u32>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Suggest shell commands. Piped input is taken as recent terminal output
    Suggest {
        /// What you want to do
        #[arg(required = true)]
        text: Vec<String>,
        /// The model, as PROVIDER/NAME or an alias
        #[arg(long)]
        model: Option<String>,
        /// Print the commands as JSON
        #[arg(long)]
        json: bool,
    },
    /// Search the code in the current folder, by plain words or by a name
    #[cfg(feature = "index")]
    Search {
        /// What to look for
        #[arg(required = true)]
        query: Vec<String>,
        /// At most this many results
        #[arg(long, short = 'n', value_name = "N", default_value = "10")]
        limit: NonZeroUsize,
        /// Only this file, or those below this folder
        #[arg(long)]
        path: Option<PathBuf>,
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Bring the code index up to date, with any descriptions and embeddings
    #[cfg(feature = "index")]
    Index {
        /// Print the main definitions instead, in about this many tokens
        #[arg(long, value_name = "TOKENS", num_args = 0..=1, default_missing_value = "1500", conflicts_with_all = ["delete", "json"])]
        outline: Option<usize>,
        /// Delete this folder's index instead
        #[arg(long, conflicts_with = "json")]
        delete: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print what a model would insert at a place in a file
    Complete {
        /// Both numbers start at 1, and the column counts characters
        #[arg(value_name = "FILE:LINE:COLUMN")]
        place: Place,
        /// The model, as PROVIDER/NAME or an alias
        #[arg(long)]
        model: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Serve code completion to an editor, as a language server on stdin and stdout
    Lsp {
        /// The model, as PROVIDER/NAME or an alias
        #[arg(long)]
        model: Option<String>,
        /// Some editors pass this. It changes nothing
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Serve an editor as its agent, with the Agent Client Protocol on stdin and stdout
    #[cfg(feature = "acp")]
    Acp {
        /// The model that sessions start with, as PROVIDER/NAME or an alias
        #[arg(long)]
        model: Option<String>,
        /// Log the traffic to stderr, without keys and without your home and workspace paths
        #[arg(long)]
        trace: bool,
        /// Set up a provider instead. An editor adds this when the user wants to log in
        #[arg(long, hide = true)]
        login: bool,
    },
    /// Serve a page for chat, history and configuration, its API, and the models at /v1
    ///
    /// The first line on stdout is the address to open. ORIEL_SERVE_TOKEN sets a lasting token.
    #[cfg(feature = "serve")]
    Serve(ServeFlags),
    /// List, show, export or delete stored sessions
    #[command(args_conflicts_with_subcommands = true)]
    Sessions {
        #[command(subcommand)]
        action: Option<SessionsAction>,
        #[command(flatten)]
        list: ListFlags,
    },
    /// Name the session, request and model that wrote a line
    Why {
        /// The line is counted from 1, in the file as it is now
        #[arg(value_name = "FILE:LINE")]
        place: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run a command in a session's sandbox. An editor's terminal is told to do this
    #[command(hide = true)]
    Sandboxed {
        plan: PathBuf,
        #[arg(allow_hyphen_values = true)]
        line: String,
    },
    /// List, show, search, add up or delete what was sent to models
    #[command(args_conflicts_with_subcommands = true)]
    History {
        #[command(subcommand)]
        action: Option<HistoryAction>,
        #[command(flatten)]
        list: HistoryList,
    },
    /// List, show, edit, compare, reset or check the prompts
    #[command(args_conflicts_with_subcommands = true)]
    Prompts {
        #[command(subcommand)]
        action: Option<PromptsAction>,
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Show each agent's prompts, variables, tools and model
    Agents {
        /// Only this one
        id: Option<String>,
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Check the settings, prompts, providers, index and sandbox, and say how to mend each
    Doctor {
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// List the models of the providers that are set up, or download one
    #[command(args_conflicts_with_subcommands = true)]
    Models {
        #[command(subcommand)]
        action: Option<ModelsAction>,
        /// Only this provider, even if it is not set up
        provider: Option<String>,
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Set up a provider: try its key or address, store it privately, and make it the default
    ///
    /// The key is asked for, or read from standard input.
    Login {
        /// A service such as openai, a provider in your settings, or `local` for the built-in model
        provider: Option<String>,
        /// The address of a server of your own. PROVIDER is then its name
        #[arg(long, value_name = "ADDRESS")]
        url: Option<String>,
    },
    /// Remove what `login` has stored for a provider
    Logout {
        /// It can be left out if there is only one
        provider: Option<String>,
    },
    /// List, add or remove MCP servers, or log in to one
    #[cfg(feature = "mcp")]
    Mcp {
        #[command(subcommand)]
        action: Option<McpAction>,
    },
    /// Show the settings in effect, and where each comes from
    Config {
        /// List every key instead
        #[arg(long)]
        keys: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a script that makes a shell complete Oriel's commands and flags
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Let this workspace's own settings name providers, start programs and widen approvals
    Trust {
        /// Withdraw that trust
        #[arg(long)]
        revoke: bool,
    },
}

#[cfg(feature = "serve")]
#[derive(Debug, clap::Args)]
pub(crate) struct ServeFlags {
    /// 0 picks a free one. The default is 7117, or a free one if that is taken
    #[arg(long, value_name = "N")]
    pub(crate) port: Option<u16>,
    /// The address to listen on. Beyond loopback, put TLS in front of it
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    pub(crate) host: std::net::IpAddr,
    /// A further name by which it may be reached, as behind a proxy. Can be repeated
    #[arg(long, value_name = "NAME")]
    pub(crate) allow_host: Vec<String>,
    /// An origin or scheme that may show the page in a frame, such as vscode-webview:
    #[arg(long, value_name = "SOURCE")]
    pub(crate) allow_frame: Vec<String>,
    /// Ask the editor that has started this for its buffers, over stdout and stdin, and end when it does
    #[arg(long)]
    pub(crate) editor: bool,
    /// The model that sessions start with, as PROVIDER/NAME or an alias
    #[arg(long)]
    pub(crate) model: Option<String>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum ModelsAction {
    /// Download a model of Ollama's, or a built-in one
    Pull {
        /// Such as ollama/qwen3:8b
        #[arg(value_name = "PROVIDER/NAME")]
        model: String,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum SessionsAction {
    /// List this workspace's sessions, the latest first
    List(ListFlags),
    /// Print a session, with what the model read and changed
    Show {
        /// Its id, or the start of that. The default is this workspace's latest
        id: Option<String>,
        /// Print JSON, with its requests
        #[arg(long)]
        json: bool,
    },
    /// Save a session as Markdown, or as JSON that can be replayed
    Export {
        /// Its id, or the start of that. The default is this workspace's latest
        id: Option<String>,
        /// The default is Markdown, or JSON for a file that is named so
        #[arg(long)]
        format: Option<Format>,
        /// Short for --format json
        #[arg(long, conflicts_with = "format")]
        json: bool,
        /// Write to this file, not to stdout
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Delete sessions, with their requests and the copies of files that they kept for undo
    Delete {
        /// Their ids, or the start of each
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    #[value(alias = "md")]
    Markdown,
    Json,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ListFlags {
    /// Those of every workspace
    #[arg(long)]
    pub(crate) all: bool,
    /// At most this many; 0 for all. The default is 50, or with --json all
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<usize>,
    /// Print JSON Lines
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Debug, Default, clap::Args)]
pub(crate) struct TurnFlags {
    /// The model, as PROVIDER/NAME or an alias
    #[arg(long)]
    pub(crate) model: Option<String>,
    /// The agent, instead of letting Oriel choose
    #[arg(long, value_name = "ID")]
    pub(crate) agent: Option<String>,
    /// Act, only plan, or go on until the goal is reached
    #[arg(long, value_parser = one_of(Mode::ALL, Mode::name))]
    pub(crate) mode: Option<Mode>,
    /// What runs without asking: reads; also edits and sandboxed commands; everything
    #[arg(long, value_parser = one_of(ApprovalMode::ALL, ApprovalMode::name))]
    pub(crate) approval: Option<ApprovalMode>,
    /// Run commands that start with these words without asking. Can be repeated
    #[arg(long, value_name = "COMMAND_PREFIX", value_parser = not_blank)]
    pub(crate) allow: Vec<String>,
    /// Spend less, the usual, or verify every change
    #[arg(long, value_parser = one_of(WorkMode::ALL, WorkMode::name))]
    pub(crate) work_mode: Option<WorkMode>,
    /// How hard a reasoning model should think
    #[arg(long, value_parser = one_of(Effort::ALL, Effort::name))]
    pub(crate) effort: Option<Effort>,
    /// A command that has to succeed before the turn ends. Implies --mode goal
    #[arg(long, value_name = "COMMAND", value_parser = not_blank)]
    pub(crate) check: Option<String>,
    /// Go on with this workspace's latest session
    #[arg(long = "continue", short = 'c', conflicts_with = "session")]
    pub(crate) resume: bool,
    /// Go on with the session that has this id, or whose id starts so
    #[arg(long, value_name = "ID")]
    pub(crate) session: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) file: PathBuf,
    pub(crate) line: NonZeroUsize,
    pub(crate) column: NonZeroUsize,
}

impl FromStr for Place {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let place = || {
            let (rest, column) = text.rsplit_once(':')?;
            let (file, line) = rest.rsplit_once(':')?;
            Some(Self { file: file.into(), line: line.parse().ok()?, column: column.parse().ok()? })
        };
        place().ok_or("write it as in src/main.rs:12:5, with both numbers from 1")
    }
}

/// A shell variable that is not set gives a command that always succeeds.
fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("name a command") } else { Ok(text.to_owned()) }
}

fn one_of<T>(all: &[T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = oriel::ai::UnknownName> + Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|text| text.parse::<T>())
}
