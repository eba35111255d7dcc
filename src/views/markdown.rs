//! Applies Markdown patches to the DOM. Nodes are built one by one; no text is ever parsed as HTML.

use gloo_timers::callback::Timeout;
use gloo_timers::future::TimeoutFuture;
use jobs::{Job, Markup};
use leptos::prelude::{document, event_target, window};
use markdown::{Element as Kind, Patch, Stream};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::spawn_local;
use web_sys::{Element, HtmlElement, MouseEvent, Node, Text};

use crate::browser::{copy, worker};

const MATHML: &str = "http://www.w3.org/1998/Math/MathML";
const MAX_HIGHLIGHT_BYTES: usize = 200_000;
/// Marks code and math, whose text the worker turns into markup once it is complete.
const LANGUAGE: &str = "data-language";
const MATH: &str = "data-math";
const SOURCE: &str = "data-source";

type Result<T = ()> = std::result::Result<T, JsValue>;

pub struct Markdown {
    stream: Stream,
    /// From the root to the cursor. Each has the node that its parent holds, and the one that holds its children.
    open: Vec<(Element, Element)>,
}

impl Markdown {
    pub fn inside(root: Element) -> Self {
        Self { stream: Stream::default(), open: vec![(root.clone(), root)] }
    }

    pub fn write(&mut self, text: &str, is_last: bool) {
        let patches = if is_last { std::mem::take(&mut self.stream).finish(text) } else { self.stream.push(text) };
        // Only something else changing our nodes, such as a page translator, can make this fail.
        drop(patches.into_iter().try_for_each(|patch| self.apply(patch)));
    }

    fn apply(&mut self, patch: Patch) -> Result {
        let (outer, cursor) = self.open.last().ok_or(JsValue::NULL)?;
        let last_text = || cursor.last_child().and_then(|node| node.dyn_into::<Text>().ok());
        match patch {
            Patch::Open(kind) => {
                let (outer, inner) = build(&kind)?;
                cursor.append_child(&outer)?;
                self.open.push((outer, inner));
            }
            // Adding to the same node keeps a selection in it.
            Patch::Text(text) => {
                last_text().map_or_else(|| cursor.append_with_str_1(&text), |node| node.append_data(&text))?
            }
            Patch::Close => {
                enhance(cursor.clone());
                self.open.pop();
            }
            Patch::Remove => {
                outer.remove();
                self.open.pop();
            }
            Patch::Trim(units) => match last_text().ok_or(JsValue::NULL)? {
                node if node.length() as usize <= units => node.remove(),
                node => node.delete_data(node.length() - units as u32, units as u32)?,
            },
            Patch::Reopen => {
                let outer = cursor.last_element_child().ok_or(JsValue::NULL)?;
                let code = (outer.class_name() == "code").then(|| outer.query_selector("code").ok()?).flatten();
                let inner = code.unwrap_or(outer.clone());
                if let Some(source) = inner.get_attribute(SOURCE) {
                    inner.remove_attribute(SOURCE)?;
                    inner.set_text_content(Some(&source));
                }
                self.open.push((outer, inner));
            }
        }
        Ok(())
    }
}

fn element(tag: &str, attributes: &[(&str, &str)]) -> Result<Element> {
    let element = document().create_element(tag)?;
    attributes
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .try_for_each(|(name, value)| element.set_attribute(name, value))?;
    Ok(element)
}

fn build(kind: &Kind) -> Result<(Element, Element)> {
    let alone = match kind {
        Kind::Html("table", _) => element("table", &[("tabindex", "0")])?,
        Kind::Html(tag, class) => element(tag, &[("class", class)])?,
        Kind::NumberedList { start } => element("ol", &[("start", &start.to_string())])?,
        Kind::Link { href } => {
            element("a", &[("href", href), ("title", href), ("target", "_blank"), ("rel", "noopener noreferrer")])?
        }
        Kind::Math { display } => element("span", &[(MATH, if *display { "block" } else { "inline" })])?,
        Kind::Code { language } => {
            let frame = element("div", &[("class", "code"), ("data-title", language)])?;
            let (button, pre) = (element("button", &[("class", "quiet copy")])?, element("pre", &[("tabindex", "0")])?);
            let code = element("code", &[(LANGUAGE, language)])?;
            button.set_text_content(Some("Copy"));
            pre.append_child(&code)?;
            frame.append_with_node_2(&button, &pre)?;
            return Ok((frame, code));
        }
    };
    Ok((alone.clone(), alone))
}

pub fn copy_if_asked(event: MouseEvent) {
    let button: Element = event_target(&event);
    if let Some(code) = button.next_element_sibling().filter(|_| button.class_list().contains("copy")) {
        copy(&code.text_content().unwrap_or_default());
        button.set_text_content(Some("Copied"));
        Timeout::new(1500, move || button.set_text_content(Some("Copy"))).forget();
    }
}

/// Highlights finished code, or typesets a finished formula. If that fails, the text stays as it is.
fn enhance(target: Element) {
    if !target.has_attributes() {
        return;
    }
    let source = || target.text_content().unwrap_or_default();
    let (job, namespace) = match (target.get_attribute(LANGUAGE), target.get_attribute(MATH)) {
        (Some(language), _) if source().len() <= MAX_HIGHLIGHT_BYTES => {
            (Job::Highlight { code: source(), language }, None)
        }
        (_, Some(layout)) => (Job::Math { latex: source(), display: layout == "block" }, Some(MATHML)),
        _ => return,
    };
    let source = source();
    drop(target.set_attribute(SOURCE, &source));
    spawn_local(async move {
        let Ok(markup) = worker::run(job).await else { return };
        while is_selected(&target) {
            TimeoutFuture::new(500).await;
        }
        if target.get_attribute(SOURCE) == Some(source) {
            drop(graft(markup, namespace).map(|node| target.replace_children_with_node_1(&node)));
        }
    });
}

/// Replacing its nodes would undo the user's selection.
fn is_selected(node: &Node) -> bool {
    let selection = window().get_selection().ok().flatten();
    let ends = selection
        .iter()
        .filter(|selection| !selection.is_collapsed())
        .flat_map(|selection| [selection.anchor_node(), selection.focus_node()]);
    ends.flatten().any(|end| node.contains(Some(&end)))
}

fn graft(markup: Vec<Markup>, namespace: Option<&str>) -> Result<Element> {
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

/// The words of a reply without its markup, as they should be spoken.
pub fn spoken(text: &str) -> String {
    let words = Stream::default().finish(text).into_iter().filter_map(|patch| match patch {
        Patch::Text(text) => Some(text),
        Patch::Open(Kind::Html("strong" | "em" | "del" | "code", _) | Kind::Link { .. }) => None,
        Patch::Open(_) => Some(" ".into()),
        _ => None,
    });
    words.collect::<String>().trim().to_owned()
}
