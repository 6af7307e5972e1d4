//! Reads instruction files with their imports, each once, and none that a model may not see.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ai_core::text::{self, FrontMatter};
use ai_core::{Attachment, Context, Entry, FileError, Files, FolderRules};
use ai_support::blocking;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{Instructions, markdown};

const MAX_FILE_BYTES: usize = 48 << 10;
const MAX_TOTAL_BYTES: usize = 192 << 10;
const MAX_FILES: usize = 200;
const MAX_IMPORT_DEPTH: usize = 4;

/// A project's files can name only the project's. The user's can name any but a secret.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    User,
    Project,
}

/// A rule that holds only for some files.
#[derive(Clone)]
pub(super) struct PathRule {
    pub(super) real: PathBuf,
    /// Its text, without the front matter.
    pub(super) body: String,
    pub(super) owner: Owner,
    /// Where its globs start.
    pub(super) base: PathBuf,
    pub(super) globs: GlobSet,
}

pub(super) struct Reader<'a> {
    options: &'a Instructions,
    cx: &'a Context,
    pub(super) found: Vec<Attachment>,
    pub(super) path_rules: Vec<PathRule>,
    /// The real paths that have been read.
    pub(super) seen: HashSet<PathBuf>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(options: &'a Instructions, cx: &'a Context) -> Self {
        Self { options, cx, found: Vec::new(), path_rules: Vec::new(), seen: HashSet::new() }
    }

    /// Reads those of the files, and of the folders of rules, that exist.
    pub(super) async fn read_existing(
        &mut self,
        wanted: Vec<(PathBuf, Owner)>,
    ) -> Result<(), FileError> {
        let exist = self.cx.files()?.exist(wanted.iter().map(|it| it.0.clone()).collect()).await;
        for ((path, owner), _) in wanted.into_iter().zip(exist).filter(|it| it.1) {
            if path.ends_with("rules") {
                self.read_rules(&path, owner).await?;
            } else {
                self.read(&path, owner, 0).await;
            }
        }
        Ok(())
    }

    async fn read_rules(&mut self, folder: &Path, owner: Owner) -> Result<(), FileError> {
        let files = self.cx.files()?;
        let base = match owner {
            Owner::User => files.root()?,
            Owner::Project => folder.ancestors().nth(2).unwrap_or(folder),
        };
        for file in list(files, folder).await {
            let Some((real, text)) = self.open(&file, owner, 0).await else { continue };
            let (front, body) = FrontMatter::split(&text);
            match front.list("paths").or(front.list("globs")).and_then(|paths| globs(&paths)) {
                Some(globs) => {
                    let (body, base) = (body.to_owned(), base.to_owned());
                    self.path_rules.push(PathRule { real, body, owner, base, globs })
                }
                None => self.add(real, body, owner, 0).await,
            }
        }
        Ok(())
    }

    async fn read(&mut self, path: &Path, owner: Owner, depth: usize) {
        if let Some((real, text)) = self.open(path, owner, depth).await {
            self.add(real, &text, owner, depth).await;
        }
    }

    /// The file's real path and text. One that cannot be read costs only itself.
    async fn open(&self, path: &Path, owner: Owner, depth: usize) -> Option<(PathBuf, String)> {
        match self.contents(path, owner).await {
            Ok(found) => found,
            // Whoever excludes an instruction file means to have it left out.
            Err(FileError::Excluded(_)) if depth == 0 => None,
            Err(error) => {
                self.cx
                    .notice(&format!("the instructions are without {}: {error}", self.name(path)));
                None
            }
        }
    }

    /// Adds the text of the file `real` and all that it imports, unless that has been done.
    pub(super) async fn add(&mut self, real: PathBuf, text: &str, owner: Owner, depth: usize) {
        if !self.seen.insert(real.clone()) {
            return;
        }
        let name = self.name(&real);
        let (text, imports) = markdown::read(text);
        let text =
            self.cx.ai().secrets().hide(&self.cx.fit(&name, &text, MAX_FILE_BYTES)).into_owned();
        let used: usize = self.found.iter().map(|it| it.text.len()).sum();
        if self.seen.len() > MAX_FILES {
            if self.seen.len() == MAX_FILES + 1 {
                self.cx.notice(&format!(
                    "the instructions are over 200 files, so they end before {name}"
                ));
            }
            return;
        } else if used + text.len() > MAX_TOTAL_BYTES {
            return self
                .cx
                .notice(&format!("the instructions are without {name}: they are over 192 KiB"));
        }
        let only_imports = text.split_whitespace().all(|word| word.starts_with('@'));
        if !only_imports && self.found.iter().all(|it| it.text != text) {
            self.found.push(Attachment::text(name, text));
        }
        for import in imports.iter().take(MAX_FILES).filter(|_| depth < MAX_IMPORT_DEPTH) {
            let at_home = Path::new(import).strip_prefix("~").ok().zip(self.options.home.as_ref());
            let path = at_home
                .map_or_else(|| real.with_file_name(import), |(below, home)| home.join(below));
            Box::pin(self.read(&path, owner, depth + 1)).await;
        }
    }

    /// The file's real path and text. `None` if there is no file, since `@` also starts names of other things.
    async fn contents(
        &self,
        path: &Path,
        owner: Owner,
    ) -> Result<Option<(PathBuf, String)>, FileError> {
        let files = self.cx.files()?;
        let (real, bytes) = match files.resolve(path).await {
            Ok(inside) if matches!(files.entry(&inside).await?, Some(Entry::File { .. })) => {
                (inside.path().to_owned(), files.read(&inside).await?)
            }
            Ok(_) | Err(FileError::NotFound(_)) => return Ok(None),
            Err(FileError::Outside(name)) => {
                let top = self.options.above.first().cloned();
                let path = path.to_owned();
                match blocking(move || io::Result::Ok(read_outside(&path, owner, top, name))).await
                {
                    Ok(Ok(Some(found))) => found,
                    Ok(Err(error)) => return Err(error),
                    _ => return Ok(None),
                }
            }
            Err(error) => return Err(error),
        };
        let file = text::decode(&bytes).ok_or_else(|| FileError::Binary(self.name(&real)))?;
        Ok(Some((real, text::with_lf(&file.text).into_owned())))
    }

    /// From the workspace, or else from the home folder.
    fn name(&self, path: &Path) -> String {
        let root = self.cx.files().and_then(Files::root).ok();
        let steps_up =
            root.into_iter().flat_map(Path::ancestors).take(self.options.above.len() + 1);
        let from_root = steps_up.enumerate().map(|(steps, folder)| ("../".repeat(steps), folder));
        let mut starts =
            from_root.chain(self.options.home.as_deref().map(|home| ("~/".to_owned(), home)));
        let name = starts
            .find_map(|(start, folder)| Some(start + path.strip_prefix(folder).ok()?.to_str()?));
        name.unwrap_or_else(|| path.display().to_string()).replace(std::path::MAIN_SEPARATOR, "/")
    }
}

