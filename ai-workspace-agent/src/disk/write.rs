//! Replaces what is at a path, so that it is never seen half written. All of this blocks.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ai_core::{Digest, FileKind, FileState};

/// Where a file's next contents are written. It follows from the name, so that it can be found
/// after a crash.
pub(super) fn partial_path(path: &Path) -> PathBuf {
    let name = Digest::of(path.file_name().unwrap_or_default().as_encoded_bytes());
    path.with_file_name(format!(".oriel-{}.tmp", &name.as_str()[..16]))
}

pub(super) fn edit(path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    put_file(path, bytes, existing.as_ref(), mode)
}

pub(super) fn restore(path: &Path, state: Option<FileState>) -> io::Result<()> {
    // A command can leave a folder read-only, as Go and `cp` of a read-only tree do.
    let folder = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(path);
    let mode = fs::metadata(folder).ok().and_then(|it| ai_support::disk::mode(&it));
    let Some(mode) = mode.filter(|mode| mode & 0o200 == 0) else { return put(path, state) };
    platform::set_mode(folder, Some(mode | 0o700))?;
    put(path, state).and(platform::set_mode(folder, Some(mode)))
}

fn put(path: &Path, state: Option<FileState>) -> io::Result<()> {
    let existing = fs::symlink_metadata(path).ok();
    let is_folder = existing.as_ref().is_some_and(Metadata::is_dir);
    let Some(FileState { bytes, mode, kind, .. }) = state else {
        let removed = if is_folder { fs::remove_dir(path) } else { fs::remove_file(path) };
        // A folder goes with its last file, or else still holds something of the user's.
        let is_fine = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty);
        return removed.or_else(|error| if is_fine(error.kind()) { Ok(()) } else { Err(error) });
    };
    if kind == FileKind::Folder {
        if existing.is_some() && !is_folder {
            fs::remove_file(path)?;
        }
        fs::create_dir_all(path)?;
        return platform::set_mode(path, mode);
    } else if is_folder {
        fs::remove_dir(path)?;
    }
    match kind {
        FileKind::Link => replace(path, |partial| platform::link(&bytes, partial)),
        _ => put_file(path, &bytes, existing.filter(Metadata::is_file).as_ref(), mode),
    }
}

/// Has `make` create the partial file, and puts that in the place of `path`.
fn replace(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    let partial = partial_path(path);
    fs::create_dir_all(folder)?;
    // Made anew, so that a link planted under this name is not followed.
    _ = fs::remove_file(&partial);
    make(&partial)
        .and_then(|()| fs::rename(&partial, path))
        .inspect_err(|_| _ = fs::remove_file(&partial))?;
    if cfg!(unix) {
        _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
    Ok(())
}

fn put_file(
    path: &Path,
    bytes: &[u8],
    old: Option<&Metadata>,
    mode: Option<u32>,
) -> io::Result<()> {
    if let Some(old) =
        old.filter(|old| platform::has_other_names(old) && !old.permissions().readonly())
    {
        return write_in_place(path, bytes, mode.filter(|_| mode != ai_support::disk::mode(old)));
    }
    replace(path, |partial| {
        let mut file = File::create_new(partial)?;
        if let Some(old) = old {
            platform::keep_attributes(&file, path, old);
        }
        platform::set_mode(partial, mode.or(old.and_then(ai_support::disk::mode)))?;
        file.write_all(bytes)?;
        file.sync_all()
    })
}

/// For a file with hard links, from which a new file would be parted.
fn write_in_place(path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    let old = fs::read(path)?;
    let write = |bytes: &[u8]| {
        let mut file = File::options().write(true).open(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    };
    // On a full disk, the old contents still fit.
    write(bytes).inspect_err(|_| _ = write(&old))?;
    platform::set_mode(path, mode)
}

#[cfg(unix)]
mod platform {
    use std::ffi::OsStr;
    use std::fs::{self, File, Metadata, Permissions};
    use std::io;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
    use std::path::Path;

    pub(super) fn has_other_names(file: &Metadata) -> bool {
        file.nlink() > 1
    }

    /// Gives `file` the owner and the extended attributes of `old`. Linux keeps access lists among those.
    pub(super) fn keep_attributes(file: &File, old: &Path, like: &Metadata) {
        // Only root can give a file away, but anyone may keep its group.
        _ = fchown(file, Some(like.uid()), Some(like.gid()))
            .or_else(|_| fchown(file, None, Some(like.gid())));
        for name in xattr::list(old).into_iter().flatten() {
            if let Ok(Some(value)) = xattr::get(old, &name) {
                // The system sets some by itself, and refuses to have them set.
                _ = xattr::FileExt::set_xattr(file, &name, &value);
            }
        }
    }

    pub(super) fn set_mode(path: &Path, mode: Option<u32>) -> io::Result<()> {
        mode.map_or(Ok(()), |mode| fs::set_permissions(path, Permissions::from_mode(mode)))
    }

    pub(super) fn link(target: &[u8], path: &Path) -> io::Result<()> {
        symlink(OsStr::from_bytes(target), path)
    }
}

#[cfg(windows)]
mod platform {
    use std::fs::{File, Metadata};
    use std::io;
    use std::os::windows::fs::{symlink_dir, symlink_file};
    use std::path::Path;

    pub(super) fn has_other_names(_: &Metadata) -> bool {
        false
    }

    pub(super) fn keep_attributes(_: &File, _: &Path, _: &Metadata) {}

    pub(super) fn set_mode(_: &Path, _: Option<u32>) -> io::Result<()> {
        Ok(())
    }

    pub(super) fn link(target: &[u8], path: &Path) -> io::Result<()> {
        let target = String::from_utf8_lossy(target).into_owned();
        let is_folder = path.parent().is_some_and(|folder| folder.join(&target).is_dir());
        if is_folder { symlink_dir(target, path) } else { symlink_file(target, path) }
    }
}
