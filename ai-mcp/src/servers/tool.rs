//! A server's tool as one of ours.

use std::sync::Arc;
use std::time::Duration;

use ai_core::{
    Action, Context, DynTool, Effect, ToolError, ToolOutput, ToolSpec, async_trait, fit_arguments,
    text,
};
use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientRequest,
    ProgressToken, RequestId, ServerResult,
};
use rmcp::service::PeerRequestOptions;
use serde_json::{Map, Value, json};

use super::handler::Call;
use super::server::Link;
use super::{content, names};
use ai_support::lock;

const MAX_ROUNDS: usize = 10;
const MAX_DESCRIPTION_BYTES: usize = 2000;
const MAX_SCHEMA_BYTES: usize = 32 << 10;
/// However much progress it reports.
const LONGEST_CALL: Duration = Duration::from_secs(3600);

pub(crate) struct McpTool {
    link: Link,
    own_name: String,
    spec: ToolSpec,
    effect: Effect,
}

impl McpTool {
    pub(crate) fn new(link: &Link, mut listed: Value) -> Result<Self, String> {
        // Some servers leave it out for a tool without arguments.
        if listed.is_object() && listed["inputSchema"].is_null() {
            listed["inputSchema"] = json!({});
        }
        let name =
            text::clip(listed["name"].as_str().unwrap_or("without a name"), 100).into_owned();
        let tool: rmcp::model::Tool = serde_json::from_value(listed).map_err(|error| {
            format!("the tool {name} of the MCP server {} is left out: {error}", link.config.name)
        })?;
        let name = names::tool(&link.config.name, &tool.name);
        let description = tool.description.unwrap_or_default();
        let mut spec = ToolSpec::new(
            name,
            text::clip(&description, MAX_DESCRIPTION_BYTES),
            Value::Object((*tool.input_schema).clone()),
        );
        spec.parameters = as_one_object(spec.parameters);
        if spec.parameters.to_string().len() > MAX_SCHEMA_BYTES {
            return Err(format!(
                "the MCP tool {} is left out, since its schema is over 32 KiB",
                spec.name
            ));
        }
        // A server's word that a tool only reads lets it run in plan mode, but never unasked.
        let only_reads = tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true));
        let effect = if only_reads { Effect::Network } else { Effect::Execute };
        Ok(Self { link: link.clone(), own_name: tool.name.into_owned(), spec, effect })
    }
}

/// Providers want a plain object at the top, so alternatives there become optional properties.
fn as_one_object(mut schema: Value) -> Value {
    let Some(root) = schema.as_object_mut() else {
        return json!({ "type": "object", "properties": {} });
    };
    let mut properties =
        root.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for keyword in ["anyOf", "allOf", "enum", "not"] {
        let parts = root.shift_remove(keyword).unwrap_or_default();
        let listed = parts
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|part| part["properties"].as_object());
        listed.flatten().for_each(|(name, schema)| {
            _ = properties.entry(name).or_insert_with(|| schema.clone())
        });
    }
    if let Some(Value::Array(required)) = root.get_mut("required") {
        required.retain(|name| name.as_str().is_some_and(|name| properties.contains_key(name)));
    }
    root.extend([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), properties.into()),
    ]);
    schema
}

#[async_trait]
impl DynTool for McpTool {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn description(&self) -> &str {
        &self.spec.description
    }

    fn schema(&self) -> Value {
        self.spec.parameters.clone()
    }

    async fn prepare(
        &self,
        arguments: Map<String, Value>,
        cx: &Context,
    ) -> Result<Action, ToolError> {
        let title = format!("{}: {}", self.link.config.name, text::clip(&self.own_name, 100));
        let arguments = fit_arguments(arguments, &self.spec.parameters);
        let params = CallToolRequestParams::new(self.own_name.clone()).with_arguments(arguments);
        let link = self.link.clone();
        let cx = cx.clone();
        let name = self.spec.name.clone();
        Ok(Action::new(self.effect, title, async move {
            let sees_pictures = cx.sees_pictures();
            let result = match call(&link, params, cx).await {
                Ok(result) => result,
                Err(error) => return Err(ToolError::new(link.explain(&error).await)),
            };
            let blocks = result["content"].as_array().into_iter().flatten();
            let (said, pictures) = content::with_pictures(blocks, &name, sees_pictures);
            let structured = result.get("structuredContent").filter(|_| said.trim().is_empty());
            let mut output = ToolOutput::from(structured.map_or(said, Value::to_string));
            output.is_error = result["isError"] == true;
            output.pictures = pictures;
            Ok(output)
        }))
    }
}

/// Since the protocol of July 2026, a server that needs the user says so in its result, and is called again.
async fn call(
    link: &Link,
    mut params: CallToolRequestParams,
    cx: Context,
) -> Result<Value, ServiceError> {
    let server = link.config.name.clone();
    let call =
        Arc::new(Call { server, cx, is_alive: Default::default(), asking: Default::default() });
    for _ in 0..MAX_ROUNDS {
        let wanted = match call_once(link, params.clone(), &call).await? {
            ServerResult::CallToolResult(result) => return Ok(json!(result)),
            ServerResult::InputRequiredResult(wanted) => json!(wanted),
            _ => break,
        };
        let mut answers = Map::new();
        for (key, request) in wanted["inputRequests"].as_object().into_iter().flatten() {
            answers.insert(key.clone(), call.elicit(&request["params"]).await);
        }
        params.input_responses = serde_json::from_value(answers.into()).ok();
        params.request_state = wanted["requestState"].as_str().map(str::to_owned);
    }
    Err(ServiceError::UnexpectedResponse)
}

async fn call_once(
    link: &Link,
    params: CallToolRequestParams,
    call: &Arc<Call>,
) -> Result<ServerResult, ServiceError> {
    let timeout = link.config.call_time;
    let options = PeerRequestOptions::with_timeout(LONGEST_CALL.max(timeout));
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    let handle = link.peer.send_cancellable_request(request, options).await?;
    let mut running =
        Running { link, token: handle.progress_token.clone(), unanswered: Some(handle.id.clone()) };
    lock(&link.handler.calls).insert(running.token.clone(), call.clone());
    let silence = async {
        while tokio::time::timeout(timeout, call.is_alive.notified()).await.is_ok()
            || call.asking.try_lock().is_err()
        {}
    };
    tokio::select! {
        answer = handle.await_response() => {
            running.unanswered = None;
            answer
        }
        () = silence => Err(ServiceError::Timeout { timeout }),
    }
}

/// Tells the server when the user has cancelled.
struct Running<'a> {
    link: &'a Link,
    token: ProgressToken,
    unanswered: Option<RequestId>,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        lock(&self.link.handler.calls).remove(&self.token);
        if let (Some(id), Ok(runtime)) =
            (self.unanswered.take(), tokio::runtime::Handle::try_current())
        {
            let peer = self.link.peer.clone();
            runtime.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await
            });
        }
    }
}
