//! A server's form, as questions to the user.

use ai_core::{Context, fit_arguments, text};
use serde_json::{Map, Value, json};

const MAX_FIELDS: usize = 30;
const FILL_IN: &str = "Answer";
const AGREE: &str = "Agree";
const DEFAULTS: &str = "Take its defaults";
const DECLINE: &str = "Decline";
const LEAVE_OUT: &str = "Leave it out";

/// The result for the parameters of `elicitation/create`. With nobody to ask, it is a cancellation.
pub(super) async fn answer(server: &str, request: &Value, cx: &Context) -> Value {
    let content = fill_in(server, request, cx).await;
    match content {
        Some(Some(content)) => json!({ "action": "accept", "content": content }),
        Some(None) => json!({ "action": "decline" }),
        None => json!({ "action": "cancel" }),
    }
}

async fn fill_in(
    server: &str,
    request: &Value,
    cx: &Context,
) -> Option<Option<Map<String, Value>>> {
    let schema = &request["requestedSchema"];
    let fields = schema["properties"].as_object().filter(|fields| fields.len() <= MAX_FIELDS)?;
    let is_required = |name: &str| {
        schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name))
    };
    let defaults = fields
        .iter()
        .filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone())));
    let mut content = Map::from_iter(defaults);
    let has_defaults = !content.is_empty()
        && fields.keys().all(|name| content.contains_key(name) || !is_required(name));

    let message = text::clip(request["message"].as_str().unwrap_or_default(), 2000);
    let mut question = format!("The MCP server {server} asks: {message}");
    if has_defaults {
        question += &format!(
            "\nIts defaults: {}",
            text::clip(&Value::from(content.clone()).to_string(), 1000)
        );
    }
    let options = [
        Some(if fields.is_empty() { AGREE } else { FILL_IN }),
        has_defaults.then_some(DEFAULTS),
        Some(DECLINE),
    ];
    match cx
        .ask(question, options.into_iter().flatten().map(str::to_owned).collect())
        .await?
        .as_str()
    {
        DEFAULTS => return Some(Some(content)),
        FILL_IN | AGREE => {}
        _ => return Some(None),
    }
    for (name, field) in fields {
        match ask_for(name, field, is_required(name), cx).await? {
            Some(value) => content.insert(name.clone(), value),
            None => content.shift_remove(name),
        };
    }
    Some(Some(content))
}

/// Asks until the answer has the field's type. The inner `None` leaves the field out.
async fn ask_for(
    name: &str,
    field: &Value,
    is_required: bool,
    cx: &Context,
) -> Option<Option<Value>> {
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let is_list = field["type"] == "array";
    let choices = choices(if is_list { &field["items"] } else { field });
    let mut options: Vec<_> = choices.iter().map(|(title, _)| title.clone()).collect();
    options.extend(field.get("default").filter(|_| choices.is_empty()).map(shown));
    options.extend((!is_required).then(|| LEAVE_OUT.to_owned()));
    let about = [
        field["title"].as_str().or(Some(name)),
        field["description"].as_str(),
        is_list.then_some("one, or several with commas"),
    ];
    let label =
        text::clip(&Vec::from_iter(about.into_iter().flatten()).join(": "), 500).into_owned();

    let one = |said: &str, kind: &Value| {
        if !choices.is_empty() {
            let is_it = |(title, value): &&(String, Value)| {
                title.eq_ignore_ascii_case(said) || shown(value) == said
            };
            return choices.iter().find(is_it).map(|(_, value)| value.clone());
        }
        let typed = fit_arguments(
            Map::from_iter([("it".to_owned(), said.into())]),
            &json!({ "properties": { "it": kind } }),
        );
        let fits = |value: &&Value| match kind["type"].as_str() {
            Some("integer") => value.is_i64(),
            Some("number") => value.is_number(),
            _ => true,
        };
        typed.get("it").filter(fits).cloned()
    };
    let mut question = label.clone();
    loop {
        let said = cx.ask(question, options.clone()).await?;
        let value = match said.trim() {
            LEAVE_OUT if !is_required => return Some(None),
            said if is_list => said.split(',').map(|it| one(it.trim(), &field["items"])).collect(),
            said => one(said, field),
        };
        if value.is_some() {
            return Some(value);
        }
        let wanted = if choices.is_empty() {
            format!("of the type {}", shown(&field["type"]))
        } else {
            "one of these".to_owned()
        };
        question = format!("{label} (it has to be {wanted})");
    }
}

/// Each value that a field can have, with its title. Empty if it can have any.
fn choices(field: &Value) -> Vec<(String, Value)> {
    if field["type"] == "boolean" {
        return vec![("Yes".to_owned(), true.into()), ("No".to_owned(), false.into())];
    }
    let items = |key: &str| field[key].as_array().into_iter().flatten();
    let plain = items("enum").map(|value| (value, value));
    let titled = items("oneOf")
        .chain(items("anyOf"))
        .map(|it| (it.get("title").unwrap_or(&it["const"]), &it["const"]));
    plain
        .chain(titled)
        .filter_map(|(title, value)| Some((title.as_str()?.to_owned(), value.clone())))
        .collect()
}
