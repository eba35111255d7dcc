//! A PDF's pages, as text and as pictures.

mod grid;
mod marks;
mod rows;
mod spans;

use std::cell::OnceCell;

use hayro::hayro_interpret::util::TransformExt;
use hayro::hayro_interpret::{Context, InterpreterCache, InterpreterSettings, interpret_page};
use hayro::hayro_syntax::{self, LoadPdfError};
use hayro::kurbo::Rect;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};

use self::marks::Marks;
use crate::page::Page;
use crate::{DAMAGED, ENCRYPTED};

/// A scan may still have a page number or a stamp as text.
const STRAY_CHARS: usize = 40;
/// Likewise, where a picture fills the page.
const STAMPED_CHARS: usize = 400;

pub struct Pdf {
    file: hayro_syntax::Pdf,
    pages: Vec<OnceCell<Page>>,
}

pub struct Pixels {
    pub width: u32,
    pub rgba: Vec<u8>,
}

impl Pdf {
    pub fn open(bytes: Vec<u8>) -> Result<Self, &'static str> {
        // What is left of a cut file would open, and silently lack pages.
        if !bytes.windows(5).rev().take(1 << 16).any(|window| window == b"%%EOF") {
            return Err("It is damaged: its end is missing. Save or download it again.");
        }
        match hayro_syntax::Pdf::new(bytes) {
            Ok(file) if !file.pages().is_empty() => {
                Ok(Self { pages: file.pages().iter().map(|_| OnceCell::new()).collect(), file })
            }
            Ok(_) | Err(LoadPdfError::Invalid) => Err(DAMAGED),
            Err(LoadPdfError::Decryption(_)) => Err(ENCRYPTED),
        }
    }

    pub fn count(&self) -> usize {
        self.pages.len()
    }

    pub fn pages(&self, indexes: impl Iterator<Item = usize>) -> impl Iterator<Item = (usize, &Page)> {
        let fonts = InterpreterCache::new();
        indexes.map(move |index| (index, self.pages[index].get_or_init(|| self.read(index, &fonts))))
    }

    fn read<'a>(&'a self, index: usize, fonts: &InterpreterCache<'a>) -> Page {
        let source = &self.file.pages()[index];
        let (width, height) = source.render_dimensions();
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let upright = source.initial_transform(true).to_kurbo();
        let mut context = Context::new(upright, bounds, fonts, self.file.xref(), InterpreterSettings::default());
        let mut marks = Marks::default();
        interpret_page(source, &mut context, &mut marks);

        let known = marks.glyphs.len() - marks.unknown;
        let covered = marks.picture_area / bounds.area();
        let is_covered = (covered > 0.3 && known < STRAY_CHARS) || (covered > 0.6 && known < STAMPED_CHARS);
        let has_graphics = marks.picture_area > bounds.area() / 50.0 || marks.shapes > 2;
        let is_scan = marks.unknown * 3 > known || is_covered || (known == 0 && has_graphics);
        let mut page = Page { name: format!("page {}", index + 1), has_graphics, is_scan, ..Page::default() };
        rows::lay_out(&marks.glyphs, &grid::find(&marks.rules), &mut page);
        page
    }

    pub fn draw(&self, index: usize, side: u32) -> Option<Pixels> {
        let page = self.file.pages().get(index)?;
        let (width, height) = page.render_dimensions();
        let scale = side as f32 / width.max(height);
        let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
        let drawn = hayro::render(
            page,
            &RenderCache::new(),
            &InterpreterSettings::default(),
            &RenderSettings::default(),
            &size,
        );
        Some(Pixels { width: drawn.width().into(), rgba: drawn.data_as_u8_slice().to_vec() })
    }
}
