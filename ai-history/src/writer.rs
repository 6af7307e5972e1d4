use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ai_chat::{Record, SessionHeader, SessionId, SessionWriter, StoreError};
use ai_core::async_trait;

use crate::disk::{self, Lock, blocking, failed};
use crate::journal::{self, Journal};

pub(crate) const INBOX: &str = "inbox";

/// The right to write to the session in `folder`, unless another writer has it.
pub(crate) fn lock_session(folder: &Path, id: &SessionId) -> Result<Lock, StoreError> {
    let path = folder.join("lock");
    let file = match disk::options().create(true).truncate(false).open(&path) {
        Err(error) if disk::is_missing(&error) => return Err(StoreError::NotFound(id.to_string())),
        file => file.map_err(failed("write", &path))?,
    };
    match file.try_lock() {
        Ok(()) => Ok(Lock(file)),
        Err(TryLockError::WouldBlock) => Err(StoreError::Busy(id.clone())),
        Err(TryLockError::Error(error)) => Err(StoreError::io("lock", path, &error)),
    }
}

pub(crate) struct Writer {
    open: Arc<Open>,
    is_new: bool,
    left: Vec<(PathBuf, String)>,
}

struct Open {
    file: File,
    path: PathBuf,
    _lock: Lock,
}

impl Writer {
    pub(crate) fn open(
        folder: &Path,
        header: &SessionHeader,
        create: bool,
    ) -> Result<Self, StoreError> {
        if create {
            disk::create_folder(folder)?;
        }
        let lock = lock_session(folder, &header.id)?;
        let path = folder.join(journal::FILE);
        let is_new = match Journal::open(&path, &header.id).and_then(Journal::supported) {
            Err(StoreError::NotFound(_)) if create => true,
            opened => opened.map(|_| false)?,
        };
        let file = disk::options().create(true).truncate(is_new).open(&path);
        let open = Open { file: file.map_err(failed("write", &path))?, path, _lock: lock };
        if is_new {
            open.append(&journal::first_line(header)?)?;
        } else if !open.ends_a_line().map_err(failed("read", &open.path))? {
            open.append(b"\n")?;
        }
        let inbox = if is_new { Vec::new() } else { disk::entries(&folder.join(INBOX))? };
        let left = inbox
            .into_iter()
            .filter_map(|(_, path)| Some((path.clone(), fs::read_to_string(path).ok()?)));
        Ok(Self { open: Arc::new(open), is_new, left: left.collect() })
    }
}

impl Open {
    fn ends_a_line(&self) -> io::Result<bool> {
        let mut file = &self.file;
        let mut last = [0];
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
        Ok(last == *b"\n")
    }

    fn append(&self, bytes: &[u8]) -> Result<u64, StoreError> {
        let mut file = &self.file;
        let start = file.seek(SeekFrom::End(0)).map_err(failed("write", &self.path))?;
        // On a full disk, the part that did fit goes again.
        let written = file.write_all(bytes).inspect_err(|_| _ = file.set_len(start));
        written.map(|()| start + bytes.len() as u64).map_err(failed("write", &self.path))
    }
}

#[async_trait]
impl SessionWriter for Writer {
    async fn append(&mut self, records: &[Record]) -> Result<u64, StoreError> {
        let open = self.open.clone();
        let bytes = journal::lines(records)?;
        blocking(move || open.append(&bytes)).await
    }

    async fn sync(&mut self) -> Result<(), StoreError> {
        let open = self.open.clone();
        let is_new = std::mem::take(&mut self.is_new);
        blocking(move || {
            open.file.sync_data().map_err(failed("write", &open.path))?;
            if is_new {
                open.path.ancestors().skip(1).take(2).for_each(disk::sync_folder);
            }
            Ok(())
        })
        .await
    }

    fn left_messages(&self) -> Vec<String> {
        self.left.iter().map(|(_, message)| message.clone()).collect()
    }

    async fn forget_left_messages(&mut self) -> Result<(), StoreError> {
        let left = std::mem::take(&mut self.left);
        blocking(move || left.iter().try_for_each(|(path, _)| disk::remove(path))).await
    }
}
