//! What a command sees in the place of a hidden file.
//!
//! A stand-in has the file's size, mode and time, so that git does not take the file for changed.

use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ai_core::SandboxTerms;

/// Up to this size the rest is spaces. Above it, it is a hole that takes no space.
const MAX_PADDED_BYTES: u64 = 64 << 10;
const MAX_TREE_ENTRIES: usize = 5000;

pub(super) struct StandIns {
    folder: PathBuf,
    /// Only namespaces can put one file in the place of another.
    pub(super) can_replace: bool,
}

impl StandIns {
    pub(super) fn new(folder: &Path, can_replace: bool) -> Self {
        Self { folder: folder.to_owned(), can_replace }
    }

    /// `None` for a folder, which is then seen as empty.
    pub(super) fn of_file(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let Some(real) = fs::metadata(path).ok().filter(|it| self.can_replace && !it.is_dir())
        else {
            return Ok(None);
        };
        self.make((path, key(&real)), |stand_in| write(path, &real, stand_in)).map(Some)
    }

    /// A folder with a stand-in for each file in `top`. `None` if there are too many.
    pub(super) fn of_tree(&self, top: &Path) -> io::Result<Option<PathBuf>> {
        let mut entries = vec![(top.to_owned(), fs::metadata(top)?)];
        let mut next = 0;
        while let Some((folder, metadata)) = entries.get(next).cloned() {
            if entries.len() > MAX_TREE_ENTRIES || !self.can_replace {
                return Ok(None);
            } else if metadata.is_dir() {
                let inside = fs::read_dir(folder).into_iter().flatten().flatten();
                entries.extend(
                    inside.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))),
                );
            }
            next += 1;
        }
        let keys: Vec<_> = entries.iter().map(|(path, real)| (path, key(real))).collect();
        let fill = |tree: &Path| {
            for (path, real) in &entries {
                let stand_in = tree.join(path.strip_prefix(top).map_err(io::Error::other)?);
                if real.is_dir() {
                    fs::create_dir(stand_in)?;
                } else if real.is_symlink() {
                    symlink(fs::read_link(path)?, stand_in)?;
                } else {
                    write(path, real, &stand_in)?;
                }
            }
            Ok(())
        };
        self.make(keys, fill).map(Some)
    }

    /// The file or folder for `key`, which `fill` makes if it is not there yet.
    pub(super) fn make(
        &self,
        key: impl Hash,
        fill: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let path = self.folder.join(format!("{:016x}", hasher.finish()));
        if !path.exists() {
            let draft = self.folder.join(format!("draft-{:016x}", fastrand::u64(..)));
            fill(&draft)?;
            fs::rename(draft, &path)?;
        }
        Ok(path)
    }
}

fn key(real: &Metadata) -> impl Hash + use<> {
    (real.len(), real.mode(), real.mtime(), real.mtime_nsec())
}

fn write(path: &Path, real: &Metadata, stand_in: &Path) -> io::Result<()> {
    let size = real.len();
    let is_small = real.is_file() && size <= MAX_PADDED_BYTES;
    let mut text =
        if is_small && path.ends_with(".npmrc") { npm_settings(path) } else { Vec::new() };
    text.extend_from_slice(SandboxTerms::PLACEHOLDER.as_bytes());
    if is_small {
        text.resize(size.saturating_sub(1) as usize, b' ');
        text.push(b'\n');
    }
    let mut file = File::create_new(stand_in)?;
    file.write_all(&text)?;
    file.set_len(size)?;
    file.set_modified(real.modified()?)?;
    file.set_permissions(PermissionsExt::from_mode(real.mode() & 0o777))
}

/// The lines of an `.npmrc` that hold no credentials. Without them, npm would install other things.
fn npm_settings(path: &Path) -> Vec<u8> {
    let is_setting = |line: &&str| {
        line.split_once('=').is_some_and(|(name, value)| {
            let is_name =
                |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-@:[]".contains(c);
            name.trim().chars().all(is_name)
                && !ai_support::is_token_name(name.trim())
                && !["auth", "otp"].iter().any(|word| name.contains(word))
                && !super::plan::has_password(value)
        })
    };
    let text = fs::read_to_string(path).unwrap_or_default();
    text.lines().filter(is_setting).flat_map(|line| [line, "\n"]).collect::<String>().into_bytes()
}
