//! Text deltas in, DOM patches out.
//!
//! A document is a flat row of atoms: an element opens, a character, an element closes. New text changes only the end
//! of that row, so a patch undoes a few atoms and adds a few. To find them it is enough to parse the *tail*: the
//! source less those parts that no later text can change.

mod atoms;
mod prose;
mod settled;

use atoms::Atom;
pub use atoms::Element;

/// How code and math are marked in a page, for whoever turns their text into markup.
pub mod attribute {
    pub const LANGUAGE: &str = "data-language";
    pub const MATH: &str = "data-math";
    /// Its text, once that is complete.
    pub const SOURCE: &str = "data-source";
}

/// The tail is pruned each time that it has grown by this much.
const PRUNE_EVERY_BYTES: usize = 256;

/// An edit at a cursor, which is always at the end of the innermost open element.
#[derive(Clone, Debug, PartialEq)]
pub enum Patch {
    Open(Element),
    Text(String),
    /// Leaves the element, which is now complete.
    Close,
    /// Undoes `Open`: removes the empty element that the cursor is in.
    Remove,
    /// Undoes this many UTF-16 units of `Text`.
    Trim(usize),
    /// Undoes `Close`: goes back into the last child.
    Reopen,
}

#[derive(Default)]
pub struct Stream {
    source: String,
    shown: Vec<Atom>,
    tail: String,
    tail_atoms: Vec<Atom>,
    prune_at: usize,
}

impl Stream {
    pub fn push(&mut self, text: &str) -> Vec<Patch> {
        if self.tail.len() >= self.prune_at {
            settled::prune(&mut self.tail, &mut self.tail_atoms);
            self.prune_at = self.tail.len() + PRUNE_EVERY_BYTES;
        }
        let text = prose::clean(text);
        self.source.push_str(&text);
        self.tail.push_str(&text);

        let before = std::mem::replace(&mut self.tail_atoms, atoms::unclosed(&self.tail));
        let same = common_prefix(&before, &self.tail_atoms);
        if self.shown.ends_with(&before[same..]) {
            let kept = self.shown.len() - (before.len() - same);
            return splice(&mut self.shown, kept, &self.tail_atoms[same..]);
        }
        // The change reaches into what was pruned, as when a `**` from long ago is closed.
        (self.tail, self.tail_atoms, self.prune_at) = (self.source.clone(), atoms::unclosed(&self.source), 0);
        let same = common_prefix(&self.shown, &self.tail_atoms);
        splice(&mut self.shown, same, &self.tail_atoms[same..])
    }

    /// Takes the last of the text. The result is that of one parse of the whole, however the text was split.
    pub fn finish(mut self, text: &str) -> Vec<Patch> {
        let whole = atoms::of(&(self.source + &prose::clean(text)));
        let same = common_prefix(&self.shown, &whole);
        splice(&mut self.shown, same, &whole[same..])
    }

    /// How much the next `push` will parse again.
    pub fn tail_bytes(&self) -> usize {
        self.tail.len()
    }
}

fn common_prefix(a: &[Atom], b: &[Atom]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Replaces all but the first `kept` atoms, and says how.
fn splice(shown: &mut Vec<Atom>, kept: usize, added: &[Atom]) -> Vec<Patch> {
    let mut patches = Vec::new();
    for atom in shown.drain(kept..).rev() {
        match (atom, patches.last_mut()) {
            (Atom::Char(c), Some(Patch::Trim(units))) => *units += c.len_utf16(),
            (Atom::Char(c), _) => patches.push(Patch::Trim(c.len_utf16())),
            (Atom::Open(_), _) => patches.push(Patch::Remove),
            (Atom::Close, _) => patches.push(Patch::Reopen),
        }
    }
    for atom in added {
        match (atom, patches.last_mut()) {
            (Atom::Char(c), Some(Patch::Text(text))) => text.push(*c),
            (Atom::Char(c), _) => patches.push(Patch::Text(c.to_string())),
            (Atom::Open(element), _) => patches.push(Patch::Open(Element::clone(element))),
            (Atom::Close, _) => patches.push(Patch::Close),
        }
    }
    shown.extend_from_slice(added);
    patches
}
