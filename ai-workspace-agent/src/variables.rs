use std::collections::HashSet;

use ai_core::{
    AiBuilder, Attachment, BoxError, Context, Entry, FileError, Image, SeenFile, Variable,
    VariableValue, async_trait, text,
};

use crate::read;

const MAX_COMPLETIONS: usize = 100;

pub(crate) fn register(ai: AiBuilder) -> AiBuilder {
    use Simple::*;
    let simple = [Folder, Platform];
    simple
        .into_iter()
        .fold(ai.variable(File).variable(crate::Instructions::default()), AiBuilder::variable)
}

struct File;

#[async_trait]
impl Variable for File {
    fn name(&self) -> &str {
        "file"
    }

    fn description(&self) -> &str {
        "Attaches a file, a picture or a folder's listing: #file:PATH"
    }

    async fn resolve(
        &self,
        argument: Option<&str>,
        cx: &Context,
    ) -> Result<VariableValue, BoxError> {
        let files = cx.files()?;
        let path = files.resolve(argument.ok_or("name the file, as in #file:src/main.rs")?).await?;
        if files.entry(&path).await? == Some(Entry::Folder) {
            return Ok(Attachment::text(path.name(), read::listing(cx, &path, None).await?).into());
        }
        let bytes = read::existing(files, &path).await?.bytes;
        if let Some(image) = Image::from_bytes(&bytes) {
            if bytes.len() > Image::MAX_BYTES {
                return Err(format!(
                    "{path} is over the limit of 15 MiB for a picture; scale it down"
                )
                .into());
            }
            return Ok(Attachment::image(path.name(), image).into());
        }
        let file = text::decode(&bytes).ok_or_else(|| FileError::Binary(path.to_string()))?;
        let shown = cx.fit(path.name(), &file.text, cx.output_limit());
        let mut attachment = Attachment::text(path.name(), text::with_lf(&shown));
        attachment.source = (shown.len() == file.text.len()).then(|| SeenFile::new(&path, &bytes));
        Ok(attachment.into())
    }

    async fn complete(&self, prefix: &str, cx: &Context) -> Vec<String> {
        let Ok(files) = cx.files() else { return Vec::new() };
        let all = async { files.list(&files.resolve(".").await?).await }.await;
        let prefix = prefix.to_lowercase();
        let names = all.iter().flat_map(|listing| &listing.files).map(|path| path.name());
        let folders = names.clone().flat_map(|it| it.match_indices('/').map(|(at, _)| &it[..=at]));
        // Those that start so, then those whose own name does, then those that hold it anywhere.
        let ranked = names.chain(HashSet::<_>::from_iter(folders)).filter_map(|path| {
            let lower = path.to_lowercase();
            let at = lower.find(&prefix)?;
            let name = lower.trim_end_matches('/');
            let own = name.rsplit('/').next().is_some_and(|own| own.starts_with(&prefix));
            Some(((at > 0, !own, name.matches('/').count()), path))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable();
        ranked.into_iter().take(MAX_COMPLETIONS).map(|(_, name)| name.to_owned()).collect()
    }
}

/// The variables that take no argument.
enum Simple {
    Folder,
    Platform,
}

#[async_trait]
impl Variable for Simple {
    fn name(&self) -> &str {
        match self {
            Self::Folder => "workspaceFolder",
            Self::Platform => "platform",
        }
    }

    fn is_ambient(&self) -> bool {
        true
    }

    fn description(&self) -> &str {
        match self {
            Self::Folder => "The workspace's folders",
            Self::Platform => "The operating system and shell",
        }
    }

    async fn resolve(&self, _: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        Ok(VariableValue::Text(match self {
            Self::Folder => {
                let roots = cx.files()?.roots().iter().map(|root| root.to_string_lossy());
                roots.collect::<Vec<_>>().join(", ")
            }
            Self::Platform => match cx.ai().terminal() {
                Some(terminal) => format!("{}, {}", std::env::consts::OS, terminal.shell()),
                None => std::env::consts::OS.to_owned(),
            },
        }))
    }
}
