//! Redraws a picture as the model should get it: upright, in sRGB, no larger than it can use, and with no metadata.

use agent::MediaKind;
use claude::media::fit_image;
use jobs::Wanted;
use js_sys::Uint8Array;
use tools::{FilePath, Kind, View};
use wasm_bindgen::Clamped;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, ImageBitmap, ImageData, ImageEncodeOptions, OffscreenCanvas, OffscreenCanvasRenderingContext2d};

use crate::workspace::kind_of;
use crate::{reader, scope};

const ADVICE: &str = "This browser cannot open the picture. Save it as a JPEG or PNG, or take a screenshot of it.";
const HEIC_ADVICE: &str = "This browser cannot open HEIC photos. Export it as a JPEG, or on an iPhone choose Settings, Camera, Formats, Most Compatible.";
/// Up to this size a picture stays lossless, which keeps small text sharp.
const MAX_PNG_BYTES: f64 = 1_500_000.0;
const JPEG_QUALITY: f64 = 0.88;
/// About 170 dots an inch, at which small print can be read.
const PAGE_SIDE: u32 = 2000;
const SMALL_SIDE: u32 = 800;

pub struct Redrawn {
    pub blob: Blob,
    pub kind: MediaKind,
    /// The width and height of what it was drawn from.
    pub original: (u32, u32),
}

pub async fn decode(blob: &Blob) -> Option<ImageBitmap> {
    scope().create_image_bitmap_with_blob(blob).ok()?.await.ok().map(JsCast::unchecked_into)
}

/// For a picture that the browser could not decode.
pub fn advice_for(media_type: &str) -> &'static str {
    if media_type == "image/heic" { HEIC_ADVICE } else { ADVICE }
}

/// A stored picture, or a page of a stored PDF.
pub async fn of_file(path: &FilePath, view: View) -> store::Result<Redrawn> {
    let document = reader::stored(path).await?;
    let bitmap = match kind_of(&document.2).await? {
        Kind::Picture(media_type) => {
            decode(&document.2.blob()).await.ok_or(format!("{path}: {}", advice_for(media_type)))?
        }
        Kind::Pdf => {
            let side = if view.region.is_some() { 2 * PAGE_SIDE } else { PAGE_SIDE };
            let (width, pixels) = reader::ask(vec![document], Wanted::Drawing { page: view.page, side }).await?;
            let pixels = Uint8Array::new(&pixels[0]).to_vec();
            let pixels =
                ImageData::new_with_u8_clamped_array(Clamped(&pixels), width).map_err(|_| "The page is empty.")?;
            scope().create_image_bitmap_with_image_data(&pixels)?.await?.unchecked_into()
        }
        _ if path.extension() == "svg" => {
            return Err(format!("{path} is an SVG. To look at a plot, make it a PNG.").into());
        }
        _ => return Err(format!("{path} is not a picture.").into()),
    };
    Ok(for_model(&bitmap, view).await?)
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

pub async fn for_model(bitmap: &ImageBitmap, view: View) -> Result<Redrawn, String> {
    let original = (bitmap.width(), bitmap.height());
    let part @ [.., width, height] =
        view.region.map_or(Ok([0, 0, original.0, original.1]), |region| region.in_pixels(original))?;
    let shrink = if view.small { width.max(height).div_ceil(SMALL_SIDE) } else { 1 };
    let (width, height) = fit_image(width / shrink, height / shrink);
    let blob = redraw(bitmap, part.map(f64::from), width, height).await.map_err(|_| ADVICE)?;
    Ok(Redrawn { blob, kind: MediaKind::Image { width, height }, original })
}

async fn redraw(
    bitmap: &ImageBitmap,
    [left, top, across, down]: [f64; 4],
    width: u32,
    height: u32,
) -> Result<Blob, JsValue> {
    let canvas = OffscreenCanvas::new(width, height)?;
    let context: OffscreenCanvasRenderingContext2d = canvas.get_context("2d")?.ok_or(JsValue::NULL)?.unchecked_into();
    let (right, bottom) = (f64::from(width), f64::from(height));
    js_sys::Reflect::set(&context, &"imageSmoothingQuality".into(), &"high".into())?;
    context.draw_image_with_image_bitmap_and_sw_and_sh_and_dx_and_dy_and_dw_and_dh(
        bitmap, left, top, across, down, 0.0, 0.0, right, bottom,
    )?;
    bitmap.close();

    let pixels = context.get_image_data(0.0, 0.0, right, bottom)?.data();
    context.set_global_composite_operation("destination-over")?;
    context.set_fill_style_str(backdrop(&pixels));
    context.fill_rect(0.0, 0.0, right, bottom);

    if is_drawing(&pixels) {
        let png = encode(&canvas, "image/png").await?;
        if png.size() <= MAX_PNG_BYTES {
            return Ok(png);
        }
    }
    encode(&canvas, "image/jpeg").await
}

async fn encode(canvas: &OffscreenCanvas, media_type: &str) -> Result<Blob, JsValue> {
    let options = ImageEncodeOptions::new();
    options.set_type(media_type);
    options.set_quality(JPEG_QUALITY);
    Ok(canvas.convert_to_blob_with_options(&options)?.await?.unchecked_into())
}

/// Pairs of neighbouring pixels from all over the picture.
///
/// Loops over them are never inlined, or the browser would spend seconds optimizing the whole job around them.
fn samples(pixels: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    pixels.chunks_exact(8).step_by(1 + pixels.len() / 400_003)
}

/// What goes behind transparent parts. White would hide a white logo.
#[inline(never)]
fn backdrop(pixels: &[u8]) -> &'static str {
    let visible = samples(pixels).filter(|pair| pair[3] > 127);
    let light = visible.clone().filter(|pair| pair[..3].iter().all(|&channel| channel > 215)).count();
    if light * 2 > visible.count() { "#444" } else { "#fff" }
}

/// Screenshots and drawings have flat areas. Photos have almost none, and are not worth trying as PNG.
#[inline(never)]
fn is_drawing(pixels: &[u8]) -> bool {
    samples(pixels).filter(|pair| pair[..4] == pair[4..]).count() * 2 >= samples(pixels).count()
}
