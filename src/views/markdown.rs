//! A reply's text: drawn by the `markdown-dom` module, then highlighted and typeset by the worker.

use std::cell::OnceCell;

use gloo_timers::callback::Timeout;
use gloo_timers::future::TimeoutFuture;
use jobs::{Job, Markup};
use js_sys::Promise;
use leptos::prelude::{document, event_target, window};
use markdown::attribute::{LANGUAGE, MATH, SOURCE};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;
use web_sys::{Element, HtmlElement, MouseEvent, Node};

use crate::browser::{copy, worker};

const MATHML: &str = "http://www.w3.org/1998/Math/MathML";
const MAX_HIGHLIGHT_BYTES: usize = 200_000;

type Result<T = ()> = std::result::Result<T, JsValue>;

#[wasm_bindgen]
extern "C" {
    /// `boot.js` starts to load it.
    #[wasm_bindgen(thread_local_v2, js_name = renderer)]
    static LOADING: Promise;

    type Renderer;
    #[wasm_bindgen(method)]
    fn writer(this: &Renderer, root: &Element, enhance: &JsValue) -> Writer;
    #[wasm_bindgen(method)]
    fn spoken(this: &Renderer, text: &str) -> String;

    type Writer;
    #[wasm_bindgen(method)]
    fn write(this: &Writer, text: &str, is_last: bool);
    #[wasm_bindgen(method)]
    fn free(this: &Writer);
}

thread_local! {
    static RENDERER: OnceCell<Renderer> = const { OnceCell::new() };
    static ENHANCE: JsValue = Closure::<dyn Fn(Element)>::new(enhance).into_js_value();
}

pub async fn load() -> Result {
    let renderer = LOADING.with(Promise::clone).await?;
    RENDERER.with(|cell| cell.set(renderer.unchecked_into())).map_err(Into::into)
}

fn with_renderer<T>(work: impl FnOnce(&Renderer) -> T) -> T {
    RENDERER.with(|renderer| work(renderer.get().expect("it is loaded before any view is mounted")))
}

pub struct Markdown(Writer);

impl Markdown {
    pub fn inside(root: &Element) -> Self {
        Self(with_renderer(|renderer| ENHANCE.with(|enhance| renderer.writer(root, enhance))))
    }

    pub fn write(&self, text: &str, is_last: bool) {
        self.0.write(text, is_last);
    }
}

impl Drop for Markdown {
    fn drop(&mut self) {
        self.0.free();
    }
}

pub fn spoken(text: &str) -> String {
    with_renderer(|renderer| renderer.spoken(text))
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
