//! The user's own text editor.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use oriel::Environment;
use oriel::ai::text;

pub(crate) fn chosen(environment: &Environment) -> Option<&str> {
    environment.get("VISUAL").or(environment.get("EDITOR"))
}

pub(crate) fn command(editor: &str, file: &Path) -> Command {
    // A Windows path has backslashes and spaces, which are no shell syntax.
    let words = shlex::split(editor).filter(|_| !Path::new(editor).is_file());
    let words = words.unwrap_or_else(|| vec![editor.to_owned()]);
    let mut command = Command::new(words.first().map_or(editor, String::as_str));
    command.args(words.iter().skip(1)).arg(file);
    command
}

/// `draft` as the editor has saved it. `None` if that ended with a failure, as Vim's `:cq` does. This blocks.
pub(crate) fn edit(environment: &Environment, draft: &str) -> io::Result<Option<String>> {
    let editor = chosen(environment).unwrap_or(if cfg!(windows) { "notepad" } else { "vi" });
    let file = tempfile::Builder::new().prefix("oriel-").suffix(".md").tempfile()?.into_temp_path();
    fs::write(&file, draft)?;
    let status = command(editor, &file).status();
    let status = status
        .map_err(|error| io::Error::other(format!("cannot start {editor}: {error}; set EDITOR")))?;
    let saved = fs::read(&file)?;
    Ok(status
        .success()
        .then(|| text::with_lf(&text::decode_unicode(&saved).0).trim_end().to_owned()))
}
