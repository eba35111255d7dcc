//! `git diff`, and how any command shows changes.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use similar::{ChangeTag, TextDiff};
use tools::{Text, counted};

use super::worktree::{Paths, is_binary};
use super::{Entry, Failure, Repository, Result, SUBMODULE, Snapshot, changes, short};

const BAR_WIDTH: usize = 40;

#[derive(clap::Args)]
pub struct Diff {
    #[arg(long, alias = "staged")]
    cached: bool,
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    style: Style,
    words: Vec<String>,
    #[arg(last = true)]
    paths: Vec<String>,
}

#[derive(clap::Args, Default)]
pub struct Style {
    #[arg(short, long)]
    pub patch: bool,
    #[arg(short = 's', long)]
    pub no_patch: bool,
    #[arg(long)]
    stat: bool,
    #[arg(long)]
    pub shortstat: bool,
    #[arg(long)]
    numstat: bool,
    #[arg(long)]
    name_only: bool,
    #[arg(long)]
    name_status: bool,
    #[arg(short = 'U', long, default_value_t = 3)]
    unified: usize,
    #[arg(long)]
    no_color: bool,
}

impl Style {
    pub fn shows_anything(&self) -> bool {
        self.patch || self.counts_lines() || self.name_only || self.name_status
    }

    fn counts_lines(&self) -> bool {
        self.stat || self.shortstat || self.numstat
    }

    pub fn or_patch(self) -> Self {
        Self { patch: self.patch || !(self.shows_anything() || self.no_patch), ..self }
    }
}

pub struct Delta<'a> {
    /// Another path, if the file was moved unchanged.
    pub from: &'a str,
    pub path: &'a str,
    before: Option<Entry>,
    after: Option<Entry>,
}

impl Delta<'_> {
    pub fn letter(&self) -> char {
        match (self.before, self.after) {
            (None, _) => 'A',
            (_, None) => 'D',
            _ if self.from != self.path => 'R',
            _ => 'M',
        }
    }

    fn name(&self) -> String {
        if self.from == self.path { self.path.into() } else { format!("{} => {}", self.from, self.path) }
    }
}

pub fn deltas<'a>(old: &'a Snapshot, new: &'a Snapshot, paths: &Paths) -> Vec<Delta<'a>> {
    let changes = changes(old, new).into_iter().filter(|(path, ..)| paths.contains(path));
    let mut deltas: Vec<_> = changes.map(|(path, before, after)| Delta { from: path, path, before, after }).collect();
    let gone = deltas.iter().enumerate().filter(|(_, delta)| delta.after.is_none());
    let mut gone: HashMap<_, _> = gone.filter_map(|(index, delta)| Some((delta.before?.id, index))).collect();
    for index in 0..deltas.len() {
        if let Delta { before: None, after: Some(after), .. } = deltas[index]
            && let Some(source) = gone.remove(&after.id)
        {
            (deltas[index].from, deltas[index].before) = (deltas[source].path, deltas[source].before.take());
        }
    }
    deltas.retain(|delta| delta.before.or(delta.after).is_some());
    deltas
}

impl Repository<'_> {
    pub fn diff(&mut self, options: Diff, quiet: bool) -> Result {
        let (revisions, paths) = self.revisions_and_paths(options.words, options.paths)?;
        let ends =
            revisions.iter().flat_map(|word| word.split("..")).map(|name| self.revision(name.trim_start_matches('.')));
        let (mut ends, index) = (ends.collect::<Result<Vec<_>>>()?, self.index()?);
        if revisions.iter().any(|word| word.contains("...")) {
            let theirs = self.ancestors(&ends[1..])?;
            let base = self.walk(&ends[..1]).flatten().map(|(id, _)| id).find(|id| theirs.contains(id));
            ends[0] = base.unwrap_or(ends[0]);
        }
        let (old, new) = match ends[..] {
            [old, new, ..] => self.differences(Some(old), Some(new))?,
            _ if options.cached => (self.snapshot(ends.pop().or(self.head()))?, index),
            [old] => (self.snapshot(Some(old))?, self.tracked(&index)?),
            [] => (index.clone(), self.tracked(&index)?),
        };
        let deltas = deltas(&old, &new, &paths);
        if !quiet {
            let text = self.describe(&deltas, &options.style.or_patch())?;
            self.out.extend(text.bytes());
        }
        if (quiet || options.exit_code) && !deltas.is_empty() { Err(Failure(1, String::new())) } else { Ok(()) }
    }

    pub fn describe(&self, deltas: &[Delta], style: &Style) -> Result<String> {
        let (mut text, mut patches, mut counts) = (String::new(), String::new(), Vec::new());
        for delta in deltas {
            match delta.letter() {
                _ if style.name_only => writeln!(text, "{}", delta.path)?,
                'R' if style.name_status => writeln!(text, "R100\t{}\t{}", delta.from, delta.path)?,
                letter if style.name_status => writeln!(text, "{letter}\t{}", delta.path)?,
                _ if style.patch || style.counts_lines() => {
                    let texts = self.side(delta.from, delta.before)?.zip(self.side(delta.path, delta.after)?);
                    let diff =
                        texts.as_ref().map(|(before, after)| TextDiff::from_lines(before.as_str(), after.as_str()));
                    let count = |tag| {
                        diff.iter()
                            .flat_map(|diff| diff.iter_all_changes())
                            .filter(|change| change.tag() == tag)
                            .count()
                    };
                    counts.push((
                        delta.name(),
                        diff.is_some().then(|| (count(ChangeTag::Insert), count(ChangeTag::Delete))),
                    ));
                    if style.patch {
                        let hunks = diff.map(|diff| diff.unified_diff().context_radius(style.unified).to_string());
                        write_patch(&mut patches, delta, hunks)?;
                    }
                }
                _ => {}
            }
        }
        if style.counts_lines() && !counts.is_empty() {
            write_counts(&mut text, &counts, style)?;
            text.extend(style.patch.then_some('\n'));
        }
        Ok(text + &patches)
    }

    /// None if it is not text. What is not stored yet is in the working tree.
    fn side(&self, path: &str, entry: Option<Entry>) -> Result<Option<String>> {
        let content = match entry {
            None => Arc::default(),
            Some(Entry { mode: SUBMODULE, id }) => Arc::new(format!("Subproject commit {id}\n").into()),
            Some(Entry { id, .. }) => match self.object(id) {
                Ok((_, content)) => Arc::new(content),
                Err(_) => self.working_content(path, Some(id))?,
            },
        };
        Ok(Text::decode(&content).filter(|_| !is_binary(&content)).map(|text| text.content))
    }
}