/// A file of the user's, or one in the repository `top` around the workspace. This blocks.
fn read_outside(
    path: &Path,
    owner: Owner,
    top: Option<PathBuf>,
    name: String,
) -> Result<Option<(PathBuf, Vec<u8>)>, FileError> {
    let is_readable = |real: &PathBuf| {
        real.metadata().is_ok_and(|it| it.is_file() && it.len() <= Files::MAX_BYTES)
    };
    let Some(real) = dunce::canonicalize(path).ok().filter(is_readable) else { return Ok(None) };
    let mut is_excluded = Files::is_secret(&real);
    if owner == Owner::Project {
        let Some(top) = top.filter(|top| real.starts_with(top)) else {
            return Err(FileError::Outside(name));
        };
        let mut rules = FolderRules::outside_workspace(&top)?;
        let mut parts = real.strip_prefix(&top).unwrap_or(&real).iter();
        let file = parts.next_back().unwrap_or_default();
        for folder in parts {
            rules = rules.enter(folder, true)?;
        }
        is_excluded |= rules.excludes(file, false);
    }
    if is_excluded {
        return Err(FileError::Excluded(name));
    }
    Ok(fs::read(&real).ok().map(|bytes| (real, bytes)))
}

/// The Markdown files below `folder`. Rules are often links to shared ones.
async fn list(files: &Files, folder: &Path) -> Vec<PathBuf> {
    let on_disk = folder.to_owned();
    let walk = move || {
        let entries = ignore::WalkBuilder::new(on_disk)
            .standard_filters(false)
            .follow_links(true)
            .max_depth(Some(6))
            .build();
        io::Result::Ok(Vec::from_iter(
            entries.take(10 * MAX_FILES).flatten().map(ignore::DirEntry::into_path),
        ))
    };
    let mut found = blocking(walk).await.unwrap_or_default();
    // An embedder's files need not be on this disk.
    if found.is_empty()
        && let Ok(listing) = async { files.list(&files.resolve(folder).await?).await }.await
    {
        found.extend(listing.files.iter().map(|file| file.path().to_owned()));
    }
    found.retain(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("md")));
    found.sort();
    found
}

/// `None` if there are none, or one cannot be understood. The rule then holds everywhere.
fn globs(patterns: &[String]) -> Option<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns.iter().flat_map(|it| text::split_list(it)) {
        let anywhere = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        for inside in ["", "/**"] {
            set.add(
                GlobBuilder::new(&format!("{anywhere}{pattern}{inside}"))
                    .literal_separator(true)
                    .build()
                    .ok()?,
            );
        }
    }
    set.build().ok().filter(|set| !set.is_empty())
}
