//! The arguments of `oriel prompts`.

use clap::Subcommand;

#[derive(Debug, Subcommand)]
pub(crate) enum PromptsAction {
    /// List every prompt, and which are yours
    List {
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Print the template that is in effect
    Show { id: String },
    /// Open your copy of a prompt in $VISUAL or $EDITOR, and make it first if need be
    Edit {
        id: String,
        /// For this workspace alone, in .prompts
        #[arg(long)]
        workspace: bool,
    },
    /// Compare your prompts with the built-in ones
    Diff {
        /// Only this one
        id: Option<String>,
    },
    /// Go back to the built-in prompt. Your file is kept under another name
    Reset { id: String },
    /// Report what is wrong in your prompts, agents and skills, by file and line
    Check {
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
}
