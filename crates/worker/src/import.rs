//! Reads an export back in.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use agent::FORMAT;
use browser::blob::{self, Hashed};
use browser::random_id;
use futures_util::{StreamExt, TryStreamExt, stream};
use jobs::Imported;
use serde::Deserialize;
use store::Result;
use store::chats::{self, Whole};
use store::files::{self, Author, Content, File, Stored};
use tools::counted;

const MAX_BYTES: f64 = 1536.0 * 1024.0 * 1024.0;
const READ_AT_ONCE: usize = 32;
const NOT_AN_EXPORT: &str = "This is not an intab export, or it is damaged. Export it again.";

#[derive(Deserialize)]
struct Header {
    intab: u32,
}

#[derive(Deserialize)]
struct Archive<'a> {
    intab: u32,
    chats: Vec<Whole>,
    files: Vec<File>,
    /// Base64 by hash.
    #[serde(borrow)]
    blobs: BTreeMap<String, Base64<'a>>,
}

#[derive(Deserialize)]
struct Base64<'a>(#[serde(borrow)] Cow<'a, str>);

/// Adds nothing of a damaged export. It overwrites nothing, and skips what is already here.
pub async fn import(file: &Stored) -> Result<Imported> {
    if file.blob().size() > MAX_BYTES {
        return Err("An import may have 1.5 GB. Export the chats one at a time.".into());
    }
    if store::is_in_memory().await {
        return Err("This browser gives the chat no storage here, so nothing can be imported.".into());
    }
    let bytes = file.bytes().await?;
    let Archive { chats, files, blobs, .. } = parse(&bytes)?;
    let checked = stream::iter(blobs).map(async |(hash, Base64(text))| {
        let content = Content::of(&blob::from_base64(&text).ok_or(NOT_AN_EXPORT)?, false).await?;
        if content.version.blob == hash { Result::Ok((hash, content)) } else { Err(NOT_AN_EXPORT.into()) }
    });
    let contents: BTreeMap<_, _> = checked.buffered(READ_AT_ONCE).try_collect().await?;
    let with_content = |File { path, version }: &File| {
        let mut content = contents.get(&version.blob).ok_or(NOT_AN_EXPORT)?.clone();
        content.version.executable = version.executable;
        Result::Ok((path.clone(), content))
    };
    let new_files = files.iter().map(with_content).collect::<Result<_>>()?;

    let stored: BTreeSet<_> = chats::list().await?.into_iter().map(|record| record.id).collect();
    let (mut new_chats, mut seen) = (Vec::new(), BTreeSet::new());
    for chat in chats {
        new_chats.extend(unless_stored(chat, &stored).await?.filter(|chat| seen.insert(chat.id.clone())));
    }
    let media = new_chats.iter().flat_map(|chat| &chat.entries).flat_map(|entry| entry.body.media());
    let media: BTreeSet<_> = media.map(|(_, media)| &media.blob).collect();
    let blobs = media
        .into_iter()
        .filter_map(|hash| Some(Hashed { hash: hash.clone(), blob: contents.get(hash)?.stored.blob() }))
        .collect();

    let places = files::add(new_files, Author::User).await?.into_iter().zip(files).filter(|((_, is_new), _)| *is_new);
    let places: Vec<_> = places.map(|((path, _), file)| (path != file.path).then(|| path.to_string())).collect();
    let chats = chats::add_whole(new_chats, blobs).await?;
    let mut said = match (chats.len(), places.len()) {
        (0, 0) => "Everything in that file is already here.".into(),
        (chats, files) => format!("Imported {} and {}.", counted(chats, "chat"), counted(files, "file")),
    };
    let renamed: Vec<_> = places.into_iter().flatten().collect();
    if !renamed.is_empty() {
        said += &format!(" Some names were taken, so look for: {:.2000}.", renamed.join(", "));
    }
    Ok(Imported { said, only_chat: chats.first().filter(|_| chats.len() == 1).cloned() })
}

fn parse(bytes: &[u8]) -> Result<Archive<'_>> {
    let json = str::from_utf8(bytes).map_err(|_| NOT_AN_EXPORT)?.trim_start_matches('\u{feff}');
    serde_json::from_str::<Archive>(json).ok().filter(|archive| archive.intab <= FORMAT).ok_or_else(|| {
        let is_newer = serde_json::from_str::<Header>(json).is_ok_and(|header| header.intab > FORMAT);
        if is_newer { "A newer intab made this export. Upgrade intab, then import it." } else { NOT_AN_EXPORT }.into()
    })
}

/// None for a chat that is already here. One that differs from its stored namesake gets an id of its own.
async fn unless_stored(mut chat: Whole, stored_ids: &BTreeSet<String>) -> Result<Option<Whole>> {
    let sound = chat.head.is_some_and(|head| head < chat.entries.len())
        && chat.entries.iter().enumerate().all(|(id, entry)| entry.can_be(id));
    if !sound {
        return Err(NOT_AN_EXPORT.into());
    }
    let stored = if stored_ids.contains(&chat.id) { chats::load(&chat.id, 0).await? } else { None };
    if stored.as_ref().is_some_and(|(_, entries)| entries.starts_with(&chat.entries)) {
        return Ok(None);
    }
    // The id goes into an address.
    if stored.is_some()
        || chat.id.is_empty()
        || !chat.id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    {
        chat.id = random_id();
    }
    Ok(Some(chat))
}
