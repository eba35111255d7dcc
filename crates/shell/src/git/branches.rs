//! `git branch`, `git checkout` and `git switch`.

use gix_index::hash::ObjectId;

use super::history::subject;
use super::refs::BRANCHES;
use super::worktree::Paths;
use super::{Failure, Repository, Result, Snapshot, changes, fatal, short};

#[derive(clap::Args)]
pub struct Branch {
    #[arg(short, long)]
    all: bool,
    #[arg(short, long)]
    list: bool,
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    #[arg(long)]
    show_current: bool,
    #[arg(short, long)]
    delete: bool,
    #[arg(short = 'D')]
    discard: bool,
    #[arg(short = 'm', short_alias = 'M', long = "move")]
    rename: bool,
    names: Vec<String>,
}

#[derive(clap::Args)]
pub struct Checkout {
    #[arg(short = 'b', short_alias = 'c', long)]
    create: Option<String>,
    #[arg(short, long)]
    force: bool,
    #[arg(long)]
    detach: bool,
    words: Vec<String>,
    #[arg(last = true)]
    paths: Vec<String>,
}

impl Repository<'_> {
    pub fn branch(&mut self, options: Branch) -> Result {
        let current = self.current_branch();
        match &options.names[..] {
            _ if options.show_current => current.into_iter().for_each(|name| self.say(name)),
            names if options.delete || options.discard => {
                names.iter().try_for_each(|name| self.drop_branch(name, options.discard))?
            }
            [.., to] if options.rename => {
                let from =
                    options.names.iter().rev().nth(1).or(current.as_ref()).ok_or(fatal("HEAD is not on a branch"))?;
                if let Some(tip) = self.tip(from).filter(|_| from != to) {
                    self.create_branch(to, Some(tip))?;
                    self.delete_branch(from)?;
                }
                if current.as_ref() == Some(from) {
                    self.attach_head(to)?;
                }
            }
            [name, start @ ..] if !options.list => {
                self.create_branch(name, Some(self.revision(start.first().map_or("HEAD", String::as_str))?))?
            }
            _ => {
                for (name, id) in self.references() {
                    let remote = name.strip_prefix("refs/").filter(|name| options.all && name.starts_with("remotes/"));
                    let Some(name) = name.strip_prefix(BRANCHES).or(remote) else { continue };
                    let tip = if options.verbose > 0 {
                        format!(" {} {}", short(id), subject(&self.read_commit(id)?))
                    } else {
                        String::new()
                    };
                    if options.names.is_empty() || options.names.iter().any(|listed| listed == name) {
                        self.say(format!("{} {name}{tip}", if current.as_deref() == Some(name) { '*' } else { ' ' }));
                    }
                }
            }
        }
        Ok(())
    }

    fn check_unused(&self, name: &str) -> Result {
        self.tip(name).map_or(Ok(()), |_| Err(fatal(format!("a branch named '{name}' already exists"))))
    }

    fn create_branch(&mut self, name: &str, start: Option<ObjectId>) -> Result {
        self.check_unused(name)?;
        start.map_or(Ok(()), |start| self.set_tip(name, start))
    }

    fn drop_branch(&mut self, name: &str, even_unmerged: bool) -> Result {
        let refusal = |why| Failure(1, format!("error: the branch '{name}' {why}\n"));
        let tip = self.tip(name).ok_or(refusal("was not found"))?;
        if self.current_branch().as_deref() == Some(name) {
            return Err(refusal("is checked out"));
        }
        if !even_unmerged && !self.ancestors(self.head().as_slice())?.contains(&tip) {
            return Err(refusal("is not fully merged. To delete it anyway, use -D."));
        }
        self.say(format!("Deleted branch {name} (was {}).", short(tip)));
        self.delete_branch(name)
    }

    pub fn check_out(&mut self, mut options: Checkout) -> Result {
        // A branch that only the remote has is made from that.
        if let ([name], None) = (&mut options.words[..], &options.create)
            && self.revision(name).is_err()
            && self.revision(&format!("origin/{name}")).is_ok()
        {
            options.create = Some(std::mem::replace(name, format!("origin/{name}")));
        }
        let (revisions, paths) = self.revisions_and_paths(options.words, options.paths)?;
        let named = revisions.first().map(|name| self.tip(name).map_or_else(|| self.revision(name), Ok)).transpose()?;
        if !paths.is_all() {
            return self.check_out_files(named, &paths);
        }
        let target = named.or(self.head());
        options.create.iter().try_for_each(|name| self.check_unused(name))?;
        self.move_to(target, options.force, &paths)?;
        match (options.create, revisions.first(), target) {
            (Some(name), ..) => {
                self.create_branch(&name, target)?;
                self.say(format!("Switched to a new branch '{name}'"));
                self.attach_head(&name)
            }
            (_, Some(name), _) if self.tip(name).is_some() && !options.detach => {
                self.say(format!("Switched to branch '{name}'"));
                self.attach_head(name)
            }
            (_, Some(name), Some(id)) if name != "HEAD" => {
                self.say(format!("HEAD is now at {} {}", short(id), subject(&self.read_commit(id)?)));
                self.save(".git/HEAD", format!("{id}\n"))
            }
            _ => Ok(()),
        }
    }

    fn check_out_files(&mut self, commit: Option<ObjectId>, paths: &Paths) -> Result {
        let mut index = self.index()?;
        let source = if commit.is_some() { self.snapshot(commit)? } else { index.clone() };
        paths.check(source.keys())?;
        let (wanted, known) = (paths.overlay(&Snapshot::new(), &source), index.clone());
        index.extend(wanted);
        self.restore_files(&known, &index, paths)?;
        self.save_index(&index)
    }

    /// Changes that are not committed come along, unless the move would overwrite them.
    fn move_to(&mut self, target: Option<ObjectId>, force: bool, all: &Paths) -> Result {
        let mut index = self.index()?;
        if force {
            let files = self.snapshot(target)?;
            return self.restore_files(&index, &files, all).and_then(|()| self.save_index(&files));
        }
        let ((old, new), mut at_risk) = (self.differences(self.head(), target)?, Vec::new());
        for (path, before, after) in changes(&old, &new) {
            let (staged, working) = (index.get(path).copied(), self.working_entry(path, before.or(after))?);
            if ![before, after].contains(&staged) || ![before, after, None].contains(&working) {
                at_risk.push(path);
            }
            index.remove(path);
        }
        if !at_risk.is_empty() {
            let files = at_risk.join("\n\t");
            return Err(Failure(
                1,
                format!(
                    "error: Your local changes to the following files would be overwritten by checkout:\n\t{files}\n"
                ),
            ));
        }
        self.update_files(&old, &new)?;
        index.extend(new);
        self.save_index(&index)
    }
}
