//! Names of commits.

use std::collections::BTreeMap;

use gix_index::hash::{Kind as Hash, ObjectId};
use gix_object::{Kind, TagRef};

use super::{Repository, Result, fatal, short};

pub const BRANCHES: &str = "refs/heads/";
const PACKED: &str = ".git/packed-refs";

#[derive(clap::Args)]
pub struct RevParse {
    #[arg(long)]
    short: bool,
    #[arg(long)]
    abbrev_ref: bool,
    #[arg(long)]
    verify: bool,
    #[arg(long)]
    show_toplevel: bool,
    #[arg(long)]
    is_inside_work_tree: bool,
    revisions: Vec<String>,
}

impl Repository<'_> {
    pub fn parse_revisions(&mut self, options: RevParse) -> Result {
        let mut lines: Vec<_> = options.show_toplevel.then(|| self.root.clone()).into_iter().collect();
        lines.extend(options.is_inside_work_tree.then(|| "true".into()));
        for name in options.revisions {
            let id = self.revision(&name)?;
            lines.push(match self.current_branch() {
                branch if options.abbrev_ref => branch.filter(|_| name == "HEAD").unwrap_or(name),
                _ if options.short => short(id),
                _ => id.to_string(),
            });
        }
        lines.iter().for_each(|line| self.say(line));
        Ok(())
    }

    /// By their full names.
    pub fn references(&self) -> BTreeMap<String, ObjectId> {
        let packed = self.text(PACKED).unwrap_or_default();
        let packed = packed.lines().filter_map(|line| line.split_once(' '));
        let mut all: BTreeMap<_, _> =
            packed.filter_map(|(id, name)| Some((name.to_owned(), id.parse().ok()?))).collect();
        let mut open = vec!["refs".to_owned()];
        while let Some(name) = open.pop() {
            let path = format!(".git/{name}");
            open.extend(
                self.volume.list(&self.at(&path)).into_iter().flatten().map(|(inner, _)| format!("{name}/{inner}")),
            );
            all.extend(self.text(&path).and_then(|id| id.trim().parse().ok()).map(|id| (name, id)));
        }
        all
    }

    pub fn tip(&self, branch: &str) -> Option<ObjectId> {
        self.references().remove(&format!("{BRANCHES}{branch}"))
    }

    /// None when `HEAD` is detached.
    pub fn current_branch(&self) -> Option<String> {
        Some(self.text(".git/HEAD")?.trim().strip_prefix("ref: ")?.strip_prefix(BRANCHES)?.to_owned())
    }

    /// None before the first commit.
    pub fn head(&self) -> Option<ObjectId> {
        self.current_branch().map_or_else(|| self.text(".git/HEAD")?.trim().parse().ok(), |branch| self.tip(&branch))
    }

    pub fn move_head(&mut self, id: ObjectId) -> Result {
        match self.current_branch() {
            Some(branch) => self.set_tip(&branch, id),
            None => self.save(".git/HEAD", format!("{id}\n")),
        }
    }

    pub fn attach_head(&mut self, branch: &str) -> Result {
        self.save(".git/HEAD", format!("ref: {}\n", full_name(branch)?))
    }

    pub fn set_tip(&mut self, branch: &str, id: ObjectId) -> Result {
        self.save(&format!(".git/{}", full_name(branch)?), format!("{id}\n"))
    }

    pub fn delete_branch(&mut self, branch: &str) -> Result {
        let name = full_name(branch)?;
        self.volume.remove_and_tidy(&self.at(&format!(".git/{name}")), &self.at(".git/refs/heads"));
        let Some(packed) = self.text(PACKED) else { return Ok(()) };
        self.save(
            PACKED,
            packed
                .split_inclusive('\n')
                .filter(|line| !line.trim_end().ends_with(&format!(" {name}")))
                .collect::<String>(),
        )
    }

    /// The commit that a name such as `main`, `a1b2c3d` or `HEAD~2^` stands for.
    pub fn revision(&self, text: &str) -> Result<ObjectId> {
        self.resolve(text).ok_or_else(|| {
            fatal(format!("ambiguous argument '{text}': unknown revision or path not in the working tree."))
        })
    }

    fn resolve(&self, text: &str) -> Option<ObjectId> {
        let (name, steps) = text.split_at(text.find(['~', '^']).unwrap_or(text.len()));
        let references = self.references();
        let named = ["", "refs/", "refs/tags/", BRANCHES, "refs/remotes/"]
            .iter()
            .find_map(|prefix| references.get(&format!("{prefix}{name}")));
        let mut id = if matches!(name, "HEAD" | "@" | "") {
            self.head()
        } else {
            named.copied().or_else(|| self.find_by_prefix(name))
        }?;
        id = self.peeled(id)?;
        for (step, count) in steps.matches(['~', '^']).zip(steps.split(['~', '^']).skip(1)) {
            let count: usize = if count.is_empty() { 1 } else { count.parse().ok()? };
            let parent = |id, which: usize| self.read_commit(id).ok()?.parents.get(which).copied();
            id = if step == "~" || count == 0 {
                (0..count).try_fold(id, |id, _| parent(id, 0))
            } else {
                parent(id, count - 1)
            }?;
        }
        Some(id)
    }

    /// The commit behind any tags.
    pub fn peeled(&self, id: ObjectId) -> Option<ObjectId> {
        match self.object(id).ok()? {
            (Kind::Tag, tag) => self.peeled(TagRef::from_bytes(&tag, Hash::Sha1).ok()?.target()),
            (kind, _) => (kind == Kind::Commit).then_some(id),
        }
    }
}

fn full_name(branch: &str) -> Result<String> {
    let name = format!("{BRANCHES}{branch}");
    let is_valid = branch != "HEAD" && gix_index::validate::reference::name(name.as_str().into()).is_ok();
    if is_valid { Ok(name) } else { Err(fatal(format!("'{branch}' is not a valid branch name"))) }
}
