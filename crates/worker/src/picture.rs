//! Redraws a picture as the model should get it: upright, in sRGB, no larger than it can use, and with no metadata.

use claude::media::fit_image;
use wasm_bindgen::prelude::*;
use web_sys::{
    Blob, DedicatedWorkerGlobalScope, ImageBitmap, ImageEncodeOptions, OffscreenCanvas,
    OffscreenCanvasRenderingContext2d,
};

pub const ADVICE: &str = "This browser cannot open the picture. Save it as a JPEG or PNG, or take a screenshot of it.";
const HEIC_ADVICE: &str = "This browser cannot open HEIC photos. Export it as a JPEG, or on an iPhone choose Settings, Camera, Formats, Most Compatible.";
/// Up to this size a picture stays lossless, which keeps small text sharp.
const MAX_PNG_BYTES: f64 = 1_500_000.0;
const JPEG_QUALITY: f64 = 0.88;

pub async fn decode(blob: &Blob) -> Option<ImageBitmap> {
    let scope: DedicatedWorkerGlobalScope = js_sys::global().unchecked_into();
    scope.create_image_bitmap_with_blob(blob).ok()?.await.ok().map(JsCast::unchecked_into)
}

/// For bytes that the browser could not decode, if they are a picture.
pub fn advice_for(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [_, _, _, _, b'f', b't', b'y', b'p', brand @ ..] => {
            [b"hei", b"hev", b"mif", b"msf"].iter().any(|heif| brand.starts_with(*heif)).then_some(HEIC_ADVICE)
        }
        [0xff, 0xd8, ..] | [0x89, b'P', ..] | [b'G', b'I', b'F', ..] | [b'I', b'I', b'*', ..] | [b'M', b'M', 0, ..] => {
            Some(ADVICE)
        }
        _ => None,
    }
}

/// A screenshot of a whole page would shrink to a sliver in which nothing can be read.
pub fn check_shape(bitmap: &ImageBitmap) -> Result<(), &'static str> {
    let (width, height) = fit_image(bitmap.width(), bitmap.height());
    let is_sliver = width.min(height) < 250 && width * 5 < bitmap.width();
    if is_sliver {
        Err("It is too long and narrow for the model to read. Crop it into shorter pictures.")
    } else {
        Ok(())
    }
}

pub async fn for_model(bitmap: &ImageBitmap) -> Result<(Blob, u32, u32), JsValue> {
    let (width, height) = fit_image(bitmap.width(), bitmap.height());
    let canvas = OffscreenCanvas::new(width, height)?;
    let context: OffscreenCanvasRenderingContext2d = canvas.get_context("2d")?.ok_or(JsValue::NULL)?.unchecked_into();
    let (right, bottom) = (f64::from(width), f64::from(height));
    js_sys::Reflect::set(&context, &"imageSmoothingQuality".into(), &"high".into())?;
    context.draw_image_with_image_bitmap_and_dw_and_dh(bitmap, 0.0, 0.0, right, bottom)?;
    bitmap.close();

    let pixels = context.get_image_data(0.0, 0.0, right, bottom)?.data();
    context.set_global_composite_operation("destination-over")?;
    context.set_fill_style_str(backdrop(&pixels));
    context.fill_rect(0.0, 0.0, right, bottom);

    if is_drawing(&pixels) {
        let png = encode(&canvas, "image/png").await?;
        if png.size() <= MAX_PNG_BYTES {
            return Ok((png, width, height));
        }
    }
    Ok((encode(&canvas, "image/jpeg").await?, width, height))
}

async fn encode(canvas: &OffscreenCanvas, media_type: &str) -> Result<Blob, JsValue> {
    let options = ImageEncodeOptions::new();
    options.set_type(media_type);
    options.set_quality(JPEG_QUALITY);
    Ok(canvas.convert_to_blob_with_options(&options)?.await?.unchecked_into())
}

/// Pairs of neighbouring pixels from all over the picture.
fn samples(pixels: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    pixels.chunks_exact(8).step_by(1 + pixels.len() / 400_003)
}

/// What goes behind transparent parts. White would hide a white logo.
fn backdrop(pixels: &[u8]) -> &'static str {
    let visible = samples(pixels).filter(|pair| pair[3] > 127);
    let light = visible.clone().filter(|pair| pair[..3].iter().all(|&channel| channel > 215)).count();
    if light * 2 > visible.count() { "#444" } else { "#fff" }
}

/// Screenshots and drawings have flat areas. Photos have almost none, and are not worth trying as PNG.
fn is_drawing(pixels: &[u8]) -> bool {
    samples(pixels).filter(|pair| pair[..4] == pair[4..]).count() * 2 >= samples(pixels).count()
}
