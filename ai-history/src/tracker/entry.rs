//! What is known of one name in a folder.

use std::fs::Metadata;
use std::time::Duration;

use ai_core::Digest;
use ai_support::disk;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Entry {
    File {
        stat: Stat,
        contents: Contents,
    },
    Folder {
        mode: Option<u32>,
        /// Git ignores it. Only what is lost in it counts as a change.
        is_ignored: bool,
    },
    /// A folder that is not looked into.
    LeftOut {
        /// The user is told when it goes.
        is_missed: bool,
        /// How many names an ignored folder holds. The user is told when there are fewer.
        names: usize,
    },
}

/// What tells whether a file or link has changed. Times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stat {
    pub(super) is_link: bool,
    pub(super) mode: Option<u32>,
    pub(super) size: u64,
    pub(super) inode: u64,
    pub(super) modified: u64,
    pub(super) changed: u64,
    /// When it was made, if that is known and it has no other name.
    pub(super) born: Option<u64>,
    /// It had only just changed, and so could have again without moving its times.
    pub(super) is_fresh: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Contents {
    Packed(Digest, Place),
    /// In the memory of the processes that have read it.
    Secret(Digest),
    /// It is too large, or cannot be read.
    Missing,
}

/// Where in the pack a copy is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Place {
    pub(super) start: u64,
    pub(super) length: u32,
}

impl Contents {
    pub(super) fn digest(&self) -> Option<&Digest> {
        match self {
            Self::Packed(digest, _) | Self::Secret(digest) => Some(digest),
            Self::Missing => None,
        }
    }
}

impl Stat {
    pub(super) fn of(metadata: &Metadata) -> Self {
        let nanos = |time: std::io::Result<std::time::SystemTime>| {
            Some(nanoseconds(time.ok()?.duration_since(std::time::UNIX_EPOCH).ok()?))
        };
        #[cfg(unix)]
        let (inode, has_one_name) = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.nlink() == 1)
        };
        // A file keeps its time of birth when it is moved, which is what the inode is wanted for.
        #[cfg(not(unix))]
        let (inode, has_one_name) = (nanos(metadata.created()).unwrap_or(0), true);
        Self {
            is_link: metadata.is_symlink(),
            mode: disk::mode(metadata).filter(|_| !metadata.is_symlink()),
            size: metadata.len(),
            inode,
            modified: nanos(metadata.modified()).unwrap_or(0),
            changed: disk::changed(metadata).map_or(0, nanoseconds),
            born: nanos(metadata.created()).filter(|_| has_one_name),
            is_fresh: disk::version(metadata).is_none(),
        }
    }
}

pub(super) fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos() as u64
}
