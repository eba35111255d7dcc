//! Objects, loose and packed, and trees as snapshots.

use std::io::{Read, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use gix_index::hash::{Kind as Hash, ObjectId, Prefix};
use gix_object::{Commit, CommitRef, Kind, Tree, TreeRef, WriteTo, tree};
use gix_pack::data::decode::entry::ResolvedBase;

use super::{Entry, FOLDER, Repository, Result, Snapshot, changes, fatal};

const PACKS: &str = ".git/objects/pack";

pub struct Pack {
    index: gix_pack::index::File<Vec<u8>>,
    data: gix_pack::data::File<Vec<u8>>,
}

impl Pack {
    fn entry(&self, id: &gix_index::hash::oid) -> Option<gix_pack::data::Entry> {
        self.data.entry(self.index.pack_offset_at_index(self.index.lookup(id)?).ok()?).ok()
    }
}

fn loose_path(id: ObjectId) -> String {
    let hex = id.to_string();
    format!(".git/objects/{}/{}", &hex[..2], &hex[2..])
}

pub fn id_of(kind: Kind, content: &[u8]) -> Result<ObjectId> {
    Ok(gix_object::compute_hash(Hash::Sha1, kind, content)?)
}

impl Repository<'_> {
    fn packs(&self) -> &[Pack] {
        let read = |name: &str| self.volume.read(&self.at(&format!("{PACKS}/{name}"))).ok().map(Arc::unwrap_or_clone);
        let open = |name: &str| {
            let data = read(&format!("{}.pack", name.strip_suffix(".idx")?))?;
            let index = gix_pack::index::File::from_data(read(name)?, name.into(), Hash::Sha1).ok()?;
            Some(Pack { index, data: gix_pack::data::File::from_data(data, name.into(), Hash::Sha1).ok()? })
        };
        let names = || self.volume.list(&self.at(PACKS)).unwrap_or_default();
        self.packs.get_or_init(|| names().into_iter().filter_map(|(name, _)| open(name)).collect())
    }

    pub fn object(&self, id: ObjectId) -> Result<(Kind, Vec<u8>)> {
        let mut content = Vec::new();
        if let Ok(loose) = self.volume.read(&self.at(&loose_path(id))) {
            ZlibDecoder::new(&loose[..])
                .read_to_end(&mut content)
                .map_err(|_| fatal(format!("object {id} is damaged")))?;
            let (kind, _, start) = gix_object::decode::loose_header(&content)?;
            return Ok((kind, content.split_off(start)));
        }
        let found = self.packs().iter().find_map(|pack| Some((pack, pack.entry(&id)?)));
        let (pack, entry) = found.ok_or_else(|| fatal(format!("object {id} is missing")))?;
        let base = |id: &_, _: &mut _| Ok(pack.entry(id).map(ResolvedBase::InPack));
        let outcome = pack.data.decode_entry(
            entry,
            &mut content,
            &mut gix_zlib::Inflate::default(),
            &base,
            &mut gix_pack::cache::Never,
        )?;
        Ok((outcome.kind, content))
    }

    /// The one object whose id starts so.
    pub fn find_by_prefix(&self, hex: &str) -> Option<ObjectId> {
        let prefix = Prefix::from_hex(hex).ok()?;
        let loose = self.volume.list(&self.at(&format!(".git/objects/{}", &hex[..2]))).unwrap_or_default();
        let mut ids: Vec<ObjectId> =
            loose.iter().filter_map(|(rest, _)| format!("{}{rest}", &hex[..2]).parse().ok()).collect();
        ids.retain(|id| prefix.cmp_oid(id).is_eq());
        for Pack { index, .. } in self.packs() {
            ids.extend(index.lookup_prefix(prefix, None).transpose().ok()?.map(|at| index.oid_at_index(at).to_owned()));
        }
        ids.dedup();
        ids.pop().filter(|_| ids.is_empty())
    }

    pub fn store(&mut self, kind: Kind, content: &[u8]) -> Result<ObjectId> {
        let id = id_of(kind, content)?;
        if self.volume.stat(&self.at(&loose_path(id))).is_err()
            && self.packs().iter().all(|pack| pack.index.lookup(id).is_none())
        {
            let mut loose = ZlibEncoder::new(Vec::new(), Compression::fast());
            loose.write_all(&gix_object::encode::loose_header(kind, content.len() as u64))?;
            loose.write_all(content)?;
            self.save(&loose_path(id), loose.finish()?)?;
        }
        Ok(id)
    }

    pub fn store_encoded(&mut self, object: &dyn WriteTo) -> Result<ObjectId> {
        let mut content = Vec::new();
        object.write_to(&mut content)?;
        self.store(object.kind(), &content)
    }

    pub fn read_commit(&self, id: ObjectId) -> Result<Commit> {
        let mut commit = CommitRef::from_bytes(&self.object(id)?.1, Hash::Sha1)?.into_owned()?;
        if self.text(".git/shallow").is_some_and(|ends| ends.contains(&id.to_string())) {
            commit.parents.clear();
        }
        Ok(commit)
    }

    pub fn snapshot(&self, commit: Option<ObjectId>) -> Result<Snapshot> {
        Ok(self.differences(None, commit)?.1)
    }

    /// The files of two commits, without those that are the same in both.
    pub fn differences(&self, old: Option<ObjectId>, new: Option<ObjectId>) -> Result<(Snapshot, Snapshot)> {
        let tree_of = |commit: Option<_>| commit.map(|id| self.read_commit(id).map(|commit| commit.tree)).transpose();
        let (mut found, mut open) =
            ((Snapshot::new(), Snapshot::new()), vec![(String::new(), tree_of(old)?, tree_of(new)?)]);
        while let Some((prefix, old, new)) = open.pop() {
            for (name, before, after) in changes(&self.folder(old)?, &self.folder(new)?) {
                let path = format!("{prefix}{name}");
                for (side, entry) in [(&mut found.0, before), (&mut found.1, after)] {
                    side.extend(entry.filter(|entry| entry.mode != FOLDER).map(|entry| (path.clone(), entry)));
                }
                let [old, new] =
                    [before, after].map(|entry| entry.filter(|entry| entry.mode == FOLDER).map(|entry| entry.id));
                open.extend(old.or(new).map(|_| (path + "/", old, new)));
            }
        }
        Ok(found)
    }

    fn folder(&self, tree: Option<ObjectId>) -> Result<Snapshot> {
        let Some(tree) = tree else { return Ok(Snapshot::new()) };
        let entry = |entry: tree::EntryRef| {
            let name = str::from_utf8(entry.filename).ok().filter(|name| is_safe(name));
            let name = name.ok_or_else(|| fatal(format!("invalid path {:?}", entry.filename)))?;
            Ok((name.to_owned(), Entry { mode: entry.mode.kind() as u32, id: entry.oid.into() }))
        };
        TreeRef::from_bytes(&self.object(tree)?.1, Hash::Sha1)?.entries.into_iter().map(entry).collect()
    }

    /// `files` are in order, and their paths all start with the same `depth` bytes.
    pub fn store_tree(&mut self, files: &[(&String, &Entry)], depth: usize) -> Result<ObjectId> {
        let folder_of = |path: &'_ String| path[depth..].find('/').map(|end| path[depth..depth + end].to_owned());
        let mut entries = Vec::new();
        for group in files.chunk_by(|(one, _), (next, _)| folder_of(one).is_some() && folder_of(one) == folder_of(next))
        {
            let (path, &entry) = group[0];
            let (name, Entry { mode, id }) = match folder_of(path) {
                Some(name) => {
                    (name.clone(), Entry { mode: FOLDER, id: self.store_tree(group, depth + name.len() + 1)? })
                }
                None => (path[depth..].to_owned(), entry),
            };
            let mode = mode.try_into().map_err(|_| fatal(format!("{path} has an unknown mode")))?;
            entries.push(tree::Entry { mode, filename: name.into(), oid: id });
        }
        entries.sort();
        self.store_encoded(&Tree { entries })
    }
}

/// A repository that names such a file would write outside its working tree.
pub fn is_safe(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains('/') && !name.eq_ignore_ascii_case(".git")
}
