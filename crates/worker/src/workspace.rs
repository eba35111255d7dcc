//! The file store, as the tools see it.

use store::files::{self, Author, Content, Stored, stored_path};
use tools::{FileInfo, FilePath, Kind, Task, Text, Workspace};

pub struct Store;

pub async fn find(path: &FilePath) -> store::Result<(files::Version, Stored)> {
    files::find(stored_path(path.as_str())?).await
}

pub async fn kind_of(stored: &Stored) -> store::Result<Kind> {
    let start = stored.blob().slice_with_i32_and_i32(0, Kind::TELLING_BYTES as i32)?;
    Ok(Kind::of(&Stored(start.into()).bytes().await?))
}

/// None if it is not text. A large picture or PDF is not read to find that out.
pub async fn text_of(stored: &Stored, bytes: u64) -> store::Result<Option<Text>> {
    const LARGE_BYTES: u64 = 1 << 20;
    if bytes > LARGE_BYTES && kind_of(stored).await? != Kind::Other {
        return Ok(None);
    }
    Ok(Text::decode(&stored.bytes().await?))
}

impl Workspace for Store {
    async fn list(&self) -> Result<Vec<FileInfo>, String> {
        let files = files::list().await?;
        Ok(files
            .iter()
            .map(|(path, version)| FileInfo { path: path.clone(), bytes: version.bytes, id: version.blob.clone() })
            .collect())
    }

    async fn kind(&self, path: &FilePath) -> Result<Kind, String> {
        Ok(kind_of(&find(path).await?.1).await?)
    }

    async fn work_on(&self, path: &FilePath, task: &Task) -> Result<Option<String>, String> {
        let (version, stored) = find(path).await?;
        let Some(text) = text_of(&stored, version.bytes).await? else { return Ok(None) };
        let done = task.run(path, &text)?;
        if let Some(edited) = done.edited {
            let content = Content::of(edited.as_bytes(), false).await?;
            files::save(stored_path(path.as_str())?, content, Some(version.blob), Author::Agent).await?;
        }
        Ok(Some(done.said))
    }

    async fn survey(&self, files: &[FileInfo], task: &Task) -> Result<Vec<Option<String>>, String> {
        let (contents, mut results) =
            (files::contents(files.iter().map(|file| file.id.clone()).collect()).await?, Vec::new());
        for (file, stored) in files.iter().zip(contents) {
            let text = if let Some(stored) = stored { text_of(&stored, file.bytes).await? } else { None };
            results.push(text.map(|text| task.run(&file.path, &text)).transpose()?.map(|done| done.said));
        }
        Ok(results)
    }

    async fn write(&self, path: &FilePath, content: &str) -> Result<(), String> {
        Ok(files::save(stored_path(path.as_str())?, Content::of(content.as_bytes(), false).await?, None, Author::Agent)
            .await?)
    }

    async fn add(&self, files: Vec<(FilePath, String)>) -> Result<Vec<FilePath>, String> {
        let mut new = Vec::new();
        for (path, text) in files {
            new.push((stored_path(path.as_str())?, Content::of(text.as_bytes(), false).await?));
        }
        Ok(files::add(new, Author::Agent).await?.into_iter().map(|(path, _)| path).collect())
    }

    async fn delete(&self, path: &FilePath) -> Result<(), String> {
        Ok(files::delete(stored_path(path.as_str())?, Author::Agent).await?)
    }
}
