//! What is at a path, as a value.

ai_support::named_enum! {
    /// What a [`FileState`] is of. Only commands make anything but files.
    #[derive(Default)]
    pub enum FileKind {
        /// A regular file.
        #[default]
        File = "file",
        /// A symbolic link. Its bytes are its target.
        Link = "link",
        /// A folder, without what it holds. It has no bytes.
        Folder = "folder",
    }
}

/// What a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileState {
    /// Its bytes.
    pub bytes: Vec<u8>,
    /// Its Unix permission bits, where they are known.
    pub mode: Option<u32>,
    /// What it is.
    pub kind: FileKind,
}

impl FileState {
    /// A file with these bytes and permission bits.
    pub fn new(bytes: impl Into<Vec<u8>>, mode: Option<u32>) -> Self {
        Self { bytes: bytes.into(), mode, kind: FileKind::File }
    }

    /// The same as a link or a folder.
    pub fn of_kind(self, kind: FileKind) -> Self {
        Self { kind, ..self }
    }

    /// Whether two states, each of which may be that of no file, differ in their modes at most.
    pub fn have_same_contents(one: &Option<Self>, other: &Option<Self>) -> bool {
        one.as_ref().map(|it| (it.kind, &it.bytes)) == other.as_ref().map(|it| (it.kind, &it.bytes))
    }
}
