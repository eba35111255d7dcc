//! The file store that a project's chats share. Every change is recorded, so that it can be undone.

mod content;
mod history;
mod index;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use browser::composed;
use serde::{Deserialize, Serialize};
use tools::FilePath;

pub use self::content::{Content, Stored, check_size, contents};
pub use self::history::{Author, Change, Edit, clear_history, history, recorded};
pub use self::index::{Files, Index};
use crate::database::{FILES, Keys, Transaction, read};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct File {
    pub path: FilePath,
    pub version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    /// The hash of its content.
    pub blob: String,
    pub bytes: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

/// What to put at each path, if anything.
pub type Wanted = BTreeMap<FilePath, Option<Version>>;

thread_local! {
    static ON_CHANGE: Cell<fn()> = const { Cell::new(|| ()) };
}

pub fn on_change(react: fn()) {
    ON_CHANGE.set(react);
}

/// Tells of a write as it begins, as its caller may be cancelled. Whoever reads the files then waits for it to end.
async fn write<T: 'static>(work: impl AsyncFnOnce(&Transaction) -> Result<T> + 'static) -> Result<T> {
    crate::database::write(async |transaction| {
        ON_CHANGE.get()();
        work(transaction).await
    })
    .await
}

/// A name as it is stored, whichever way its letters were typed.
pub fn stored_path(name: &str) -> Result<FilePath> {
    let path = if name.is_ascii() { FilePath::new(name) } else { FilePath::new(&composed(name)) };
    path.map_err(|error| format!("{error}.").into())
}

fn missing(path: &FilePath) -> Error {
    format!("There is no file {path}. List the files to see what there is.").into()
}

pub async fn are_none() -> Result<bool> {
    read(async |transaction| transaction.is_empty(FILES).await).await
}

pub async fn list() -> Result<Rc<Files>> {
    read(async |transaction| index::current(transaction).await).await
}

pub async fn find(path: FilePath) -> Result<(Version, Stored)> {
    read(async move |transaction| {
        let File { version, .. } = transaction.get(FILES, path.as_str()).await?.ok_or_else(|| missing(&path))?;
        let stored = Stored(transaction.blob(&version.blob).await?.ok_or(content::LOST)?);
        Ok((version, stored))
    })
    .await
}

/// A file, or all that is in a folder.
pub fn at_or_inside<'a>(files: &'a Files, path: &'a FilePath) -> impl Iterator<Item = (&'a FilePath, &'a Version)> {
    files.get_key_value(path).into_iter().chain(inside(files, path.as_str()))
}

fn inside<'a>(files: &'a Files, folder: &str) -> impl Iterator<Item = (&'a FilePath, &'a Version)> + use<'a> {
    use std::ops::Bound::{Excluded, Included};
    // 0 follows the slash.
    files.range::<str, _>((Included(&*format!("{folder}/")), Excluded(&*format!("{folder}0"))))
}

fn is_taken(files: &Files, path: &FilePath) -> bool {
    at_or_inside(files, path).next().is_some()
}

/// Makes one change, all of it or none. `plan` is given the files as they are, and `contents` has what it adds.
pub async fn change<T: 'static>(
    by: Author,
    contents: Vec<Content>,
    plan: impl FnOnce(&Files) -> Result<(Wanted, T)> + 'static,
) -> Result<T> {
    write(async move |transaction| {
        let files = index::current(transaction).await?;
        let (wanted, outcome) = plan(&files)?;
        check_folders(&files, &wanted)?;
        let edits = wanted.into_iter().map(|(path, after)| Edit { before: files.get(&path).cloned(), path, after });
        let edits: Vec<_> = edits.filter(|edit| edit.before != edit.after).collect();
        content::keep(transaction, &contents, &edits).await?;
        edits.iter().try_for_each(|Edit { path, after, .. }| set(transaction, path, after.clone()))?;
        history::record(transaction, by, edits).await.map(|()| outcome)
    })
    .await
}

fn set(transaction: &Transaction, path: &FilePath, version: Option<Version>) -> Result<()> {
    match version {
        Some(version) => transaction.put(
            FILES,
            path.as_str(),
            &[File { path: path.clone(), version: version.clone() }],
            &[version.blob],
        ),
        None => transaction.delete(FILES, &Keys::only(path.as_str())),
    }
}

/// No name may end up as both a file and a folder.
fn check_folders(files: &Files, wanted: &Wanted) -> Result<()> {
    let will_exist = |path: &str| wanted.get(path).map_or(files.contains_key(path), Option::is_some);
    for path in wanted.iter().filter(|(_, version)| version.is_some()).map(|(path, _)| path.as_str()) {
        if inside(files, path).any(|(inner, _)| will_exist(inner.as_str())) {
            return Err(format!("{path} is a folder. Choose another name.").into());
        }
        if let Some(file) = path.match_indices('/').map(|(slash, _)| &path[..slash]).find(|above| will_exist(above)) {
            return Err(format!("{file} is a file, not a folder. Choose another name.").into());
        }
    }
    Ok(())
}