fn write_patch(
    out: &mut String,
    Delta { from, path, before, after }: &Delta,
    hunks: Option<String>,
) -> std::fmt::Result {
    writeln!(out, "diff --git a/{from} b/{path}")?;
    let mut mode = String::new();
    match (before, after) {
        (None, Some(after)) => writeln!(out, "new file mode {:o}", after.mode)?,
        (Some(before), None) => writeln!(out, "deleted file mode {:o}", before.mode)?,
        (Some(before), Some(after)) if before.mode != after.mode => {
            writeln!(out, "old mode {:o}\nnew mode {:o}", before.mode, after.mode)?
        }
        _ => mode.extend(after.map(|after| format!(" {:o}", after.mode))),
    }
    if from != path {
        writeln!(out, "similarity index 100%\nrename from {from}\nrename to {path}")?;
    }
    let [old_id, new_id] = [before, after].map(|entry| entry.map_or("0000000".into(), |entry| short(entry.id)));
    if old_id == new_id {
        return Ok(());
    }
    writeln!(out, "index {old_id}..{new_id}{mode}")?;
    let [old, new] = [(before, "a", from), (after, "b", path)]
        .map(|(entry, side, path)| entry.map_or("/dev/null".into(), |_| format!("{side}/{path}")));
    match hunks {
        None => writeln!(out, "Binary files {old} and {new} differ"),
        Some(hunks) if hunks.is_empty() => Ok(()),
        Some(hunks) => write!(out, "--- {old}\n+++ {new}\n{hunks}"),
    }
}

/// Each file's added and removed lines, if it has lines.
fn write_counts(out: &mut String, counts: &[(String, Option<(usize, usize)>)], style: &Style) -> std::fmt::Result {
    let lines = || counts.iter().filter_map(|(_, lines)| *lines);
    let most = lines().map(|(added, removed)| added + removed).max().unwrap_or(0);
    let width = counts.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let bar = |sign: &str, count: usize| sign.repeat((count * BAR_WIDTH).div_ceil(most.max(BAR_WIDTH)));
    for (name, lines) in counts.iter().filter(|_| !style.shortstat) {
        match *lines {
            Some((added, removed)) if style.numstat => writeln!(out, "{added}\t{removed}\t{name}"),
            None if style.numstat => writeln!(out, "-\t-\t{name}"),
            Some((added, removed)) => {
                let row = format!(
                    " {name:width$} | {:1$} {2}{3}",
                    added + removed,
                    most.to_string().len(),
                    bar("+", added),
                    bar("-", removed)
                );
                writeln!(out, "{}", row.trim_end())
            }
            None => writeln!(out, " {name:width$} | Bin"),
        }?;
    }
    if style.numstat {
        return Ok(());
    }
    let (added, removed) = lines().fold((0, 0), |sums, lines| (sums.0 + lines.0, sums.1 + lines.1));
    write!(out, " {} changed", counted(counts.len(), "file"))?;
    for (count, noun, sign) in [(added, "insertion", '+'), (removed, "deletion", '-')] {
        if count > 0 || added + removed == 0 {
            write!(out, ", {}({sign})", counted(count, noun))?;
        }
    }
    writeln!(out)
}
