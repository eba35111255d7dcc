//! `git log` and `git show`.

use std::collections::{BTreeMap, HashSet};

use gix_index::hash::ObjectId;
use gix_object::Commit;
use gix_object::date::time::format;

use super::diff::{Style, deltas};
use super::refs::BRANCHES;
use super::worktree::Paths;
use super::{Repository, Result, fatal, short};

const MEDIUM: &str = "commit %H%d%nAuthor: %an <%ae>%nDate:   %ad";

#[derive(clap::Args)]
pub struct Log {
    #[arg(short = 'n', long)]
    max_count: Option<usize>,
    #[arg(long)]
    oneline: bool,
    #[arg(long, alias = "pretty")]
    format: Option<String>,
    #[arg(long, value_parser = ["default", "short", "iso", "iso-strict"])]
    date: Option<String>,
    #[arg(long)]
    all: bool,
    #[arg(long)]
    reverse: bool,
    #[arg(long)]
    decorate: bool,
    /// Marks each commit, but draws no lines
    #[arg(long)]
    graph: bool,
    #[arg(long)]
    no_merges: bool,
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    #[arg(long, value_name = "TEXT")]
    author: Option<String>,
    #[command(flatten)]
    style: Style,
    words: Vec<String>,
    #[arg(last = true)]
    paths: Vec<String>,
}

pub fn subject(commit: &Commit) -> String {
    commit.message.to_string().split("\n\n").next().unwrap_or_default().trim().replace('\n', " ")
}

impl Repository<'_> {
    /// The newest first.
    pub fn walk(&self, tips: &[ObjectId]) -> impl Iterator<Item = Result<(ObjectId, Commit)>> {
        let (mut due, mut seen, mut waiting) = (tips.to_vec(), HashSet::new(), BTreeMap::new());
        std::iter::from_fn(move || {
            for id in std::mem::take(&mut due) {
                if seen.insert(id) {
                    match self.read_commit(id) {
                        Ok(commit) => waiting.insert((-commit.committer.time.seconds, seen.len()), (id, commit)),
                        Err(failure) => return Some(Err(failure)),
                    };
                }
            }
            let (_, (id, commit)) = waiting.pop_first()?;
            due.extend(commit.parents.iter().copied());
            Some(Ok((id, commit)))
        })
    }

    pub fn ancestors(&self, tips: &[ObjectId]) -> Result<HashSet<ObjectId>> {
        self.walk(tips).map(|found| found.map(|(id, _)| id)).collect()
    }

    pub fn log(&mut self, mut options: Log) -> Result {
        let (revisions, paths) = self.revisions_and_paths(std::mem::take(&mut options.words), options.paths.clone())?;
        let (mut tips, mut ends) = (Vec::new(), Vec::new());
        for word in &revisions {
            let (end, tip) = word.split_once("..").map_or((None, word.as_str()), |(end, tip)| (Some(end), tip));
            ends.extend(end.map(|end| self.revision(end)).transpose()?);
            tips.push(self.revision(tip)?);
        }
        if tips.is_empty() {
            let branch = self.current_branch().unwrap_or_default();
            tips.push(
                self.head().ok_or(fatal(format!("your current branch '{branch}' does not have any commits yet")))?,
            );
        }
        tips.extend(self.references().into_values().filter(|_| options.all).filter_map(|id| self.peeled(id)));
        let (hidden, mut shown) = (self.ancestors(&ends)?, Vec::new());
        for found in self.walk(&tips) {
            let (id, commit) = found?;
            if Some(shown.len()) == options.max_count {
                break;
            }
            if !hidden.contains(&id) && options.selects(&commit) && self.touches(id, &commit, &paths)? {
                shown.push(self.entry(id, &commit, &options, &paths)?);
            }
        }
        if options.reverse {
            shown.reverse();
        }
        self.out.extend(shown.join(if options.template() == MEDIUM { "\n" } else { "" }).bytes());
        Ok(())
    }

    pub fn show(&mut self, mut options: Log) -> Result {
        if let Some((name, path)) = options.words.first().and_then(|word| word.split_once(':')) {
            let files = if name.is_empty() { self.index()? } else { self.snapshot(Some(self.revision(name)?))? };
            let path = if path.starts_with("./") { self.path(path)? } else { path.into() };
            let entry = files.get(&path).ok_or(fatal(format!("path '{path}' does not exist in '{name}'")))?;
            self.out = self.object(entry.id)?.1;
            return Ok(());
        }
        options.style = options.style.or_patch();
        let (revisions, paths) = self.revisions_and_paths(options.words.clone(), options.paths.clone())?;
        for name in if revisions.is_empty() { vec!["HEAD".into()] } else { revisions } {
            let id = self.revision(&name)?;
            let entry = self.entry(id, &self.read_commit(id)?, &options, &paths)?;
            self.out.extend(entry.bytes());
        }
        Ok(())
    }

    fn touches(&self, id: ObjectId, commit: &Commit, paths: &Paths) -> Result<bool> {
        let differs_from =
            |parent| self.differences(parent, Some(id)).map(|(old, new)| !deltas(&old, &new, paths).is_empty());
        Ok(paths.is_all()
            || (differs_from(commit.parents.first().copied())? && differs_from(commit.parents.last().copied())?))
    }

    fn entry(&self, id: ObjectId, commit: &Commit, options: &Log, paths: &Paths) -> Result<String> {
        let template = options.template();
        let is_own = options.format.as_ref().is_some_and(|format| format.contains('%'));
        let names = if options.decorate || is_own { self.names_of(id) } else { String::new() };
        let mut text = String::from(if options.graph { "* " } else { "" })
            + &filled(template, id, commit, &names, options.date.as_deref());
        text.extend((!template.is_empty()).then_some('\n'));
        if template == MEDIUM {
            text = commit.message.to_string().lines().fold(text + "\n", |text, line| text + "    " + line + "\n");
        }
        if options.style.shows_anything() && commit.parents.len() < 2 {
            let (old, new) = self.differences(commit.parents.first().copied(), Some(id))?;
            text.extend((template == MEDIUM || is_own).then_some('\n'));
            text += &self.describe(&deltas(&old, &new, paths), &options.style)?;
        }
        Ok(text)
    }

    fn names_of(&self, id: ObjectId) -> String {
        let current = self.current_branch().map(|branch| format!("{BRANCHES}{branch}"));
        let names = self.references().into_iter().filter(|(_, target)| *target == id).map(|(name, _)| match name {
            _ if Some(&name) == current.as_ref() => format!("HEAD -> {}", &name[BRANCHES.len()..]),
            _ => name.replacen("refs/tags/", "tag: ", 1).replacen(BRANCHES, "", 1).replacen("refs/remotes/", "", 1),
        });
        names.collect::<Vec<_>>().join(", ")
    }
}

