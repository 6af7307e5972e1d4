//! The files that are taken to hold secrets, going by their names.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::Path;

const NAMES: &[&str] = &[
    ".env",
    ".envrc",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    "credentials.json",
    "credentials.toml",
];
/// Keys are often named for their host, as `id_ed25519_github`.
const KEY_PREFIXES: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const ENV_PREFIXES: &[&str] = &[".env.", ".env-", ".env_", ".envrc."];
const EXTENSIONS: &[&str] =
    &["env", "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "tfstate"];
const FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube"];
/// `.env.example` and its like are made to be shared.
const SAMPLE_ENDINGS: &[&str] = &["example", "sample", "template", "dist"];
const BACKUP_ENDINGS: &[&str] =
    &["bak", "backup", "bk", "copy", "old", "orig", "prev", "save", "swo", "swp", "tmp"];

pub(super) fn is_secret(path: &Path, is_folder: bool) -> bool {
    let mut names = path.iter();
    names.next_back().is_some_and(|name| is_secret_name(name, is_folder))
        || names.any(|folder| is_secret_name(folder, true))
}

pub(super) fn is_secret_name(name: &OsStr, is_folder: bool) -> bool {
    let mut name = name.to_string_lossy();
    // `.ENV` opens `.env` on most Windows and macOS disks.
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        name = Cow::Owned(name.to_ascii_lowercase());
    }
    if is_folder {
        return FOLDERS.contains(&&*name);
    }
    let name = original(&name);
    // Vim keeps `NAME` in `.NAME.swp`.
    is_original_secret(&name) || name.strip_prefix('.').is_some_and(is_original_secret)
}

fn is_original_secret(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    NAMES.contains(&name)
        || EXTENSIONS.contains(&extension)
        || starts(KEY_PREFIXES) && extension != "pub"
        || starts(ENV_PREFIXES) && !SAMPLE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The name of the file of which `name` would be an editor's, a tool's or a file manager's copy.
fn original(name: &str) -> Cow<'_, str> {
    let is_mark = |word: &str| {
        let word =
            word.trim_matches(['(', ')', '~']).trim_end_matches(|c: char| c.is_ascii_digit());
        word.is_empty() || BACKUP_ENDINGS.contains(&word)
    };
    let without_marks = |mut name| {
        while let Some((start, _)) = str::rsplit_once(name, ['.', ' ', '-', '_'])
            .filter(|(start, end)| !start.is_empty() && is_mark(end))
        {
            name = start;
        }
        name
    };
    let name = without_marks(name.trim_matches(['~', '#']));
    // File managers put their mark before the extension, as in `credentials (1).json`.
    match name.rsplit_once('.').filter(|(stem, _)| stem.contains(' ')) {
        Some((stem, extension)) => format!("{}.{extension}", without_marks(stem)).into(),
        None => name.into(),
    }
}

/// The usual names as glob patterns, with those of the usual copies.
pub(super) fn patterns() -> Vec<String> {
    let names = NAMES.iter().map(|name| (*name).to_owned());
    let prefixed = KEY_PREFIXES.iter().chain(ENV_PREFIXES).map(|prefix| format!("{prefix}*"));
    let extended = EXTENSIONS.iter().map(|extension| format!("*.{extension}"));
    let inside = FOLDERS.iter().map(|folder| format!("**/{folder}/**"));
    let with_copies = |name: String| {
        let copies = ["~", ".bak", ".backup", ".old", ".orig"].map(|end| format!("{name}{end}"));
        copies.into_iter().chain([name])
    };
    names.chain(extended).flat_map(with_copies).chain(prefixed).chain(inside).collect()
}
