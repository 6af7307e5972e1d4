//! Names that every provider accepts, and that no two tools share.

use ai_core::Digest;

const LONGEST: usize = 64;
const HASH_DIGITS: usize = 6;

/// `server__tool`. If that has to be changed to fit, a hash keeps it apart from its likes.
pub(crate) fn tool(server: &str, tool: &str) -> String {
    let wanted = format!("{server}__{tool}");
    let mut name = format!("{}__{}", plain(server), plain(tool));
    // Gemini wants a letter or an underscore first.
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        name.insert(0, '_');
    }
    if name != wanted || name.len() > LONGEST || server.contains("__") {
        name.truncate(LONGEST - HASH_DIGITS - 1);
        let hash = Digest::of(format!("{server}\0{tool}").as_bytes());
        name.extend(["_", &hash.as_str()[..HASH_DIGITS]]);
    }
    name
}

pub(crate) fn command(server: &str, prompt: &str) -> String {
    format!("{server}:{prompt}").replace(|c: char| c.is_whitespace() || c.is_control(), "_")
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