impl Log {
    fn template(&self) -> &str {
        match self.format.as_deref() {
            Some("oneline") => "%H%d %s",
            Some("short" | "medium" | "full" | "fuller") => MEDIUM,
            Some(format) => format.trim_start_matches("tformat:").trim_start_matches("format:"),
            None if self.oneline => "%h%d %s",
            None => MEDIUM,
        }
    }

    fn selects(&self, commit: &Commit) -> bool {
        let has = |text: String, wanted: &Option<String>| wanted.as_ref().is_none_or(|wanted| text.contains(wanted));
        has(commit.message.to_string(), &self.grep)
            && has(format!("{} <{}>", commit.author.name, commit.author.email), &self.author)
            && !(self.no_merges && commit.parents.len() > 1)
    }
}

/// A placeholder that is not known stays as it is, as in git.
fn filled(template: &str, id: ObjectId, commit: &Commit, names: &str, date_style: Option<&str>) -> String {
    let message = commit.message.to_string();
    let value = |code: &[u8]| {
        let person = if code.starts_with(b"a") { &commit.author } else { &commit.committer };
        let dated = |style| person.time.format_or_unix(style);
        let parents =
            |spell: fn(ObjectId) -> String| commit.parents.iter().copied().map(spell).collect::<Vec<_>>().join(" ");
        Some(match (code, date_style) {
            ([b'a' | b'c', b'n', ..], _) => (2, person.name.to_string()),
            ([b'a' | b'c', b'e', ..], _) => (2, person.email.to_string()),
            ([b'a' | b'c', b't', ..], _) => (2, person.time.seconds.to_string()),
            ([b'a' | b'c', b's', ..], _) | ([b'a' | b'c', b'd', ..], Some("short")) => (2, dated(format::SHORT)),
            ([b'a' | b'c', b'i' | b'r', ..], _) | ([b'a' | b'c', b'd', ..], Some("iso")) => (2, dated(format::ISO8601)),
            ([b'a' | b'c', b'I', ..], _) | ([b'a' | b'c', b'd', ..], Some("iso-strict")) => {
                (2, dated(format::ISO8601_STRICT))
            }
            ([b'a' | b'c', b'd', ..], _) => (2, dated(format::DEFAULT)),
            ([b'H', ..], _) => (1, id.to_string()),
            ([b'h', ..], _) => (1, short(id)),
            ([b'T', ..], _) => (1, commit.tree.to_string()),
            ([b'P', ..], _) => (1, parents(|id| id.to_string())),
            ([b'p', ..], _) => (1, parents(short)),
            ([b's', ..], _) => (1, subject(commit)),
            ([b'b', ..], _) => (1, message.split_once("\n\n").map_or("", |(_, body)| body).into()),
            ([b'B', ..], _) => (1, message.clone()),
            ([b'd', ..], _) if !names.is_empty() => (1, format!(" ({names})")),
            ([b'd' | b'D', ..], _) => (1, names.into()),
            ([b'n', ..], _) => (1, "\n".into()),
            ([b'%', ..], _) => (1, "%".into()),
            ([b'x', b'0', b'9', ..], _) => (3, "\t".into()),
            _ => return None,
        })
    };
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, code)) = rest.split_once('%') {
        let (length, value) = value(code.as_bytes()).unwrap_or((0, "%".into()));
        (text, rest) = (text + before + &value, &code[length..]);
    }
    text + rest
}
