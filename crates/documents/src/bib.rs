//! BibTeX, an entry at a time, so that a repeated key or one broken entry does not hide the rest.

use biblatex::{Bibliography, ChunksExt};

use crate::page::{Line, Page};

pub fn read(text: &str) -> Vec<Page> {
    let lines: Vec<_> = (1..).zip(text.lines()).collect();
    let (mut pages, mut abbreviations) = (Vec::new(), Vec::<(String, String)>::new());
    for entry in lines.chunk_by(|_, (_, next)| !next.trim_start().starts_with('@')) {
        let source: String = entry.iter().flat_map(|(_, line)| [line, "\n"]).collect();
        let lowered = source.to_lowercase();
        let key = source.split(['{', '(', ',', '=']).nth(1).unwrap_or_default().trim();
        if lowered.trim_start().starts_with("@string") {
            abbreviations.push((key.to_lowercase(), source.clone()));
        }
        let used: String = abbreviations
            .iter()
            .filter(|(name, _)| lowered.contains(name))
            .map(|(_, source)| source.as_str())
            .collect();
        let parsed = Bibliography::parse(&(used + &source)).ok().and_then(|parsed| parsed.into_iter().next());
        // With its accents and abbreviations written out, or else as it stands.
        let text = match parsed {
            Some(parsed) => {
                let fields = parsed.fields.iter().map(|(name, value)| format!("; {name}: {}", value.format_verbatim()));
                fields.fold(format!("@{} {key}", parsed.entry_type), |text, field| text + &field)
            }
            None => source.split_whitespace().collect::<Vec<_>>().join(" "),
        };
        let name = if source.trim_start().starts_with('@') { format!("entry {key:.100}") } else { String::new() };
        pages.push(Page { name, lines: vec![Line::numbered(vec![text], "line", entry[0].0)], ..Page::default() });
    }
    pages
}
