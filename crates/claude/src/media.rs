//! The API's limits on pictures and documents.

/// The API scales down a picture with a longer side, or more tokens, than these.
pub const MAX_IMAGE_SIDE: u32 = 2576;
pub const MAX_IMAGE_TOKENS: u64 = 4784;
pub const MAX_PDF_PAGES: u32 = 600;
pub const MAX_PDF_BYTES: u64 = 32 * 1024 * 1024;
/// A page's text and its picture, on the high side of usual.
pub const PDF_PAGE_TOKENS: u64 = 3000;

const PATCH_SIDE: u32 = 28;

pub fn image_tokens(width: u32, height: u32) -> u64 {
    u64::from(width.div_ceil(PATCH_SIDE)) * u64::from(height.div_ceil(PATCH_SIDE))
}

/// The largest size of this shape that the model sees in full.
#[inline(never)]
pub fn fit_image(width: u32, height: u32) -> (u32, u32) {
    let longest = width.max(height).max(1);
    let scaled = |side: u32| {
        let scale = |length: u32| ((u64::from(length) * u64::from(side) / u64::from(longest)) as u32).max(1);
        (scale(width), scale(height))
    };
    (1..=longest.min(MAX_IMAGE_SIDE))
        .rev()
        .map(scaled)
        .find(|&(width, height)| image_tokens(width, height) <= MAX_IMAGE_TOKENS)
        .unwrap_or((1, 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pictures_shrink_only_as_far_as_needed() {
        assert_eq!(image_tokens(1920, 1080), 2691);
        assert_eq!(fit_image(1920, 1080), (1920, 1080));
        assert_eq!(fit_image(3000, 3000), (1932, 1932));
        assert_eq!(fit_image(4032, 3024), (2212, 1659));
        assert_eq!(fit_image(20_000, 2), (2576, 1));
    }
}
