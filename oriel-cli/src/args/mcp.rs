use clap::Subcommand;

#[derive(Debug, Subcommand)]
pub(crate) enum McpAction {
    /// Start each server, and show what it offers or why it fails
    List,
    /// Add a server to your settings, by its address or its command line
    Add {
        /// What its tools' names start with
        name: String,
        /// An http or https address, or after -- a program with its arguments
        #[arg(value_name = "URL | COMMAND", required = true)]
        words: Vec<String>,
        /// A variable for the program. Can be repeated
        #[arg(long, short, value_name = "NAME=VALUE")]
        env: Vec<String>,
        /// A header for the address. Can be repeated
        #[arg(long, short = 'H', value_name = "NAME: VALUE")]
        header: Vec<String>,
        /// Add it to this workspace's settings instead
        #[arg(long)]
        project: bool,
    },
    /// Take a server out of the settings, with its login
    Remove {
        /// Its name
        name: String,
    },
    /// Log in to a server with your browser
    Login {
        /// Its name
        name: String,
    },
    /// Delete the login to a server
    Logout {
        /// Its name
        name: String,
    },
}
