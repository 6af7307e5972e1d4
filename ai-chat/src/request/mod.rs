//! From what the user types to what the model reads.

mod complete;
mod parse;
#[cfg(feature = "pictures")]
mod pictures;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ai_core::{FileError, Prompts, VariableValue};

pub use complete::{CommandInfo, InputCompletion};
pub use parse::{Marker, MarkerKind};

use crate::agent::Roster;
use crate::{ChatError, ChatRequest, ChatService, SelectionReason, Session, UserMessage};

const MAX_MESSAGE_BYTES: usize = 32 << 20;
const MAX_MARKERS: usize = 256;

/// What a request asks for besides its message.
#[derive(Debug, Default)]
pub(crate) struct Asked {
    pub(crate) agent: Option<(String, SelectionReason)>,
    pub(crate) tools: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) slow: SlowVariables,
    pub(crate) source_notices: Vec<String>,
}

/// Variables to resolve once the message is stored.
#[derive(Debug, Default)]
pub(crate) struct SlowVariables {
    /// Each name with its argument.
    pub(crate) wanted: Vec<(String, Option<String>)>,
    /// The message without their markers.
    pub(crate) message: String,
}

/// The prompts that are slash commands: by name, their id and description.
fn prompt_commands(prompts: &Prompts) -> BTreeMap<String, (String, String)> {
    let command = |id: &str| {
        let metadata = prompts.metadata(id).ok().filter(|metadata| metadata.is_command)?;
        let description = metadata.command_description.or(metadata.description).unwrap_or_default();
        Some((metadata.command_name.unwrap_or_else(|| id.to_owned()), (id.to_owned(), description)))
    };
    prompts.ids().into_iter().filter_map(command).collect()
}

impl ChatService {
    /// The markers in a request, in order, for an input box to highlight.
    ///
    /// A marker starts the text or follows white space, lies outside code, and names something that
    /// exists. Anything else is text.
    pub async fn parse(&self, text: &str) -> Vec<Marker> {
        let has_long_form = text.contains("#prompt:");
        let has_command =
            has_long_form || text.split_whitespace().any(|word| word.starts_with(['/', '@']));
        let prompts = if has_command { Some(self.ai().prompts().await) } else { None };
        let roster = prompts.as_ref().map(|prompts| Roster::new(self, prompts));
        let commands = prompts.as_ref().map(prompt_commands).unwrap_or_default();
        let sourced = if has_command { self.ai().sourced_commands() } else { Vec::new() };
        // In the middle of a line, `/next` is more likely a folder than one of our own prompts.
        let firsts = text
            .lines()
            .filter_map(|line| line.split_whitespace().find(|word| !word.starts_with('@')));
        let firsts: HashSet<_> = firsts.filter_map(|word| word.strip_prefix('/')).collect();
        let is_meant = |name: &str, id: &String| {
            has_long_form
                || firsts.contains(name)
                || prompts.as_ref().is_some_and(|it| it.is_customized(id))
        };
        let mentioned = std::sync::Mutex::new(BTreeSet::new());
        let lookup = |sigil, name: &str| match sigil {
            parse::PATH => {
                ai_support::lock(&mentioned).insert(name.to_owned());
                None
            }
            '@' => Some(roster.as_ref()?.find(name)?.spec().id.clone()),
            '#' => Some(self.ai().variable(name)?.name().to_owned()),
            '~' => Some(self.ai().tool(name)?.name().to_owned()),
            _ if commands.contains_key(name) => {
                Some(commands.get(name)?.0.clone()).filter(|id| is_meant(name, id))
            }
            _ if sourced.iter().any(|command| command.name() == name) => Some(name.to_owned()),
            _ => prompts
                .as_ref()?
                .contains(name)
                .then(|| name.to_owned())
                .filter(|id| is_meant(name, id)),
        };
        // Looking at files takes a wait, so the first pass only gathers their names.
        let markers = parse::parse(text, &lookup);
        let mentioned = std::mem::take(&mut *ai_support::lock(&mentioned));
        match self.existing(mentioned).await {
            paths if paths.is_empty() => markers,
            paths => parse::parse(text, &|sigil, name| match sigil {
                parse::PATH => paths.get(name).cloned(),
                _ => lookup(sigil, name),
            }),
        }
    }

    /// An excluded file counts, so that the user is told why it is not attached.
    async fn existing(&self, paths: BTreeSet<String>) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        let (Ok(files), Some(_)) = (self.ai().files(), self.ai().variable(parse::FILE)) else {
            return found;
        };
        for path in paths.into_iter().filter(|path| !path.is_empty()).take(MAX_MARKERS + 1) {
            let entry = async { files.entry(&files.resolve(&path).await?).await }.await;
            if matches!(entry, Ok(Some(_)) | Err(FileError::Excluded(_))) {
                found.insert(path);
            }
        }
        found
    }
}

