//! Has the worker highlight code and typeset formulas, and puts the result in the page.

use std::cell::{LazyCell, RefCell};

use gloo_timers::callback::Timeout;
use jobs::{Job, Markup};
use leptos::prelude::{document, window};
use markdown::attribute::{LANGUAGE, MATH, SOURCE};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;
use web_sys::{Element, HtmlElement, Node};

use crate::worker;

const MATHML: &str = "http://www.w3.org/1998/Math/MathML";
const MAX_HIGHLIGHT_BYTES: usize = 200_000;
/// How long a result waits for a reply's next words, to be drawn in their frame and not in one of its own.
const LONGEST_WAIT_MS: u32 = 40;

struct Ready {
    target: Element,
    source: String,
    markup: Element,
}

thread_local! {
    static READY: RefCell<(Vec<Ready>, Option<Timeout>)> = const { RefCell::new((Vec::new(), None)) };
}

/// `target` is finished code or a finished formula. If the worker fails, the text stays as it is.
pub fn enhance(target: Element) {
    let source = target.get_attribute(SOURCE).unwrap_or_default();
    let (job, namespace) = match (target.get_attribute(LANGUAGE), target.get_attribute(MATH)) {
        (Some(language), _) if source.len() <= MAX_HIGHLIGHT_BYTES => {
            (Job::Highlight { code: source.clone(), language }, None)
        }
        (_, Some(layout)) => (Job::Math { latex: source.clone(), display: layout == "block" }, Some(MATHML)),
        _ => return,
    };
    spawn_local(async move {
        let Ok(markup) = worker::run(job).await else { return };
        let Ok(markup) = graft(markup, namespace) else { return };
        show_soon(Ready { target, source, markup });
    });
}

fn show_soon(ready: Ready) {
    READY.with_borrow_mut(|(all, timer)| {
        all.push(ready);
        timer.get_or_insert_with(|| Timeout::new(LONGEST_WAIT_MS, show_ready));
    });
}

pub fn show_ready() {
    let (all, _timer) = READY.take();
    let selected = LazyCell::new(ends_of_selection);
    for ready in all.into_iter().filter(|ready| ready.target.get_attribute(SOURCE).as_ref() == Some(&ready.source)) {
        // Replacing its nodes would undo the user's selection.
        if selected.iter().any(|end| ready.target.contains(Some(end))) {
            Timeout::new(500, || show_soon(ready)).forget();
        } else {
            ready.target.replace_children_with_node_1(&ready.markup);
        }
    }
}

/// Asking makes the browser lay out whatever has changed, so ask before changing anything.
fn ends_of_selection() -> Vec<Node> {
    let selection = window().get_selection().ok().flatten().filter(|selection| !selection.is_collapsed());
    selection.iter().flat_map(|selection| [selection.anchor_node(), selection.focus_node()]).flatten().collect()
}

fn graft(markup: Vec<Markup>, namespace: Option<&str>) -> Result<Element, JsValue> {
    let root = document().create_element("span")?;
    let mut cursor = root.clone();
    for piece in markup {
        match piece {
            Markup::Open(name, attributes) => {
                let child = if namespace.is_some() {
                    document().create_element_ns(namespace, &name)?
                } else {
                    document().create_element(&name)?
                };
                for (name, value) in attributes {
                    // Our policy forbids the attribute, but not the same through the style object.
                    if name == "style" {
                        child.unchecked_ref::<HtmlElement>().style().set_css_text(&value)
                    } else {
                        child.set_attribute(&name, &value)?
                    }
                }
                cursor.append_child(&child)?;
                cursor = child;
            }
            Markup::Text(text) => cursor.append_with_str_1(&text)?,
            Markup::Close => cursor = cursor.parent_element().ok_or(JsValue::NULL)?,
        }
    }
    Ok(root)
}
