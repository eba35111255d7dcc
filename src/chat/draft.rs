//! The message that the user is putting together.

use std::cell::Cell;

use agent::{Choices, MAX_MEDIA_BYTES, MAX_MEDIA_PER_MESSAGE, Media, MediaKind, Part};
use claude::media::MAX_PDF_PAGES;
use futures_util::stream::{self, StreamExt};
use jobs::{Job, Prepared};
use leptos::prelude::*;
use tools::Glimpse;
use wasm_bindgen_futures::spawn_local;
use web_sys::Blob;

use super::Chat;
use crate::app::app;
use crate::browser::blob::Hashed;
use crate::browser::memo::Memo;
use crate::browser::worker;
use crate::embed::embed;
use crate::store::files;
use crate::store::{self, Error};

/// Only a few, as a decoded photo takes a great deal of memory.
const PREPARED_AT_ONCE: usize = 3;

#[derive(Default)]
pub struct Draft {
    pub text: ArcRwSignal<String>,
    pub attachments: ArcRwSignal<Vec<Attachment>>,
    /// The user has pressed Send, and attachments are still being prepared.
    sending: Cell<bool>,
    last_id: Cell<u32>,
}

#[derive(Clone, PartialEq)]
pub struct Attachment {
    pub id: u32,
    pub name: String,
    /// None while it is being prepared.
    pub part: Option<Part>,
}

impl Draft {
    fn add(&self, name: String, part: Option<Part>) -> u32 {
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        self.attachments.update(|attachments| attachments.push(Attachment { id, name, part }));
        id
    }

    /// Puts messages that were not sent back in front of what has been typed since.
    pub(super) fn take_back(&self, messages: Vec<Vec<Part>>) {
        let parts: Vec<_> = messages.into_iter().flatten().collect();
        if parts.iter().any(|part| part.text().is_some()) {
            let typed = self.text.get_untracked();
            let texts =
                parts.iter().filter_map(Part::text).chain(Some(typed.as_str()).filter(|typed| !typed.is_empty()));
            self.text.set(texts.collect::<Vec<_>>().join("\n\n"));
        }
        for part in parts {
            if let Some(path) = part.path() {
                self.add(path.to_owned(), Some(part));
            }
        }
    }

    fn ready_parts(&self) -> Vec<Part> {
        self.attachments.get_untracked().into_iter().filter_map(|attachment| attachment.part).collect()
    }

    /// Whether one request can hold this beside the other attachments.
    fn check_room(&self, bytes: u64, kind: MediaKind) -> store::Result<()> {
        let parts = self.ready_parts();
        let media = parts.iter().filter_map(Part::media).map(|media| (media.bytes, media.kind)).chain([(bytes, kind)]);
        let pages = |(_, kind)| if let MediaKind::Pdf { pages } = kind { pages } else { 0 };
        let fits = media.clone().count() <= MAX_MEDIA_PER_MESSAGE
            && media.clone().map(|(bytes, _)| bytes).sum::<u64>() <= MAX_MEDIA_BYTES
            && media.map(pages).sum::<u32>() <= MAX_PDF_PAGES;
        if fits { Ok(()) } else { Err("This message is full. Send it, and attach the rest to the next one.".into()) }
    }
}

type Examined = store::Result<(Prepared, Option<Blob>)>;

/// The worker starts on it at once.
fn examine(original: &Blob) -> impl Future<Output = Examined> + use<> {
    let job = files::check_size(original).map(|()| worker::run_on(Job::Prepare, Some(original)));
    async { Ok(job?.await?) }
}

impl Chat {
    pub fn send_draft(self) {
        let draft = &self.draft;
        let preparing =
            draft.attachments.with_untracked(|attachments| attachments.iter().any(|one| one.part.is_none()));
        draft.sending.set(preparing);
        let mut parts = draft.ready_parts();
        parts.extend(
            Some(draft.text.get_untracked().trim_end().to_owned()).filter(|text| !text.is_empty()).map(Part::Text),
        );
        if !preparing && !parts.is_empty() {
            draft.text.set(String::new());
            draft.attachments.set(Vec::new());
            self.say(parts);
        }
    }