/// With `expected`, fails unless that is still the hash of the file's content.
pub async fn save(path: FilePath, content: Content, expected: Option<String>, by: Author) -> Result<()> {
    let version = content.version.clone();
    change(by, vec![content], move |files| {
        let there = files.get(&path);
        if expected.is_some() && there.map(|there| &there.blob) != expected.as_ref() {
            return Err(format!("{path} has changed since it was read. Read it again.").into());
        }
        let executable = there.is_some_and(|there| there.executable);
        Ok(([(path, Some(Version { executable, ..version }))].into(), ()))
    })
    .await
}

/// Stores files without overwriting any. Returns where each is, and whether it was not there before.
pub async fn add(new: Vec<(FilePath, Content)>, by: Author) -> Result<Vec<(FilePath, bool)>> {
    let versions: Vec<_> = new.iter().map(|(path, content)| (path.clone(), content.version.clone())).collect();
    change(by, new.into_iter().map(|(_, content)| content).collect(), |files| {
        let (mut wanted, mut places) = (Wanted::new(), Vec::new());
        for (path, version) in versions {
            let fits = |path: &FilePath| match wanted.get(path).map_or(files.get(path), Option::as_ref) {
                Some(there) => there.blob == version.blob,
                None => !is_taken(files, path),
            };
            let path = path.alternatives().find(fits).expect("there is no end of alternatives");
            let is_new = !files.contains_key(&path);
            wanted.extend(is_new.then(|| (path.clone(), Some(version))));
            places.push((path, is_new));
        }
        Ok((wanted, places))
    })
    .await
}

/// Stores a folder's files at the top of an empty store, or else under a name that is free, which it returns.
pub async fn add_folder(name: FilePath, new: Vec<(FilePath, Content)>) -> Result<Option<FilePath>> {
    let versions: Vec<_> = new.iter().map(|(path, content)| (path.clone(), content.version.clone())).collect();
    change(Author::User, new.into_iter().map(|(_, content)| content).collect(), move |files| {
        let folder = name.alternatives().find(|name| !is_taken(files, name)).filter(|_| !files.is_empty());
        let placed = |path: FilePath| {
            folder.as_ref().map_or(Ok(path.clone()), |folder| FilePath::new(&format!("{folder}/{path}")))
        };
        let wanted = versions.into_iter().map(|(path, version)| Ok((placed(path)?, Some(version))));
        Ok((wanted.collect::<Result<_>>()?, folder))
    })
    .await
}

/// Of a file or a folder.
pub async fn rename(from: FilePath, to: FilePath) -> Result<()> {
    change(Author::User, Vec::new(), move |files| {
        if is_taken(files, &to) {
            return Err(format!("There is already a file {to}. Choose another name.").into());
        }
        let mut wanted = Wanted::new();
        for (path, version) in at_or_inside(files, &from) {
            let target = FilePath::new(&format!("{to}{}", &path.as_str()[from.as_str().len()..]))?;
            wanted.extend([(path.clone(), None), (target, Some(version.clone()))]);
        }
        if wanted.is_empty() { Err(missing(&from)) } else { Ok((wanted, ())) }
    })
    .await
}

/// Only the user may delete a whole folder by its name.
pub async fn delete(path: FilePath, by: Author) -> Result<()> {
    change(by, Vec::new(), move |files| {
        let gone = at_or_inside(files, &path).filter(|(file, _)| by == Author::User || **file == path);
        let wanted: Wanted = gone.map(|(file, _)| (file.clone(), None)).collect();
        if wanted.is_empty() { Err(missing(&path)) } else { Ok((wanted, ())) }
    })
    .await
}

/// Deletes a file or a folder with its history. This needs no room, so it works when the storage is full.
pub async fn erase(path: FilePath) -> Result<()> {
    write(async move |transaction| {
        let files = index::current(transaction).await?;
        at_or_inside(&files, &path).try_for_each(|(path, _)| set(transaction, path, None))?;
        history::forget_file(transaction, &path).await?;
        transaction
            .free(&at_or_inside(&files, &path).map(|(_, version)| version.blob.clone()).collect::<Vec<_>>())
            .await
    })
    .await
}

/// Puts back what was there before. That is a change too, so nothing is lost by it.
/// If a file has changed again since, does so only when told to, and otherwise returns that file.
pub async fn undo(id: usize, regardless: bool) -> Result<Option<FilePath>> {
    let Change { edits, .. } = recorded(id).await?;
    change(Author::User, Vec::new(), move |files| {
        Ok(match edits.iter().find(|edit| !regardless && files.get(&edit.path) != edit.after.as_ref()) {
            Some(since) => (Wanted::new(), Some(since.path.clone())),
            None => (edits.into_iter().map(|edit| (edit.path, edit.before)).collect(), None),
        })
    })
    .await
}
