//! The openings of prompts, kept on disk as the network read them, so that the next process need not.
//!
//! A file holds the number of tokens, the tokens, and for each token what the network remembers of
//! it, followed by a checksum. Numbers are little-endian `u32`. Its name starts with the checksum of
//! the model. Nothing depends on these files, so one that cannot be read or written is passed over.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use crate::network::{Config, Context};

/// The most that is kept for one model. What was used longest ago goes first.
const MAX_BYTES: u64 = 1 << 30;
/// Fewer tokens than this are read as quickly as they are looked up.
const WORTHWHILE: usize = 32;

pub(crate) struct SavedPrompts {
    folder: PathBuf,
    model: String,
    token_bytes: usize,
}

impl SavedPrompts {
    pub(super) fn new(folder: PathBuf, checksum: u32, config: &Config) -> Self {
        Self { folder, model: format!("{checksum:08x}-"), token_bytes: config.bytes_per_token() }
    }

    /// Adds to `context`, which holds a start of `prompt`, as much more of it as any file has.
    pub(crate) fn restore(&self, context: &mut Context, prompt: &[u32]) {
        if let Some((shared, path, file)) = self.best(prompt, context.tokens().len()) {
            if self.import(file, context, &prompt[..shared]).is_ok() {
                _ = File::options()
                    .write(true)
                    .open(path)
                    .and_then(|it| it.set_modified(SystemTime::now()));
            } else {
                _ = fs::remove_file(path);
            }
        }
    }

    /// Keeps the first `length` tokens of `context`, unless a file has nearly all of them.
    pub(crate) fn save(&self, context: &Context, length: usize) {
        let tokens = &context.tokens()[..length];
        let fits = (length * self.token_bytes) as u64 <= MAX_BYTES / 2;
        let nearly_all = length.saturating_sub(2 * WORTHWHILE);
        if length >= WORTHWHILE
            && fits
            && self.best(tokens, nearly_all).is_none()
            && self.write(context, tokens).is_ok()
        {
            self.evict();
        }
    }

    /// The file that shares most with `prompt`, if that is well over `known` tokens, read past its tokens.
    fn best(&self, prompt: &[u32], known: usize) -> Option<(usize, PathBuf, BufReader<File>)> {
        if prompt.len() < known + WORTHWHILE {
            return None;
        }
        let open = |entry: fs::DirEntry| {
            entry.file_name().to_str().filter(|name| name.starts_with(&self.model))?;
            let mut file = BufReader::new(File::open(entry.path()).ok()?);
            let count = read_number(&mut file)
                .ok()
                .filter(|count| u64::from(*count) <= MAX_BYTES / self.token_bytes as u64)?;
            let tokens: Vec<_> =
                (0..count).map(|_| read_number(&mut file).ok()).collect::<Option<_>>()?;
            let shared = tokens.iter().zip(prompt).take_while(|(old, new)| old == new).count();
            (shared >= known + WORTHWHILE).then(|| (shared, entry.path(), file))
        };
        fs::read_dir(&self.folder)
            .ok()?
            .flatten()
            .filter_map(open)
            .max_by_key(|(shared, ..)| *shared)
    }

    fn import(
        &self,
        mut file: BufReader<File>,
        context: &mut Context,
        tokens: &[u32],
    ) -> io::Result<()> {
        let known = context.tokens().len();
        file.seek_relative((known * (self.token_bytes + size_of::<u32>())) as i64)?;
        let mut bytes = vec![0; self.token_bytes];
        for token in &tokens[known..] {
            file.read_exact(&mut bytes)?;
            if read_number(&mut file)? != crc32fast::hash(&bytes) ^ token {
                return Err(io::ErrorKind::InvalidData.into());
            }
            context.import(*token, &bytes);
        }
        Ok(())
    }

    fn write(&self, context: &Context, tokens: &[u32]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        // A temporary file is private to the user, as a project's instructions should be.
        let mut draft = BufWriter::new(tempfile::NamedTempFile::new_in(&self.folder)?);
        let head = [tokens.len() as u32].into_iter().chain(tokens.iter().copied());
        let head: Vec<_> = head.flat_map(u32::to_le_bytes).collect();
        draft.write_all(&head)?;
        let mut bytes = Vec::new();
        for (position, token) in tokens.iter().enumerate() {
            bytes.clear();
            context.export(position, &mut bytes);
            draft.write_all(&bytes)?;
            draft.write_all(&(crc32fast::hash(&bytes) ^ token).to_le_bytes())?;
        }
        let name = format!("{}{:08x}", self.model, crc32fast::hash(&head));
        draft.into_inner()?.persist(self.folder.join(name))?;
        Ok(())
    }

    /// This also clears away, in time, the files of an earlier model and the drafts of a killed process.
    fn evict(&self) {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(describe)
            .collect();
        files.sort();
        let mut total = 0;
        for (_, size, path) in files.into_iter().rev() {
            total += size;
            if total > MAX_BYTES {
                _ = fs::remove_file(path);
            }
        }
    }
}

fn read_number(file: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    file.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}
