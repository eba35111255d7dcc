//! Finds pictures by the words of captions, which a model writes once for each.

use std::collections::{BTreeMap, BTreeSet};

use agent::Part;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::listing;
use crate::{FileInfo, Outcome, Place, Tool, View, Workspace, counted};

const EXTENSIONS: [&str; 7] = ["png", "jpg", "jpeg", "webp", "gif", "avif", "bmp"];
/// Each request is a step of the run, so past this many, pictures share one.
const USUAL_REQUESTS: usize = 12;
const MOST_IN_A_REQUEST: usize = 12;
const DEFAULT_RESULTS: usize = 5;
/// Words that start alike count as the same, which covers most English endings.
const STEM_CHARS: usize = 5;
const CAPTION: &str = "For a search index, write one line in English: what it shows, its colours and its style, any \
    prominent text, and then other words that someone might search for it by.";

/// Find pictures in the file store by what they show. A model captions each picture once, in English.
#[derive(Deserialize, JsonSchema)]
pub struct SearchSimilarImages {
    /// English words for what to find, or the path of a picture to find ones like it.
    query: String,
    top_k: Option<usize>,
}

impl Tool for SearchSimilarImages {
    type Returns = String;
    const NAME: &str = "search_similar_images";
    const ORDERED: bool = true;

    async fn run(self, place: &impl Place) -> Outcome {
        let mut files = place.files().list().await?;
        files.retain(|file| EXTENSIONS.contains(&file.path.extension().as_str()));
        if files.is_empty() {
            return Ok("There are no pictures in the file store.".into());
        }
        let ids: Vec<_> = files.iter().map(|file| file.id.as_str()).collect();
        let known = files.iter().zip(place.captions(&ids).await?);
        let missing: BTreeMap<_, _> =
            known.filter(|(_, caption)| caption.is_none()).map(|(file, _)| (&file.id, file)).collect();
        let mut missing: Vec<_> = missing.into_values().collect();
        missing.sort_by_key(|file| &file.path);
        let problem = caption_all(place, &missing).await.err();

        let captions = files.iter().zip(place.captions(&ids).await?);
        let mut rows: Vec<_> = captions.filter_map(|(file, caption)| Some((file.path.as_str(), caption?))).collect();
        let unread = files.len() - rows.len();
        let example = rows.iter().position(|(path, _)| *path == self.query.trim()).map(|at| rows.remove(at).1);
        let rows = rows.into_iter().map(|(path, caption)| format!("{path}: {caption}")).collect();
        let ranked = rank(rows, example.as_ref().unwrap_or(&self.query));
        let is_match = ranked.first().is_some_and(|(score, _)| *score > 0.0);
        let best = ranked.into_iter().filter(|(score, _)| *score > 0.0 || !is_match).map(|(_, row)| row);
        let mut said = listing(best.take(self.top_k.unwrap_or(DEFAULT_RESULTS).max(1)), "Ask for fewer.");
        if !is_match {
            said.insert_str(0, "No caption has any of these words. Try others. These are some of the pictures:\n");
        }
        if unread > 0 {
            said += &format!("[Not searched: {}. {}]", counted(unread, "picture"), problem.unwrap_or_default());
        }
        Ok(said)
    }
}

/// A picture that cannot be opened does not stop the others. A model that cannot be asked does.
async fn caption_all(place: &impl Place, files: &[&FileInfo]) -> Result<(), String> {
    let mut outcome = Ok(());
    let at_once = files.len().div_ceil(USUAL_REQUESTS).clamp(1, MOST_IN_A_REQUEST);
    for (done, batch) in (0..).step_by(at_once).zip(files.chunks(at_once)) {
        place.aid().report(format!("Captioning pictures: {done} of {}", files.len()));
        let (mut message, mut shown) = (Vec::new(), Vec::new());
        for file in batch {
            match place.picture(&file.path, View { small: true, ..View::default() }).await {
                Ok(picture) => {
                    shown.push(file);
                    message.extend([Part::Text(format!("Picture {}:", shown.len())), Part::Media(picture.media)]);
                }
                Err(error) => outcome = Err(error),
            }
        }
        if shown.is_empty() {
            continue;
        }
        message.push(Part::Text(format!(
            "{CAPTION} Do so for each picture, starting its line with its number and a colon."
        )));
        let answer = place.aid().consult(message).await?;
        for (number, file) in (1..).zip(&shown) {
            let caption = numbered_line(&answer, number).or((shown.len() == 1).then_some(answer.trim()));
            if let Some(caption) = caption.filter(|caption| !caption.is_empty()) {
                place.keep_caption(&file.id, &format!("{:.600}", caption.replace('\n', " "))).await?;
            }
        }
    }
    outcome
}

fn numbered_line(answer: &str, number: usize) -> Option<&str> {
    answer.lines().find_map(|line| {
        let (label, caption) = line.split_once([':', '.'])?;
        (label.trim_matches(['*', ' ']).trim_start_matches("Picture ").parse() == Ok(number))
            .then(|| caption.trim_matches(['*', ' ']))
    })
}

/// The best first. A word counts for more, the fewer rows have it.
fn rank(rows: Vec<String>, query: &str) -> Vec<(f64, String)> {
    let stems: Vec<_> = rows.iter().map(|row| stems_of(row)).collect();
    let mut scores = vec![0.0; rows.len()];
    for wanted in stems_of(query) {
        let having: Vec<_> = (0..rows.len()).filter(|&row| stems[row].contains(&wanted)).collect();
        having.iter().for_each(|&row| scores[row] += (1.0 + rows.len() as f64 / having.len() as f64).ln());
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(rows).collect();
    ranked.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    ranked
}

fn stems_of(text: &str) -> BTreeSet<String> {
    const FILLERS: [&str; 11] = ["", "a", "an", "the", "of", "in", "on", "with", "and", "or", "at"];
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric()).map(|word| word.trim_end_matches('s'));
    words.filter(|word| !FILLERS.contains(word)).map(|word| word.chars().take(STEM_CHARS).collect()).collect()
}
