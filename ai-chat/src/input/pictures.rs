//! Scales pictures down to a size that every provider takes.

use std::io::Cursor;

use ai_core::{Attachment, Image};
use base64::Engine;
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgba, RgbaImage, imageops};

/// Anthropic refuses a longer side once a conversation has more than 20 pictures.
const MAX_SIDE: u32 = 2000;
/// Anthropic's limit for one picture, which counts its base64.
const MAX_BASE64_BYTES: usize = 5_000_000;
const JPEG_QUALITY: u8 = 85;

/// Scales the pictures that are too large, and gives a notice for each.
pub(crate) async fn fit(attachments: &mut [Attachment]) -> Vec<String> {
    let mut notices = Vec::new();
    for attachment in attachments {
        let Some(image) = attachment.image.clone() else { continue };
        // One that cannot be decoded goes as it is, for the provider to take or refuse.
        if let Ok(Some((smaller, size))) = tokio::task::spawn_blocking(move || shrink(&image)).await
        {
            let name = &attachment.name;
            notices.push(format!("{name} is too large for some providers, so it is sent {size}"));
            attachment.image = Some(smaller);
        }
    }
    notices
}

/// The smaller picture and its size in words, or `None` if `image` is small enough.
fn shrink(image: &Image) -> Option<(Image, String)> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(&image.base64).ok()?;
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok()?;
    let is_photo = reader.format() == Some(ImageFormat::Jpeg);
    let mut decoder = reader.into_decoder().ok()?;
    let (width, height) = decoder.dimensions();
    let is_too_wide = width.max(height) > MAX_SIDE;
    if !is_too_wide && image.base64.len() <= MAX_BASE64_BYTES {
        return None;
    }
    // A small file can claim a size that no memory holds.
    image::Limits::default().reserve(decoder.total_bytes()).ok()?;
    let orientation = decoder.orientation().ok()?;
    let mut pixels = DynamicImage::from_decoder(decoder).ok()?;
    if is_too_wide {
        pixels = pixels.thumbnail(MAX_SIDE, MAX_SIDE);
    }
    pixels.apply_orientation(orientation);

    // PNG keeps a screenshot's text sharp.
    let png = if is_photo { None } else { as_png(&pixels) };
    let smaller =
        png.filter(|png| png.base64.len() <= MAX_BASE64_BYTES).or_else(|| as_jpeg(&pixels))?;
    let format = if smaller.media_type == "image/png" { "PNG" } else { "JPEG" };
    Some((smaller, format!("as a {format} of {} by {} pixels", pixels.width(), pixels.height())))
}

fn as_png(pixels: &DynamicImage) -> Option<Image> {
    let mut bytes = Cursor::new(Vec::new());
    pixels.write_to(&mut bytes, ImageFormat::Png).ok()?;
    Image::from_bytes(bytes.get_ref())
}

/// JPEG has no transparency, so the picture is put on white.
fn as_jpeg(pixels: &DynamicImage) -> Option<Image> {
    let mut canvas = RgbaImage::from_pixel(pixels.width(), pixels.height(), Rgba([255; 4]));
    imageops::overlay(&mut canvas, &pixels.to_rgba8(), 0, 0);
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode_image(&canvas).ok()?;
    Image::from_bytes(&bytes)
}
