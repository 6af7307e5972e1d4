use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::StoreError;

/// A session's id: lower-case letters and digits, so it is safe as a file name and in a URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

impl SessionId {
    pub(crate) fn random() -> Self {
        // `RandomState` is seeded by the system, so processes that start together still differ.
        let mut random = fastrand::Rng::with_seed(RandomState::new().hash_one(super::now()));
        Self(std::iter::repeat_with(|| random.digit(36)).take(12).collect())
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SessionId {
    type Error = StoreError;

    fn try_from(text: String) -> Result<Self, StoreError> {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
        if is_plain && (1..=64).contains(&text.len()) {
            return Ok(Self(text));
        }
        Err(StoreError::NotFound(format!("{:?}", ai_core::text::clip(&text, 80))))
    }
}

impl FromStr for SessionId {
    type Err = StoreError;

    fn from_str(text: &str) -> Result<Self, StoreError> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
