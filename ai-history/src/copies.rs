//! The contents that undo needs: compressed, and stored once for all sessions. All of this blocks.
//!
//! `.copies/<sha256>` holds a letter and then either the contents in LZ4, or the digests of their chunks.
//! A large file is cut where its contents say, so an edit adds only the chunks that it touches.
//! `<id>/copies` lists all that a session needs, which is how the last one to go knows that it is the last.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ai_chat::StoreError;
use ai_core::Digest;

use crate::disk::{self, Lock, failed};

const FOLDER: &str = ".copies";
const LIST: &str = "copies";
/// Where format 1 kept each session's own copies, whole.
const OWN_FOLDER: &str = "files";
const COMPRESSED: u8 = b'z';
const CHUNKED: u8 = b'c';
const MIN_CHUNK_BYTES: usize = 32 << 10;
const USUAL_CHUNK_BYTES: usize = 64 << 10;
const MAX_CHUNK_BYTES: usize = 256 << 10;

/// The copies as the session in a folder sees them.
pub(crate) struct Copies {
    shared: PathBuf,
    session: PathBuf,
}

impl Copies {
    pub(crate) fn of(session: PathBuf) -> Self {
        Self { shared: session.with_file_name(FOLDER), session }
    }

    pub(crate) fn put(&self, files: &[(Digest, Vec<u8>)]) -> Result<(), StoreError> {
        // Shared, so that only a deletion has to wait.
        let _lock = Lock::wait(&self.shared, File::lock_shared)?;
        let mut needed = Vec::new();
        let mut written = Vec::new();
        let mut keep = |digest: Digest, kind: u8, bytes: &[u8]| {
            let path = self.shared.join(digest.as_str());
            needed.push(digest);
            // One that a crash has left half written is written again.
            if !read(&path).is_ok_and(|kept| kept.0 == kind && kept.1 == bytes) {
                write(&path, kind, bytes).map_err(failed("write", &path))?;
                written.push(path);
            }
            Ok(())
        };
        for (digest, bytes) in files {
            if bytes.len() <= MAX_CHUNK_BYTES {
                keep(digest.clone(), COMPRESSED, bytes)?;
                continue;
            }
            let mut names = String::new();
            for chunk in fastcdc::v2020::FastCDC::new(
                bytes,
                MIN_CHUNK_BYTES,
                USUAL_CHUNK_BYTES,
                MAX_CHUNK_BYTES,
            ) {
                let chunk = &bytes[chunk.offset..][..chunk.length];
                let digest = Digest::of(chunk);
                names += &format!("{digest}\n");
                keep(digest, COMPRESSED, chunk)?;
            }
            keep(digest.clone(), CHUNKED, names.as_bytes())?;
        }

        // All are written before any is synced, which lets the file system do that in few steps.
        self.note(&needed).map_err(failed("write", &self.session.join(LIST)))?;
        for path in &written {
            disk::options()
                .open(path)
                .and_then(|file| file.sync_all())
                .map_err(failed("write", path))?;
        }
        if !written.is_empty() {
            disk::sync_folder(&self.shared);
        }
        Ok(())
    }

    pub(crate) fn get(&self, digest: &Digest) -> Result<Vec<u8>, StoreError> {
        let path = self.shared.join(digest.as_str());
        let shared = read(&path).and_then(|(kind, bytes)| match kind {
            CHUNKED => self.join(&bytes),
            _ => Ok(bytes),
        });
        let own = |error| {
            fs::read(self.session.join(OWN_FOLDER).join(digest.as_str())).map_err(|_| error)
        };
        shared.or_else(own).map_err(failed("read", &path))
    }

    /// Deletes the copies that no other session needs.
    pub(crate) fn free(&self) -> Result<(), StoreError> {
        let own = listed(&self.session)?;
        let mut unneeded: HashSet<_> = own.lines().filter(|line| is_digest(line)).collect();
        let Some(store) = self.session.parent().filter(|_| !unneeded.is_empty()) else {
            return Ok(());
        };
        let _lock = Lock::wait(&self.shared, File::lock)?;
        for (_, other) in disk::entries(store)?.iter().filter(|(_, other)| *other != self.session) {
            listed(other)?.lines().for_each(|line| _ = unneeded.remove(line));
        }
        unneeded.iter().try_for_each(|name| disk::remove(&self.shared.join(name)))?;
        // Inside the lock, or two sessions that go at once would each leave a copy to the other.
        disk::remove(&self.session.join(LIST))
    }

    fn note(&self, needed: &[Digest]) -> io::Result<()> {
        let listed = listed(&self.session).map_err(io::Error::other)?;
        let mut known: HashSet<_> = listed.lines().collect();
        let new = needed.iter().filter(|digest| known.insert(digest.as_str()));
        // The line break comes first, in case the last line is torn.
        let lines: String = new.map(|digest| format!("\n{digest}")).collect();
        if !lines.is_empty() {
            let mut list =
                disk::options().create(true).append(true).open(self.session.join(LIST))?;
            list.write_all(lines.as_bytes())?;
            list.sync_all()?;
        }
        Ok(())
    }

    fn join(&self, names: &[u8]) -> io::Result<Vec<u8>> {
        let mut whole = Vec::new();
        for name in String::from_utf8_lossy(names).lines().filter(|line| is_digest(line)) {
            whole.extend(read(&self.shared.join(name))?.1);
        }
        Ok(whole)
    }
}

fn is_digest(line: &str) -> bool {
    Digest::try_from(line.to_owned()).is_ok()
}

fn listed(session: &Path) -> Result<String, StoreError> {
    let path = session.join(LIST);
    match fs::read(&path) {
        Err(error) if disk::is_missing(&error) => Ok(String::new()),
        bytes => Ok(String::from_utf8_lossy(&bytes.map_err(failed("read", &path))?).into_owned()),
    }
}

fn read(path: &Path) -> io::Result<(u8, Vec<u8>)> {
    match fs::read(path)?.split_first() {
        Some((&CHUNKED, names)) => Ok((CHUNKED, names.to_vec())),
        Some((&COMPRESSED, packed)) => Ok((COMPRESSED, decompress(packed)?)),
        _ => Err(damaged()),
    }
}

/// It does not truncate first, since another process may be writing or reading the very same bytes.
fn write(path: &Path, kind: u8, bytes: &[u8]) -> io::Result<()> {
    let mut stored = vec![kind];
    stored.extend(if kind == CHUNKED {
        bytes.to_vec()
    } else {
        lz4_flex::compress_prepend_size(bytes)
    });
    let mut file = disk::options().create(true).truncate(false).open(path)?;
    file.write_all(&stored)?;
    file.set_len(stored.len() as u64)
}

/// The size in front is checked first, since a damaged one could ask for gigabytes.
pub(crate) fn decompress(packed: &[u8]) -> io::Result<Vec<u8>> {
    let (size, packed) = lz4_flex::block::uncompressed_size(packed).map_err(|_| damaged())?;
    if size as u64 > ai_core::Files::MAX_BYTES {
        return Err(damaged());
    }
    lz4_flex::decompress(packed, size).map_err(|_| damaged())
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the copy is damaged")
}
