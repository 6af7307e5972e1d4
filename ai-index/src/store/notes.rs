//! What a model has made of each chunk, by the chunk's hash: a description or a vector.

use std::collections::{HashMap, HashSet};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use super::hash;

/// A record is its key, its length, a checksum of all three, and its bytes.
const HEADER_BYTES: usize = 16;

/// An append-only file, read whole. A torn or damaged record ends it.
pub(crate) struct Notes {
    path: Option<PathBuf>,
    state: RwLock<State>,
}

#[derive(Default)]
struct State {
    notes: HashMap<u64, Box<[u8]>>,
    good_bytes: u64,
}

impl Notes {
    /// This blocks. With no path, the notes last as long as the value.
    pub(crate) fn open(path: Option<PathBuf>) -> Self {
        let notes = Self { path, state: RwLock::default() };
        notes.catch_up();
        notes
    }

    /// Takes in what other processes have written. This blocks.
    pub(crate) fn catch_up(&self) {
        let known = self.state.read().unwrap_or_else(PoisonError::into_inner).good_bytes;
        let has_changed = |path: &&PathBuf| fs::metadata(path).map_or(0, |it| it.len()) != known;
        let Some(path) = self.path.as_ref().filter(has_changed) else { return };
        let bytes = fs::read(path).unwrap_or_default();
        let mut state = State::default();
        while let Some((key, note)) = decode(&bytes[state.good_bytes as usize..]) {
            state.good_bytes += (HEADER_BYTES + note.len()) as u64;
            state.notes.insert(key, note.into());
        }
        *self.state.write().unwrap_or_else(PoisonError::into_inner) = state;
    }

    pub(crate) fn get<T>(&self, key: u64, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        self.state.read().unwrap_or_else(PoisonError::into_inner).notes.get(&key).map(|it| read(it))
    }

    pub(crate) fn has(&self, key: u64) -> bool {
        self.get(key, |_| ()).is_some()
    }

    /// This blocks. The caller holds the lock, and has caught up.
    pub(crate) fn add(&self, notes: Vec<(u64, Vec<u8>)>) -> io::Result<()> {
        let mut state = self.state.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(path) = &self.path {
            let bytes: Vec<_> = notes.iter().flat_map(|(key, note)| encode(*key, note)).collect();
            OpenOptions::new()
                .create(true)
                .truncate(false)
                .write(true)
                .open(path)?
                .set_len(state.good_bytes)?;
            OpenOptions::new().append(true).open(path)?.write_all(&bytes)?;
            state.good_bytes += bytes.len() as u64;
        }
        state.notes.extend(notes.into_iter().map(|(key, note)| (key, note.into())));
        Ok(())
    }

    /// Drops the notes on chunks that are gone, once those are most. Until then they serve a
    /// switch back to another branch. This blocks, and the caller holds the lock.
    pub(crate) fn tidy(&self, live: &HashSet<u64>) -> io::Result<()> {
        let mut state = self.state.write().unwrap_or_else(PoisonError::into_inner);
        if state.notes.len() <= 3 * live.len() + 1000 {
            return Ok(());
        }
        state.notes.retain(|key, _| live.contains(key));
        let Some(path) = &self.path else { return Ok(()) };
        let bytes: Vec<_> = state.notes.iter().flat_map(|(key, note)| encode(*key, note)).collect();
        ai_support::write_atomically(path, &bytes, None)?;
        state.good_bytes = bytes.len() as u64;
        Ok(())
    }
}

fn checksum(key: u64, note: &[u8]) -> [u8; 4] {
    ((hash(note) ^ key ^ key >> 32) as u32).to_le_bytes()
}

fn encode(key: u64, note: &[u8]) -> Vec<u8> {
    [&key.to_le_bytes()[..], &(note.len() as u32).to_le_bytes(), &checksum(key, note), note]
        .concat()
}

fn decode(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (key, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let (check, rest) = rest.split_first_chunk()?;
    let key = u64::from_le_bytes(*key);
    let note = rest.get(..u32::from_le_bytes(*length) as usize)?;
    (*check == checksum(key, note)).then_some((key, note))
}
