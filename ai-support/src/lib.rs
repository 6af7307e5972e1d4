//! Small helpers that Oriel's crates share. They may change in any release, so do not depend on them.

pub mod disk;
mod ends;
mod fences;
mod json;
mod named;

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use ends::Ends;
pub use fences::Fences;
pub use json::mend_json;
pub use named::UnknownName;

/// Adds `prompts/<id>.prompttemplate` of the calling crate to an `AiBuilder`, for each id.
#[macro_export]
macro_rules! add_prompts {
    ($ai:expr, $($id:literal),+ $(,)?) => {
        $ai$(.prompt($id, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/prompts/", $id, ".prompttemplate"))))+
    };
}

/// Locks `mutex` and ignores poison, since none of ours guards an invariant that a panic could break.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on a thread that may block. A panic in it becomes an error.
pub async fn blocking<T, E>(work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Result<T, E>
where
    T: Send + 'static,
    E: From<io::Error> + Send + 'static,
{
    tokio::task::spawn_blocking(work).await.map_err(io::Error::from)?
}

/// Replaces the file at `path` whole or not at all. Without `permissions`, it is private to the user.
///
/// The name of the draft beside it starts with a dot.
#[cfg(feature = "files")]
pub fn write_atomically(
    path: &std::path::Path,
    bytes: &[u8],
    permissions: Option<std::fs::Permissions>,
) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    io::Write::write_all(draft.as_file_mut(), bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// The candidate that `name` is most likely a slip for, if any is near enough.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name[..name.floor_char_boundary(256)].to_lowercase();
    let scored = candidates.into_iter().map(|candidate| {
        (strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase()), candidate)
    });
    let best = scored.filter(|(score, _)| *score >= 0.5).min_by(|a, b| b.0.total_cmp(&a.0));
    best.map(|(_, candidate)| candidate)
}

/// Whether `typed` is `meant` with one letter wrong, missing, added or swapped, or two in a long word.
pub fn is_slip(typed: &str, meant: &str) -> bool {
    typed.len() > 3 && strsim::osa_distance(&typed.to_lowercase(), meant) <= 1 + typed.len() / 8
}

/// Whether an environment variable or header with this name holds a credential, as far as names tell.
pub fn is_token_name(name: &str) -> bool {
    const ENDINGS: &[&str] =
        &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIALS"];
    const WORDS: &[&str] =
        &["AUTH", "AUTHORIZATION", "COOKIE", "CREDENTIAL", "SECRETS", "SSHPASS", "TOKENS"];
    const LAST_WORDS: &[&str] = &["KEY", "PASS", "PAT", "PW", "DSN", "JWT"];
    // `PWD` alone is the current folder.
    const LATER_WORDS: &[&str] = &["PASS", "PWD"];
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split(['_', '-']).collect();
    let is_token =
        |word: &&str| WORDS.contains(word) || ENDINGS.iter().any(|it| word.ends_with(it));
    words.iter().any(is_token)
        || words.last().is_some_and(|last| LAST_WORDS.contains(last))
        || words.iter().skip(1).any(|word| LATER_WORDS.contains(word))
        || ["ACCESS_KEY", "API_KEY", "PRIVATE_KEY"].iter().any(|part| name.contains(part))
}

/// Whether `word` fits `pattern`, in which `*` stands for any text.
pub fn fits_wildcards(pattern: &str, word: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == word };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = word.strip_prefix(start).and_then(|word| word.strip_suffix(end));
    let after = |inner: &'_ str, part| Some(inner.find(part)? + str::len(part));
    inner.is_some_and(|inner| {
        middle.split('*').try_fold(0, |at, part| Some(at + after(&inner[at..], part)?)).is_some()
    })
}
