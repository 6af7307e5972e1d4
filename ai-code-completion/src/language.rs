//! What the agent knows about languages.

use std::path::Path;

/// The protocol's name, the extensions, and what starts a comment.
const LANGUAGES: &[(&str, &[&str], &str)] = &[
    ("c", &["c", "h"], "//"),
    ("cpp", &["cc", "cpp", "cxx", "hh", "hpp", "hxx"], "//"),
    ("csharp", &["cs"], "//"),
    ("dart", &["dart"], "//"),
    ("elixir", &["ex", "exs"], "#"),
    ("go", &["go"], "//"),
    ("haskell", &["hs"], "--"),
    ("java", &["java"], "//"),
    ("javascript", &["js", "mjs", "cjs"], "//"),
    ("javascriptreact", &["jsx"], "//"),
    ("kotlin", &["kt", "kts"], "//"),
    ("lua", &["lua"], "--"),
    ("markdown", &["md", "markdown"], ""),
    ("php", &["php"], "//"),
    ("plaintext", &["txt"], ""),
    ("python", &["py", "pyi"], "#"),
    ("ruby", &["rb"], "#"),
    ("rust", &["rs"], "//"),
    ("scala", &["scala"], "//"),
    ("shellscript", &["sh", "bash", "zsh"], "#"),
    ("sql", &["sql"], "--"),
    ("swift", &["swift"], "//"),
    ("toml", &["toml"], "#"),
    ("typescript", &["ts", "mts", "cts"], "//"),
    ("typescriptreact", &["tsx"], "//"),
    ("yaml", &["yaml", "yml"], "#"),
    ("zig", &["zig"], "//"),
];

/// Neovim's and Helix's own names for some of them.
const OTHER_NAMES: &[(&str, &str)] =
    &[("c-sharp", "csharp"), ("text", "plaintext"), ("c++", "cpp")];

pub(crate) fn of(path: &Path) -> String {
    canonical(&path.extension().map_or("plaintext".into(), |extension| extension.to_string_lossy()))
}

/// One name for a language, whichever of its names or extensions is given.
pub(crate) fn canonical(name: &str) -> String {
    let name = name.trim().to_lowercase();
    let by_extension = LANGUAGES.iter().find(|it| it.1.contains(&&*name)).map(|it| it.0);
    let by_name = || OTHER_NAMES.iter().find(|it| it.0 == name).map(|it| it.1);
    by_extension.or_else(by_name).map_or(name.clone(), str::to_owned)
}

pub(crate) fn comment(language: &str) -> Option<&'static str> {
    LANGUAGES.iter().find(|it| it.0 == language).map(|it| it.2).filter(|mark| !mark.is_empty())
}
