//! From the editor's content blocks to a chat request.

use std::path::PathBuf;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use base64::Engine;
use oriel::ai::{Attachment, Context, FileError, Files, Image, text};
use oriel::chat::ChatRequest;
use url::Url;

use crate::client::invalid;
use crate::session::Live;

/// The request, and what the user should know about what was left out of it.
pub(crate) async fn request(
    session: &Live,
    blocks: Vec<ContentBlock>,
) -> Result<(ChatRequest, Vec<String>), Error> {
    let mut request = ChatRequest::default();
    let mut warnings = Vec::new();
    // An editor cuts a sentence where a file is mentioned. What comes after all text is only context.
    let last_text =
        blocks.iter().rposition(|block| matches!(block, ContentBlock::Text(_))).unwrap_or(0);
    for (index, block) in blocks.into_iter().enumerate() {
        let (uri, bytes) = match block {
            ContentBlock::Text(block) => {
                append(&mut request.text, &block.text);
                continue;
            }
            ContentBlock::Image(block) => {
                let image = Image::from_bytes(&decode(&block.data)?);
                let image =
                    image.ok_or_else(|| invalid("a picture has to be PNG, JPEG, GIF or WebP"))?;
                request.attachments.push(Attachment::image("image", image));
                continue;
            }
            ContentBlock::ResourceLink(link) => (link.uri, None),
            ContentBlock::Resource(block) => match block.resource {
                EmbeddedResourceResource::TextResourceContents(it) => {
                    (it.uri, Some(it.text.into_bytes()))
                }
                EmbeddedResourceResource::BlobResourceContents(it) => {
                    (it.uri, Some(decode(&it.blob)?))
                }
                _ => return Err(invalid("a resource has to hold text or a blob")),
            },
            _ => return Err(invalid("Oriel takes text, pictures, resources and links to those")),
        };
        let (name, attachment) = resource(session, &uri, bytes).await.unwrap_or_else(|why| {
            warnings.push(format!("not attached: {why}"));
            (uri, None)
        });
        let is_in_sentence =
            index < last_text || request.text.ends_with(' ') && !request.text.starts_with('/');
        if is_in_sentence || attachment.is_none() && !request.text.starts_with('/') {
            append(&mut request.text, &name);
        }
        request.attachments.extend(attachment.filter(|it| !request.attachments.contains(it)));
    }
    Ok((request, warnings))
}

fn append(text: &mut String, more: &str) {
    let is_joined = text.is_empty()
        || text.ends_with(char::is_whitespace)
        || more.starts_with(|c: char| c.is_whitespace() || ".,;:?!)".contains(c));
    text.extend([if is_joined { "" } else { "\n" }, more]);
}

fn decode(base64: &str) -> Result<Vec<u8>, Error> {
    let decoded =
        base64::engine::general_purpose::STANDARD.decode(base64.replace(['\r', '\n'], ""));
    decoded.map_err(|error| invalid(format!("a picture or blob is not valid base64: {error}")))
}

/// Its name, and its contents where they can be had. `bytes` is what the editor has sent of it.
async fn resource(
    session: &Live,
    uri: &str,
    bytes: Option<Vec<u8>>,
) -> Result<(String, Option<Attachment>), String> {
    let ai = session.chat.service().ai();
    let url = Url::parse(uri).ok();
    if let (Some(earlier), Some(variable)) =
        (uri.strip_prefix("session://"), ai.variable("session"))
    {
        let value = variable.resolve(Some(earlier), &session.chat.service().context()).await;
        return Ok((
            uri.to_owned(),
            value.map_err(|error| error.to_string())?.into_attachments(uri).pop(),
        ));
    }
    let path =
        url.as_ref().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
    let path = path.or_else(|| Some(PathBuf::from(uri)).filter(|path| path.is_absolute()));
    let part = url.as_ref().and_then(Url::fragment).map(|it| format!("#{it}")).unwrap_or_default();
    // The exclusion policy holds for what an editor sends by itself, too.
    let own = match (&path, ai.files()) {
        (Some(path), Ok(files)) => match files.resolve(path).await {
            Err(FileError::Outside(_)) if Files::is_secret(path) => {
                return Err(FileError::Excluded(path.display().to_string()).to_string());
            }
            Err(FileError::Outside(_)) if bytes.is_some() => None,
            resolved => Some(resolved.map_err(|error| error.to_string())?),
        },
        _ => None,
    };
    let name = own.as_ref().map_or_else(|| uri.to_owned(), |own| format!("{own}{part}"));
    let attachment = match (bytes, own.zip(ai.variable("file"))) {
        (Some(bytes), _) => Some(match Image::from_bytes(&bytes) {
            Some(image) => Attachment::image(&name, image),
            None => Attachment::text(
                &name,
                text::with_lf(
                    &text::decode(&bytes).ok_or_else(|| format!("{name} is not text"))?.text,
                ),
            ),
        }),
        (None, Some((own, file))) => {
            let value = file
                .resolve(Some(own.name()), &Context::new(ai))
                .await
                .map_err(|error| error.to_string())?;
            value.into_attachments(&name).pop()
        }
        (None, None) => None,
    };
    Ok((name, attachment))
}
