//! The body of a request.

use ai_core::{Message, ModelRequest, ToolChoice, ToolSpec};
use ai_http::wire::{self, BodyWriter, CallIds, mark_for_cache};
use serde_json::{Map, Value, json};

use crate::model::AnthropicModel;
use crate::thinking::Plan;
use crate::{history, schema};

impl BodyWriter for AnthropicModel {
    fn items(&self, messages: &[Message], ids: &mut CallIds) -> Vec<Value> {
        history::turns(messages, &self.info.id, ids)
    }

    fn around(&self, request: &ModelRequest, mut turns: Vec<Value>) -> Value {
        // Writing to the cache costs more, and a lone question without tools is seldom continued.
        if !request.tools.is_empty() || request.messages.len() > 1 {
            history::mark_ends(&mut turns);
        }
        let mut body = without_conversation(self, request);
        body["messages"] = turns.into();
        wire::move_to_end(&mut body, "messages");
        body
    }
}

fn without_conversation(model: &AnthropicModel, request: &ModelRequest) -> Value {
    let abilities = &model.abilities;
    let settings = &model.settings;
    let limit = request.max_output_tokens.or(settings.max_output_tokens);
    let limit =
        limit.unwrap_or(abilities.usual_output).min(abilities.max_output.unwrap_or(u32::MAX));
    let allows_thinking = history::allows_thinking(&request.messages, &model.info.id);
    let mut plan = Plan::new(abilities, request, limit, allows_thinking);
    if model.drops_stale_thinking && plan.thinks() {
        // A summary or an edited AGENTS.md would otherwise have every later request refused.
        plan.thinking["block_binding"] = json!({ "prefix_mismatch_behavior": "drop_block" });
    }
    let temperature = request.temperature.or(settings.temperature);
    // For an exact request, it is the server's to refuse what does not go together.
    let temperature = if request.exact {
        temperature.filter(|_| abilities.temperature)
    } else {
        temperature.filter(|_| abilities.temperature && !plan.thinks()).map(|it| it.min(1.0))
    };

    let mut output = Map::new();
    output.extend(plan.effort.map(|effort| ("effort".to_owned(), effort.name().into())));
    let format = request.output_schema.as_ref().filter(|_| abilities.output_schema);
    let format = if request.sampling.strict_output {
        format.map(schema::for_strict)
    } else {
        format.and_then(schema::for_output)
    };
    let system = match format {
        Some(schema) => {
            output.insert("format".to_owned(), json!({ "type": "json_schema", "schema": schema }));
            request.system.as_str().into()
        }
        None => wire::system_with_schema(request),
    };
    let system = Some(system).filter(|system| !system.trim().is_empty());
    let mut system = Vec::from_iter(system.map(|text| json!({ "type": "text", "text": text })));
    let mut tools: Vec<_> = request.tools.iter().map(|spec| tool(spec, model)).collect();

    // Three breakpoints of the four allowed, which leaves one for `extra_body`. The cache holds tools,
    // system and messages in that order, so one mark covers the first two.
    mark_for_cache(if system.is_empty() { &mut tools } else { &mut system });

    let body = json!({
        "model": model.name,
        "stream": true,
        "max_tokens": limit,
        "temperature": temperature,
        "top_p": request.sampling.top_p,
        "stop_sequences": Some(&request.sampling.stop).filter(|stop| !stop.is_empty()),
        "thinking": plan.thinking,
        "output_config": (!output.is_empty()).then_some(output),
        "tool_choice": tool_choice(model, request),
        "tools": wire::list(tools.into_iter()),
        "system": wire::list(system.into_iter()),
    });
    wire::with_extra(body, &model.provider.options.extra_body)
}

fn tool_choice(model: &AnthropicModel, request: &ModelRequest) -> Value {
    let single_call = request.sampling.single_call;
    let mut choice = match request.tool_choice {
        _ if request.tools.is_empty() => return Value::Null,
        ToolChoice::None => return json!({ "type": "none" }),
        ToolChoice::Required if model.abilities.forced_call => json!({ "type": "any" }),
        _ if single_call => json!({ "type": "auto" }),
        _ => return Value::Null,
    };
    if single_call {
        choice["disable_parallel_tool_use"] = true.into();
    }
    choice
}

fn tool(spec: &ToolSpec, model: &AnthropicModel) -> Value {
    let schema = if spec.strict {
        schema::for_strict(&spec.parameters)
    } else {
        schema::for_tool(&spec.parameters)
    };
    let mut tool =
        json!({ "name": spec.name, "description": spec.description, "input_schema": schema });
    if spec.strict {
        tool["strict"] = true.into();
    }
    // Otherwise a long argument is held back until it is whole, and the silence counts as a stall.
    // A gateway may not know the field.
    if model.provider.is_anthropic() {
        tool["eager_input_streaming"] = true.into();
    }
    tool
}
