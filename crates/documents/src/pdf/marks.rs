//! Collects what a page draws: glyphs, the straight lines that may rule a table, and how much else.

use hayro::hayro_interpret::font::{Glyph as Drawn, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::{BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, SoftMask};
use hayro::hayro_syntax::object::{self, Dict};
use hayro::kurbo::{BezPath, PathSeg, Point, Rect, Shape, Vec2};
use unicode_normalization::UnicodeNormalization;

/// Glyphs are drawn on a grid of this many units to the em.
const EM: f64 = 1000.0;
/// A filled shape that is thinner, in points, is a line.
const THIN: f64 = 2.5;

pub struct Glyph {
    pub text: String,
    /// Where it starts on its baseline, from the top left of the page.
    pub at: Point,
    /// The way in which its line runs, of length 1.
    pub direction: Vec2,
    pub advance: f64,
    pub size: f64,
}

#[derive(Default)]
pub struct Marks {
    pub glyphs: Vec<Glyph>,
    /// How many glyphs stand for no known character.
    pub unknown: usize,
    /// Horizontal and vertical lines.
    pub rules: Vec<Rect>,
    /// Curves, slopes and bars, as a chart has.
    pub shapes: usize,
    pub picture_area: f64,
    /// What the glyphs of this stretch say, where the file spells it out.
    actual_text: Option<String>,
}

fn text_of(glyph: &Drawn) -> Option<String> {
    let text = match glyph.as_unicode()? {
        BfString::Char(c) => c.to_string(),
        BfString::String(text) => text,
    };
    // Ligatures, and the radicals that some fonts give for the characters that look like them.
    let is_stand_in = |c| matches!(c, '\u{fb00}'..='\u{fb06}' | '\u{2e80}'..='\u{2fdf}' | '\u{a0}');
    Some(if text.contains(is_stand_in) { text.nfkc().collect() } else { text }).filter(|text| !text.contains('\0'))
}

impl Device<'_> for Marks {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, _: &DrawMode) {
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        for glyph in run.glyphs() {
            let advance = match &**glyph {
                Drawn::Outline(outline) => outline.advance_width(),
                Drawn::Type3(drawn) => drawn.advance_width(),
            };
            let text = self.actual_text.as_mut().map(std::mem::take).or_else(|| text_of(glyph));
            self.unknown += usize::from(text.is_none());
            let transform = props.transform * glyph.transform();
            let at = transform * Point::ZERO;
            let (along, up) = (transform * Point::new(EM, 0.0) - at, transform * Point::new(0.0, EM) - at);
            let (run, advance) =
                if is_vertical { (-up, 1.0) } else { (along, advance.map_or(0.5, |width| f64::from(width) / EM)) };
            if at.is_finite() && run.length().is_normal() {
                let (text, advance) = (text.unwrap_or("\u{fffd}".into()), advance * run.length());
                self.glyphs.push(Glyph { text, at, direction: run.normalize(), advance, size: up.length() });
            }
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'_>, mode: &DrawMode) {
        let path = props.transform * path;
        let is_straight = |bounds: &Rect| bounds.width().min(bounds.height()) < THIN;
        let (bounds, is_filled) = (path.bounding_box(), matches!(mode, DrawMode::Fill(_)));
        let edges = || path.segments().map(|segment| (matches!(segment, PathSeg::Line(_)), segment.bounding_box()));
        if is_straight(&bounds) {
            self.rules.push(bounds);
        } else if !edges().all(|(is_line, bounds)| is_line && is_straight(&bounds)) {
            self.shapes += edges().count();
        } else if is_filled {
            self.shapes += 1;
        } else {
            self.rules.extend(edges().map(|(_, bounds)| bounds));
        }
    }

    fn draw_image(&mut self, image: Image<'_, '_>, props: ImageDrawProps<'_>) {
        self.picture_area += props.transform.determinant().abs() * f64::from(image.width()) * f64::from(image.height());
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let text = properties.and_then(|properties| properties.get::<object::String>(b"ActualText"));
        self.actual_text = text.map(|text| match text.as_bytes() {
            [0xfe, 0xff, rest @ ..] => String::from_utf16_lossy(
                &rest.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair)).collect::<Vec<_>>(),
            ),
            latin => latin.iter().copied().map(char::from).collect(),
        });
    }

    fn end_marked_content(&mut self) {
        self.actual_text = None;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'_>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
