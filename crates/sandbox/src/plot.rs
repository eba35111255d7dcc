//! `plot`: puts the data into a Vega-Lite spec, and has `static/sandbox/plot.js` draw it.

use std::path::Path;

use clap::Parser;
use js_sys::{Array, Uint8Array};
use serde_json::{Map, Value, json};
use shell::{Finished, Invocation, absolute};
use tools::Text;
use wasm_bindgen::prelude::*;

use crate::{files, message_of};

#[wasm_bindgen]
extern "C" {
    /// Gives the picture's bytes, and Vega's warnings.
    #[wasm_bindgen(catch, js_name = drawPlot)]
    async fn draw_plot(spec: &str, as_png: bool) -> Result<JsValue, JsValue>;
}

/// Draws a Vega-Lite spec
#[derive(Parser)]
#[command(name = "plot")]
struct Plot {
    /// The spec's file, or - for stdin
    #[arg(default_value = "-")]
    spec: String,
    /// CSV, TSV or JSON. Without it, the spec's own data is used, whose url may name a file
    data: Option<String>,
    /// The same as DATA
    #[arg(short = 'd', long = "data", value_name = "DATA")]
    named_data: Option<String>,
    /// An .svg or .png file
    #[arg(short, long, alias = "out", default_value = "plot.svg")]
    output: String,
}

pub async fn run(call: Invocation) -> Finished {
    let (code, said) = match Plot::try_parse_from(["plot".into()].iter().chain(&call.args)) {
        Ok(options) => {
            plot(options, &call).await.map_or_else(|error| (1, format!("plot: {error}\n")), |warnings| (0, warnings))
        }
        Err(error) => (error.exit_code(), error.to_string()),
    };
    Finished { code, printed: vec![(true, said.into())] }
}

async fn plot(options: Plot, call: &Invocation) -> Result<String, String> {
    let at = |path: &str| absolute(Path::new(&call.cwd).join(path));
    let read = |path: &str| {
        let bytes = if path == "-" { Ok(call.stdin.clone().into()) } else { files::mount().volume().read(&at(path)) };
        let bytes = bytes.map_err(|_| format!("there is no file {path}. Data cannot be downloaded."))?;
        Text::decode(&bytes)
            .map(|text| text.content)
            .ok_or(format!("{path} is not text. Use extract_tables on it first."))
    };
    let as_png = match options.output.to_lowercase().rsplit('.').next() {
        Some("png") => true,
        Some("svg") => false,
        _ => return Err("the output must end in .svg or .png.".into()),
    };
    let spec: Map<_, _> = serde_json::from_str(&read(&options.spec)?)
        .map_err(|error| format!("the spec is not a JSON object: {error}."))?;
    let mut spec = Value::from(spec);
    if let Some(data) = options.data.or(options.named_data) {
        spec["data"] = json!({ "url": data });
    }
    fill_in_data(&mut spec, &read)?;

    let drawn: Array = draw_plot(&spec.to_string(), as_png).await.map_err(|error| message_of(&error))?.unchecked_into();
    let saved = files::mount().volume().save(&at(&options.output), Uint8Array::new(&drawn.get(0)).to_vec(), false);
    saved.map_err(|error| format!("cannot write {}: {error}.", options.output))?;
    Ok(drawn.get(1).as_string().unwrap_or_default())
}

fn fill_in_data(spec: &mut Value, read: &dyn Fn(&str) -> Result<String, String>) -> Result<(), String> {
    let mut dated = Vec::new();
    each_object(spec, &mut |object| {
        let is_dated = object.get("type").is_some_and(|kind| kind == "temporal") || object.contains_key("timeUnit");
        dated.extend(object.get("field").and_then(Value::as_str).filter(|_| is_dated).map(str::to_owned));
        Ok(())
    })?;
    each_object(spec, &mut |object| {
        let Some(data) = object.get_mut("data").and_then(Value::as_object_mut) else { return Ok(()) };
        if let Some(Value::String(path)) = data.remove("url") {
            let text = read(&path)?;
            let values = if text.trim_start().starts_with(['[', '{']) {
                serde_json::from_str(&text).map_err(|error| format!("{path} is not JSON: {error}."))?
            } else {
                data.remove("format");
                documents::records(&text).map_err(|error| format!("{path}: {error}"))?
            };
            data.insert("values".into(), values);
        }
        // JavaScript takes a bare date as midnight in Greenwich, which in America is the day before.
        let rows =
            data.get_mut("values").and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut);
        for (_, value) in rows.flatten().filter(|(name, _)| dated.contains(name)) {
            match value.as_str().map_or_else(|| value.to_string(), str::to_owned).split('-').collect::<Vec<_>>()[..] {
                [year] if year.len() == 4 && year.parse::<u16>().is_ok() => {
                    *value = format!("{year}-01-01T00:00").into()
                }
                [year, month] if year.len() == 4 && month.len() == 2 => {
                    *value = format!("{year}-{month}-01T00:00").into()
                }
                [year, month, day] if year.len() == 4 && day.len() == 2 => {
                    *value = format!("{year}-{month}-{day}T00:00").into()
                }
                _ => {}
            }
        }
        Ok(())
    })
}

type Visit<'a> = dyn FnMut(&mut Map<String, Value>) -> Result<(), String> + 'a;

/// It does not go into the data.
fn each_object(value: &mut Value, visit: &mut Visit) -> Result<(), String> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| each_object(item, visit)),
        Value::Object(object) => {
            visit(object)?;
            object.iter_mut().filter(|(key, _)| *key != "data").try_for_each(|(_, inner)| each_object(inner, visit))
        }
        _ => Ok(()),
    }
}
