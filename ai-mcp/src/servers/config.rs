use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use ai_http::HttpOptions;

/// How to reach one server.
#[derive(Clone)]
#[non_exhaustive]
pub struct McpServer {
    /// What its tools' and prompts' names start with.
    pub name: String,
    /// Where it is.
    pub transport: Transport,
    /// For a program, more environment variables. For a URL, more headers.
    pub values: Vec<(String, String)>,
    /// Where a program runs.
    pub folder: Option<PathBuf>,
    /// Environment variables that a program does not inherit, such as providers' keys.
    pub hidden_variables: Vec<OsString>,
    /// The proxy for a URL.
    pub http: HttpOptions,
    /// For a URL, how the user logs in.
    pub oauth: OAuth,
    /// How long a turn waits for it to start. It then goes on without it. The default is 10 seconds.
    pub start_wait: Duration,
    /// How long a call may go without an answer or a sign of progress. The default is two minutes.
    pub call_time: Duration,
}

/// How Oriel gets a token for a server. Most need only the `file`.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct OAuth {
    /// Where the tokens are kept. Without it, there is no [login](McpServer::login).
    pub file: Option<PathBuf>,
    /// For a server that takes only clients that it knows. Otherwise Oriel registers itself.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<String>,
    /// The address of a client's metadata document, which serves as an id where the server takes that.
    pub client_metadata_url: Option<String>,
    /// What to ask for, if not what the server names.
    pub scopes: Vec<String>,
    /// The port on this machine to which the browser comes back. With 0, any.
    pub port: u16,
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth").field("file", &self.file).finish_non_exhaustive()
    }
}

/// Where a server is.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// A program with its arguments, which speaks on its standard input and output.
    Program(PathBuf, Vec<String>),
    /// A streamable HTTP endpoint.
    Url(String),
}

impl McpServer {
    /// A program to start.
    pub fn program(
        name: impl Into<String>,
        program: impl Into<PathBuf>,
        arguments: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self::new(name.into(), Transport::Program(program.into(), arguments))
    }

    /// A server that is running already.
    pub fn url(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(name.into(), Transport::Url(url.into()))
    }

    fn new(name: String, transport: Transport) -> Self {
        let start_wait = Duration::from_secs(10);
        let call_time = Duration::from_secs(120);
        Self {
            name,
            transport,
            values: Default::default(),
            folder: Default::default(),
            hidden_variables: Default::default(),
            http: Default::default(),
            oauth: Default::default(),
            start_wait,
            call_time,
        }
    }

    /// `said` without this server's keys. A server or a library may repeat them in an error.
    pub(crate) fn without_secrets(&self, said: &str) -> String {
        let in_url = match &self.transport {
            Transport::Url(url) => url.split_once('?').map(|(_, query)| query),
            Transport::Program(..) => None,
        };
        let values = self.values.iter().map(|(_, value)| value.trim_start_matches("Bearer "));
        let secrets = values.chain(in_url).filter(|secret| secret.len() >= 8);
        let said = secrets.fold(said.to_owned(), |said, secret| said.replace(secret, "[key]"));
        ai_core::text::keep_ends(said.trim(), 600).into_owned()
    }
}

// Arguments, URLs and values can all hold keys.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").field("name", &self.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Self::Url(_)) { "Url" } else { "Program" })
    }
}
