/// A shell command line, and what a parser found in it. Approval rules are matched against this.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShellCommand {
    /// The line as it will run.
    pub line: String,
    /// Whether the parser understood all of it. If not, the lists below may lack something.
    pub parsed: bool,
    /// Every simple command in the line, substitutions included, as its words without quoting.
    /// A word whose value is known only at run time is `None`.
    pub commands: Vec<Vec<Option<String>>>,
    /// Commands that those may start in turn, as `rm x` for `sudo rm x`. Only deny rules see them.
    pub wrapped: Vec<Vec<Option<String>>>,
    /// Why rules for its commands are not enough to allow the line, such as a redirect to a file.
    pub concern: Option<String>,
    /// Whether it can run in a sandbox.
    pub can_sandbox: bool,
    /// Whether it can neither change anything nor read a secret: by its nature or, if it can run in a
    /// sandbox, there.
    pub only_reads: bool,
}

impl ShellCommand {
    /// A line about which nothing is known, so that no rule allows it.
    pub fn unparsed(line: impl Into<String>) -> Self {
        Self {
            line: line.into(),
            parsed: false,
            commands: Vec::new(),
            wrapped: Vec::new(),
            concern: None,
            can_sandbox: false,
            only_reads: false,
        }
    }
}
