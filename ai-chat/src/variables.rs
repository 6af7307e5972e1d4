//! Variables that tell of the service: its agents and its earlier sessions.

use std::collections::HashSet;
use std::fmt::Write;

use ai_core::{
    AiBuilder, Attachment, BoxError, Context, Digest, Variable, VariableValue, async_trait,
};

use crate::agents;
use crate::log::{SessionEvent, UserMessage};
use crate::session::ChatService;
use crate::turn::TurnContext;
use crate::view::ResponsePart;

const MAX_BYTES: usize = 24 << 10;
const MAX_COMPLETIONS: usize = 50;

pub(crate) fn register(ai: AiBuilder) -> AiBuilder {
    ai.variable(Agents("otherAgents"))
        .variable(Agents("agents"))
        .variable(Agents("chatAgents"))
        .variable(EarlierSession)
        .variable(Resource)
}

fn service(cx: &Context) -> Result<&ChatService, BoxError> {
    cx.get().ok_or_else(|| "this works only in a chat".into())
}

/// `#session:ID`, an earlier conversation as an attachment.
struct EarlierSession;

#[async_trait]
impl Variable for EarlierSession {
    fn name(&self) -> &str {
        "session"
    }

    fn description(&self) -> &str {
        "Attaches what was said in an earlier session: #session:ID"
    }

    async fn resolve(&self, id: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        let session = service(cx)?.find_session(id.ok_or("name one, as in #session:ID")?).await?;
        if cx.is_in_prompt() && session.header().workspace != service(cx)?.workspace_name() {
            return Err(
                "a prompt can name only this workspace's sessions; type #session:ID instead".into(),
            );
        }
        let mut withheld = HashSet::new();
        for event in session.live_events() {
            if let SessionEvent::MessageWithheld { text } = event {
                withheld.insert(text);
            }
        }
        let is_for_models = |message: &UserMessage| {
            !withheld.contains(&Digest::of(message.model_text().as_bytes()))
        };
        let mut out = String::new();
        for turn in session.transcript().turns().iter().filter(|it| is_for_models(&it.message)) {
            _ = write!(out, "[user]\n{}\n\n[assistant]\n", turn.message.model_text());
            for part in turn.parts() {
                _ = match part {
                    ResponsePart::Markdown(said) | ResponsePart::Code { code: said, .. } => {
                        writeln!(out, "{}", said.trim_end())
                    }
                    ResponsePart::Changes(files) => {
                        files.iter().try_for_each(|file| writeln!(out, "(changed {})", file.path))
                    }
                    ResponsePart::Steering(message) if is_for_models(message) => {
                        write!(out, "\n[user]\n{}\n\n[assistant]\n", message.model_text())
                    }
                    _ => Ok(()),
                };
            }
            out.push('\n');
        }
        let name = format!("session {}", session.id());
        let said = cx.fit(&name, &out, MAX_BYTES.min(cx.output_limit()));
        Ok(Attachment::text(name, said).into())
    }

    async fn complete(&self, prefix: &str, cx: &Context) -> Vec<String> {
        let Ok(service) = service(cx) else { return Vec::new() };
        let mut filter = service.this_workspace();
        filter.limit = Some(MAX_COMPLETIONS);
        let listed = service.list_sessions(&filter).await.unwrap_or_default().into_iter();
        listed.map(|it| it.header.id.to_string()).filter(|id| id.starts_with(prefix)).collect()
    }
}

/// The variable that lists agents, by its name. Theia has two, which list them all.
struct Agents(&'static str);

#[async_trait]
impl Variable for Agents {
    fn name(&self) -> &str {
        self.0
    }

    fn description(&self) -> &str {
        "The agents that work can be handed to"
    }

    async fn resolve(&self, _: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        let turn = cx.get::<TurnContext>();
        let roster = match turn {
            Some(turn) => &turn.setup().roster,
            None => &service(cx)?.roster().await,
        };
        let own = turn.map(TurnContext::agent).filter(|_| self.0 == "otherAgents");
        let listed = roster.enabled().filter(|it| it.takes_tasks()).map(|it| it.spec());
        Ok(agents::list(&listed.filter(|spec| Some(&*spec.id) != own).collect::<Vec<_>>()).into())
    }
}

/// `@SERVER:URI`, what a tool source has to attach.
struct Resource;

#[async_trait]
impl Variable for Resource {
    fn name(&self) -> &str {
        crate::input::RESOURCE
    }

    fn description(&self) -> &str {
        "Attaches a resource of an MCP server: @SERVER:URI"
    }

    async fn resolve(&self, name: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        let name = name.unwrap_or_default();
        let source = cx.ai().tool_sources().iter().find(|source| source.has_resource(name));
        let mut parts = source.ok_or("name it as SERVER:URI")?.read_resource(name).await?;
        for part in &mut parts {
            part.text =
                cx.fit(name, &cx.ai().secrets().hide(&part.text), cx.output_limit()).into_owned();
        }
        Ok(VariableValue::Attachments(parts))
    }
}
