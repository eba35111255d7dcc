//! What the Files panel shows of a file, and takes out.

use browser::blob;
use jobs::{Form, Opened, Preview};
use store::Result;
use store::files::{self, at_or_inside};
use tools::{FilePath, Kind, Query, View, file_size};
use web_sys::Blob;

use crate::workspace::{kind_of, text_of};
use crate::zipped::{self, MAX_TOTAL_BYTES, Packer};
use crate::{attachment, picture, reader};

pub async fn open(path: FilePath, most: usize) -> Result<(Opened, Blob)> {
    let (version, stored) = files::find(path.clone()).await?;
    let mut text = if most > 0 { text_of(&stored, version.bytes).await? } else { None };
    text.iter_mut().for_each(|text| text.content.truncate(text.content.floor_char_boundary(most)));
    let form = match (kind_of(&stored).await?, path.extension().as_str()) {
        (Kind::Pdf, _) => Form::Pages,
        (Kind::Picture(_), _) | (_, "svg") => Form::Picture,
        (Kind::Zip | Kind::Compound, _) if attachment::is_office(path.name()) => Form::Sheets,
        (_, "csv" | "tsv") => Form::Sheets,
        (_, "md" | "markdown") => Form::Markdown,
        (_, "html" | "htm") => Form::Html,
        _ => Form::Plain,
    };
    let blob = if path.extension() == "svg" { blob::typed(&stored.blob(), blob::SVG) } else { stored.blob() };
    Ok((Opened { hash: version.blob, size: file_size(version.bytes), text, form }, blob))
}

pub async fn preview(path: &FilePath) -> Result<Preview> {
    reader::query(path, Query::Preview).await.map(|found| (found.size, found.sheets))
}

pub async fn draw(path: &FilePath, page: usize) -> Result<Blob> {
    Ok(picture::of_file(path, View { page, ..View::default() }).await?.blob)
}

pub async fn zip(folder: Option<FilePath>) -> Result<Blob> {
    let all = files::list().await?;
    let chosen: Vec<_> =
        folder.as_ref().map_or_else(|| all.iter().collect(), |folder| at_or_inside(&all, folder).collect());
    if chosen.iter().map(|(_, version)| version.bytes).sum::<u64>() > MAX_TOTAL_BYTES {
        return Err(zipped::too_large().replace("Bring in a part of it", "Download its folders one by one").into());
    }
    let contents = files::contents(chosen.iter().map(|(_, version)| version.blob.clone()).collect()).await?;
    let (mut packer, skipped) =
        (Packer::new(), folder.as_ref().map_or(0, |folder| folder.as_str().len() - folder.name().len()));
    let failed = |error| format!("The zip could not be made: {error}.");
    for ((path, version), stored) in chosen.into_iter().zip(contents) {
        let content = stored.ok_or_else(|| format!("The content of {path} is no longer stored."))?.bytes().await?;
        packer.add(&FilePath::new(&path.as_str()[skipped..])?, &content, version.executable).map_err(failed)?;
    }
    Ok(blob::of(&packer.finish().map_err(failed)?))
}
