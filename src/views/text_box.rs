//! A text box that grows with its text. Enter submits, and Shift+Enter makes a new line.

use leptos::prelude::*;
use web_sys::{Event, HtmlTextAreaElement, KeyboardEvent};

use super::shell::listen;

/// `area` is the only child of a `.text-box`.
pub fn bind(
    area: &HtmlTextAreaElement,
    text: impl Fn() -> ArcRwSignal<String> + Copy + 'static,
    submit: impl Fn() + 'static,
) {
    let (shown, typed) = (area.clone(), area.clone());
    Effect::new(move || {
        let text = text().get();
        // Writing the value back while an input method composes would break the syllable.
        if shown.value() != text {
            shown.set_value(&text);
        }
        drop(shown.parent_element().map(|frame| frame.set_attribute("data-text", &text)));
    });
    listen(area, "input", move |_: &Event| untrack(text).set(typed.value()));
    listen(area, "keydown", move |event: &KeyboardEvent| {
        if event.key() == "Enter" && !event.shift_key() && !is_composing(event) {
            event.prevent_default();
            submit();
        }
    });
}

/// Safari ends a composition before it reports the key that ended it, and marks that key only by its code.
pub fn is_composing(event: &KeyboardEvent) -> bool {
    event.is_composing() || event.key_code() == 229
}
