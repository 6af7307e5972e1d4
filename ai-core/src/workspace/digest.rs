use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::WorkspacePath;

/// The SHA-256 of some bytes, as 64 hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        let mut hex = String::with_capacity(64);
        for byte in Sha256::digest(bytes) {
            _ = write!(hex, "{byte:02x}");
        }
        Self(hex)
    }

    /// The digits. They are safe as a file name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        let valid = hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        valid.then_some(Self(hex)).ok_or("a digest is 64 hexadecimal digits")
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A file that a model was shown, and what it held then.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SeenFile {
    /// Its name in the workspace.
    pub path: String,
    /// The digest of its bytes.
    pub digest: Digest,
    /// The part that was shown, unless that was all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<Page>,
}

/// Some of a file's lines, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// The first of them.
    pub first: usize,
    /// The last of them.
    pub last: usize,
    /// How many the file has.
    pub total: usize,
}

impl SeenFile {
    /// The file at `path`, holding `bytes`.
    pub fn new(path: &WorkspacePath, bytes: &[u8]) -> Self {
        Self { path: path.name().to_owned(), digest: Digest::of(bytes), page: None }
    }
}
