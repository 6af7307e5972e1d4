//! The editor's variables, under Theia's names.

use ai_core::{AiBuilder, BoxError, Context, Variable, VariableValue, async_trait, text};

use super::Focus;

const MAX_OPEN_FILES: usize = 100;

#[derive(Clone, Copy)]
enum Kind {
    Context,
    Text,
    Content,
    Absolute,
    Relative,
    Folder,
    Line,
    Open,
}

const VARIABLES: &[(&str, Kind, &str)] = &[
    ("editorContext", Kind::Context, "Attaches the editor's file, cursor and selection"),
    ("selectedText", Kind::Text, "The text that is selected in the editor"),
    ("currentFileContent", Kind::Content, "The text of the editor's file"),
    ("currentAbsoluteFilePath", Kind::Absolute, "The absolute path of the editor's file"),
    ("currentRelativeFilePath", Kind::Relative, "The path of the editor's file"),
    ("_f", Kind::Relative, "Short for currentRelativeFilePath"),
    ("currentRelativeDirPath", Kind::Folder, "The folder of the editor's file"),
    ("lineNumber", Kind::Line, "The line of the editor's cursor"),
    ("openEditors", Kind::Open, "The files that are open in the editor"),
    ("_ff", Kind::Open, "Short for openEditors"),
];

pub(super) fn register(ai: AiBuilder) -> AiBuilder {
    VARIABLES.iter().fold(ai, |ai, row| ai.variable(EditorVariable(row)))
}

struct EditorVariable(&'static (&'static str, Kind, &'static str));

#[async_trait]
impl Variable for EditorVariable {
    fn name(&self) -> &str {
        self.0.0
    }

    fn description(&self) -> &str {
        self.0.2
    }

    fn is_ambient(&self) -> bool {
        true
    }

    async fn resolve(&self, _: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        let focus = Focus::of(cx.ai());
        let limit = cx.output_limit();
        let fit = |name, whole: &str| text::with_lf(&cx.fit(name, whole, limit)).into_owned();
        Ok(VariableValue::Text(match self.0.1 {
            Kind::Context => return Ok(focus.await?.describe(false, cx).await.into()),
            Kind::Text => Some(fit("the selection", &focus.await?.selection.text))
                .filter(|selected| !selected.is_empty())
                .ok_or("nothing is selected in the editor")?,
            Kind::Content => {
                fit("the open file", &cx.files()?.read_text(&focus.await?.path).await?.text)
            }
            Kind::Absolute => focus.await?.path.path().display().to_string(),
            Kind::Relative => focus.await?.path.to_string(),
            Kind::Folder => {
                focus.await?.path.name().rsplit_once('/').map_or(".", |it| it.0).to_owned()
            }
            Kind::Line => focus.await?.lines().0.to_string(),
            Kind::Open => {
                let mut names = Vec::new();
                let open = cx.ai().editor().ok_or("no editor is connected")?.open_files().await?;
                for path in open.iter().take(MAX_OPEN_FILES) {
                    names.extend(cx.files()?.resolve(path).await.map(|path| path.to_string()));
                }
                names.join(", ")
            }
        }))
    }
}
