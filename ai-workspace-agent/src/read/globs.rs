//! Globs as models write them.

use std::path::Path;

use ai_core::{Files, ToolError, text};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// Which files are wanted. As in ripgrep, `*.rs` matches at any depth, and `!` turns a glob round.
pub(super) struct Globs {
    wanted: GlobSet,
    unwanted: GlobSet,
}

impl Globs {
    pub(super) fn parse(given: Option<&str>, files: &Files) -> Result<Self, ToolError> {
        let given = given.unwrap_or_default().trim();
        let mut sets = [GlobSetBuilder::new(), GlobSetBuilder::new()];
        for glob in text::split_list(given) {
            let pattern = glob.trim_start_matches('!');
            let pattern = match Path::new(pattern).strip_prefix(files.root()?) {
                Ok(below) => below.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
                // Files of another root go by their whole paths.
                Err(_) if files.roots().iter().any(|root| Path::new(pattern).starts_with(root)) => {
                    pattern.to_owned()
                }
                Err(_) if pattern.starts_with(['/', '~']) || pattern.starts_with("../") => {
                    return Err(ToolError::new(format!(
                        "the glob {pattern} starts outside the workspace; write it from the workspace's root"
                    )));
                }
                Err(_) => format!("**/{}", pattern.trim_start_matches("./")),
            };
            let inside = if pattern.ends_with('/') { "**" } else { "" };
            let built =
                GlobBuilder::new(&format!("{pattern}{inside}")).literal_separator(true).build()?;
            sets[usize::from(glob.starts_with('!'))].add(built);
        }
        Ok(Self { wanted: sets[0].build()?, unwanted: sets[1].build()? })
    }

    pub(super) fn fit(&self, name: &str) -> bool {
        (self.wanted.is_empty() || self.wanted.is_match(name)) && !self.unwanted.is_match(name)
    }
}
