//! A server's resource as attachments.

use ai_core::{Attachment, BoxError};
use rmcp::ServiceError;
use rmcp::model::ReadResourceRequestParams;
use serde_json::{Value, json};

use super::content;
use super::server::Link;

pub(super) async fn read(link: &Link, uri: &str) -> Result<Vec<Attachment>, BoxError> {
    let timeout = link.config.call_time;
    let asked =
        tokio::time::timeout(timeout, link.peer.read_resource(ReadResourceRequestParams::new(uri)));
    let answer = match asked.await.unwrap_or(Err(ServiceError::Timeout { timeout })) {
        Ok(answer) => json!(answer),
        Err(error) => return Err(link.explain(&error).await.into()),
    };
    let attachment = |part: &Value| {
        let name = format!("{}:{}", link.config.name, part["uri"].as_str().unwrap_or(uri));
        match (part["text"].as_str(), part["blob"].as_str().and_then(content::picture)) {
            (Some(text), _) => Ok(Attachment::text(name, text)),
            (None, Some(image)) => Ok(Attachment::image(name, image)),
            (None, None) => Err(format!("{name} is neither text nor a picture").into()),
        }
    };
    answer["contents"]
        .as_array()
        .filter(|parts| !parts.is_empty())
        .ok_or("it is empty")?
        .iter()
        .map(attachment)
        .collect()
}