/// Resolves a request's markers. What they stand for is not scanned again.
pub(crate) async fn compose(
    session: &Session,
    request: ChatRequest,
) -> Result<(UserMessage, Asked), ChatError> {
    let ChatRequest { text: input, mut attachments } = request;
    check_size(input.len(), &attachments)?;
    let service = &session.0.service;
    // A marker may name what only a server knows.
    let may_name_one = session.script().is_none()
        && input.split_whitespace().any(|word| word.starts_with(['/', '~']));
    let source_notices =
        if may_name_one { service.ai().refresh_sources().await } else { Vec::new() };
    let markers = service.parse(&input).await;
    if markers.len() > MAX_MARKERS {
        let problem = "the message has more than 256 markers; put pasted text in a code fence";
        return Err(ChatError::Invalid(problem.to_owned()));
    }
    let (notify, notices) = std::sync::mpsc::channel();
    let cx = service
        .context()
        .with_output_limit(4 * service.0.limits.tool_output_bytes)
        .with_notices(move |text| _ = notify.send(text.to_owned()));
    let (mut asked, mut text, mut done) =
        (Asked { source_notices, ..Asked::default() }, String::new(), 0);
    let mut unsaid = Vec::new();
    for Marker { span, kind } in markers {
        text.push_str(&input[done..span.start]);
        done = span.end;
        match kind {
            MarkerKind::Agent(id) => {
                asked.agent = Some((id, SelectionReason::Mentioned));
                done = input.len() - input[done..].trim_start_matches(' ').len();
            }
            MarkerKind::Tool(name) => {
                text.push_str(&name);
                asked.tools.push(name);
            }
            MarkerKind::Command { prompt, arguments } => {
                if let Some(command) =
                    service.ai().sourced_commands().iter().find(|it| it.name() == prompt)
                {
                    let expanded = command.expand(&arguments, &cx).await;
                    text.push_str(
                        &expanded.map_err(|error| ChatError::Invalid(error.to_string()))?,
                    );
                    check_size(text.len(), &attachments)?;
                    continue;
                }
                let prompts = session.prompts().await;
                let resolved = prompts.render_command(&prompt, &arguments, &cx).await?;
                session.0.rehearsal.iter().for_each(|rehearsal| rehearsal.note(&resolved));
                let (roster, meant_for) =
                    (Roster::new(service, &prompts), prompts.metadata(&prompt)?.command_agents);
                let meant_for = meant_for.iter().find_map(|name| roster.get(name).ok());
                asked.agent = asked
                    .agent
                    .or(meant_for.map(|agent| (agent.spec().id.clone(), SelectionReason::Routed)));
                text.push_str(&resolved.text);
                // Words that the template has no place for are still the user's.
                let raw = prompts.raw(&prompt)?;
                if !arguments.is_empty() && !raw.contains("$ARGUMENTS") && !raw.contains("$1") {
                    text.extend(["\n\n", &arguments]);
                }
                asked.tools.extend(resolved.tools);
                asked.warnings.extend(resolved.warnings);
            }
            MarkerKind::Variable { name, argument } => {
                let Some(variable) = service.ai().variable(&name) else { continue };
                if variable.is_slow() {
                    // `#symbol:Parser` reads as `Parser`.
                    let word = argument.as_deref().filter(|it| it.parse::<u64>().is_err());
                    unsaid.extend(word.is_none().then(|| text.len()..text.len() + name.len()));
                    text.push_str(word.unwrap_or(&name));
                    if !asked.slow.wanted.contains(&(name.clone(), argument.clone())) {
                        asked.slow.wanted.push((name, argument));
                    }
                    continue;
                }
                match variable.resolve(argument.as_deref(), &cx).await {
                    Ok(VariableValue::Text(value)) => text.push_str(&value),
                    Ok(value) => {
                        for (index, attachment) in
                            value.into_attachments(&name).into_iter().enumerate()
                        {
                            text.extend([if index > 0 { ", " } else { "" }, &attachment.name]);
                            if !attachments.contains(&attachment) {
                                attachments.push(attachment);
                            }
                        }
                    }
                    Err(error) => {
                        text.push_str(&input[span.clone()]);
                        asked.warnings.push(format!("{} is sent as text: {error}", &input[span]));
                    }
                }
            }
        }
        check_size(text.len(), &attachments)?;
    }
    text.push_str(&input[done..]);
    asked.warnings.extend(notices.try_iter());
    #[cfg(feature = "pictures")]
    asked.warnings.extend(pictures::fit(&mut attachments).await);
    // An agent such as `@todos` may need no more than its name.
    if text.trim().is_empty() && attachments.is_empty() && asked.agent.is_some() {
        text.clone_from(&input);
    } else if text.trim().is_empty() && attachments.is_empty() {
        return Err(ChatError::Invalid("the message is empty; say what you would like".to_owned()));
    }
    if !asked.slow.wanted.is_empty() {
        asked.slow.message.clone_from(&text);
        unsaid.into_iter().rev().for_each(|name| asked.slow.message.replace_range(name, ""));
    }
    let resolved = (text != input).then_some(text);
    Ok((UserMessage { input, resolved, attachments, notes: Vec::new() }, asked))
}

fn check_size(text_bytes: usize, attachments: &[ai_core::Attachment]) -> Result<(), ChatError> {
    let size = |it: &ai_core::Attachment| {
        it.text.len() + it.image.as_ref().map_or(0, |it| it.base64.len())
    };
    if text_bytes + attachments.iter().map(size).sum::<usize>() <= MAX_MESSAGE_BYTES {
        return Ok(());
    }
    let problem =
        "the message is over 32 MiB with its attachments; name a file for the agent to read";
    Err(ChatError::Invalid(problem.to_owned()))
}
