//! Copies the files that a scan has found into the mirror. All of this blocks.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};

use ai_core::text::Secrets;
use ai_core::{Digest, Files};

use super::entry::{Contents, Entry, Place};
use super::mirror::Mirror;
use super::scan::{Found, Unread, in_parallel};

/// Past these, the largest files go without a copy.
const MAX_PACKED_BYTES: u64 = 4 << 30;
const MAX_SECRET_BYTES: u64 = 32 << 20;
/// So much is read at once.
const BATCH_BYTES: u64 = 8 << 20;

enum Copy {
    Known(Contents),
    Secret(Digest, Vec<u8>),
    Compressed(Digest, Vec<u8>),
}

pub(super) fn update(mirror: &mut Mirror, found: Found, keys: &Secrets) -> io::Result<()> {
    let Found { mut updates, mut to_copy } = found;
    // Excluded files go first, so that a copy of one is known for what it is.
    to_copy.sort_unstable_by_key(|file| (!file.is_excluded, file.stat.size));
    let mut pack = BufWriter::new(mirror.pack()?);
    let mut end = pack.stream_position()?;
    let mut packed = mirror.packed_bytes;
    let mut added = HashMap::new();

    let mut files = to_copy.into_iter().peekable();
    while let Some(is_excluded) = files.peek().map(|file| file.is_excluded) {
        let room = if is_excluded {
            MAX_SECRET_BYTES.saturating_sub(mirror.secrets.values().map(|it| it.len() as u64).sum())
        } else {
            MAX_PACKED_BYTES.saturating_sub(packed)
        };
        let mut batch = Vec::new();
        let mut bytes = 0;
        while let Some(file) =
            files.next_if(|it| it.is_excluded == is_excluded && bytes < BATCH_BYTES)
        {
            let fits = file.stat.size <= Files::MAX_BYTES && bytes + file.stat.size <= room;
            bytes += if fits { file.stat.size } else { 0 };
            batch.push((file, fits));
        }
        let read = |(file, fits): (Unread, bool)| {
            let copy = if fits { copy(mirror, &file, keys) } else { None };
            (file, copy)
        };
        for (file, copy) in in_parallel(batch, read) {
            let contents = match copy {
                None => Contents::Missing,
                Some(Copy::Known(contents)) => contents,
                Some(Copy::Secret(digest, bytes)) => {
                    mirror.secrets.insert(digest.clone(), bytes);
                    Contents::Secret(digest)
                }
                Some(Copy::Compressed(digest, bytes)) => {
                    let place = *added
                        .entry(digest.clone())
                        .or_insert(Place { start: end, length: bytes.len() as u32 });
                    if place.start == end {
                        pack.write_all(&bytes)?;
                        end += bytes.len() as u64;
                        packed += bytes.len() as u64;
                    }
                    Contents::Packed(digest, place)
                }
            };
            let entry = Entry::File { stat: file.stat, contents };
            if mirror.entry(&file.path) != Some(&entry) {
                updates.push((file.path.into(), Some(entry)));
            }
        }
    }
    pack.flush()?;
    mirror.commit(updates)
}

fn copy(mirror: &Mirror, file: &Unread, keys: &Secrets) -> Option<Copy> {
    // A journal names files by text.
    file.path.to_str()?;
    let mut bytes = Vec::with_capacity(file.stat.size as usize);
    if file.stat.is_link {
        bytes = fs::read_link(&file.path).ok()?.into_os_string().into_encoded_bytes();
    } else {
        File::open(&file.path).ok()?.take(Files::MAX_BYTES + 1).read_to_end(&mut bytes).ok()?;
    }
    let digest = Digest::of(&bytes);
    let is_copy_of_secret = !bytes.is_empty() && mirror.secrets.contains_key(&digest);
    Some(match mirror.place_of(&digest) {
        _ if bytes.len() as u64 > Files::MAX_BYTES => return None,
        _ if file.is_excluded || is_copy_of_secret || keys.are_in(&bytes) => {
            Copy::Secret(digest, bytes)
        }
        Some(place) => Copy::Known(Contents::Packed(digest, place)),
        None => Copy::Compressed(digest, lz4_flex::compress_prepend_size(&bytes)),
    })
}