    pub fn attach(self, files: Vec<(String, Blob)>) {
        let files: Vec<_> =
            files.into_iter().map(|(name, blob)| (self.draft.add(name.clone(), None), name, blob)).collect();
        spawn_local(async move {
            let mut problems = Vec::new();
            let examining = stream::iter(&files).map(|(.., blob)| examine(blob)).buffered(PREPARED_AT_ONCE);
            let mut each = stream::iter(&files).zip(examining);
            while let Some((&(id, ref name, ref blob), examined)) = each.next().await {
                match self.keep(name, blob, examined).await {
                    Ok(part) => self.draft.attachments.update(|attachments| {
                        if let Some(attachment) = attachments.iter_mut().find(|attachment| attachment.id == id) {
                            let name = part.path().unwrap_or_default().to_owned();
                            *attachment = Attachment { id, name, part: Some(part) };
                        }
                    }),
                    Err(error) => {
                        self.detach(id);
                        let outcome = if error == Error::Full { "not saved" } else { "not attached" };
                        problems.push(format!("{name} was {outcome}. {error}"));
                        app().report(problems.join("\n"));
                        // The message may make no sense without it.
                        self.draft.sending.set(false);
                    }
                }
            }
            if self.draft.sending.get() {
                self.send_draft();
            }
        });
    }

    /// Puts the original in the file store, and makes what the model gets.
    pub async fn prepare(self, name: &str, original: &Blob) -> store::Result<Part> {
        self.keep(name, original, examine(original).await).await
    }

    async fn keep(self, name: &str, original: &Blob, examined: Examined) -> store::Result<Part> {
        let (prepared, redrawn) = examined?;
        let keep_original = async || {
            let path = files::add(files::stored_path(name)?, original).await?;
            app().files_changed();
            store::Result::Ok(path)
        };
        let (kind, media_type) = match prepared {
            Prepared::Text(Glimpse { lines, start }) => {
                return Ok(Part::File { path: keep_original().await?.to_string(), lines, start });
            }
            Prepared::Pdf { pages } => (MediaKind::Pdf { pages }, "application/pdf".into()),
            Prepared::Image { width, height } => {
                (MediaKind::Image { width, height }, redrawn.as_ref().map(Blob::type_).unwrap_or_default())
            }
        };
        let content = Hashed::new(redrawn.as_ref().unwrap_or(original)).await?;
        let bytes = content.blob.size() as u64;
        self.draft.check_room(bytes, kind)?;
        let path = keep_original().await?;
        let media = Media { path: path.to_string(), blob: content.hash.clone(), media_type, bytes, kind };
        self.blobs.borrow_mut().push(content);
        Ok(Part::Media(media))
    }

    /// Its original stays in the file store, where another chat may be using it.
    pub fn detach(self, id: u32) {
        self.draft.attachments.write().retain(|attachment| attachment.id != id);
    }

    fn draft_key(self) -> String {
        let widget = embed().map(|embed| embed.look.read_untracked().key.clone()).unwrap_or_default();
        format!("draft/{widget}{}", if self.is_new.get_untracked() { "new" } else { &self.id })
    }

    /// Attachments are kept by name. Their originals are in the file store.
    pub(super) fn keep_draft(self) {
        let mut parts: Vec<_> = self.run.waiting.get_untracked().concat();
        parts.extend(self.draft.ready_parts());
        parts.push(Part::Text(self.draft.text.get_untracked()));
        let text = parts.iter().filter_map(Part::text).collect::<Vec<_>>().join("\n\n");
        let paths: Vec<_> = parts.iter().filter_map(Part::path).collect();
        Memo::ThisTab.set(&self.draft_key(), &(text.trim_end(), paths, self.choices.get_untracked()));
    }

    pub(super) fn restore_draft(self) {
        let Some((text, paths, choices)) =
            Memo::ThisTab.take::<(String, Vec<String>, Option<Choices>)>(&self.draft_key())
        else {
            return;
        };
        self.draft.text.set(text);
        choices.into_iter().for_each(|choices| self.choices.set(choices));
        spawn_local(async move {
            let mut originals = Vec::new();
            for path in paths {
                let original = async { files::find(files::stored_path(&path)?).await?.blob().await }.await;
                originals.extend(original.map(|blob| (path, blob)));
            }
            self.attach(originals);
        });
    }
}
