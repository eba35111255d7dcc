use std::cell::RefCell;
use std::collections::BTreeMap;

use agent::Weather;
use serde_json::{Value, json};
use tools::{FileInfo, FilePath, LocalTime, Outcome, Place, Task, Text, Toolbox, Workspace};

#[derive(Default)]
struct Memory(RefCell<BTreeMap<FilePath, String>>);

impl Memory {
    fn with(path: &str, content: &str) -> Self {
        Self(RefCell::new([(FilePath::new(path).unwrap(), content.to_owned())].into()))
    }

    fn call(&self, tool: &str, input: Value) -> Outcome {
        futures_executor::block_on(Toolbox::default().prepare(self, tool, &input)?.work)
    }

    fn only_file(&self) -> String {
        self.0.borrow().values().cloned().collect()
    }
}

impl Workspace for Memory {
    async fn list(&self) -> Result<Vec<FileInfo>, String> {
        Ok(self
            .0
            .borrow()
            .iter()
            .map(|(path, text)| FileInfo { path: path.clone(), bytes: text.len() as u64 })
            .collect())
    }

    async fn work_on(&self, path: &FilePath, task: Task) -> Result<Option<String>, String> {
        let content = self.0.borrow().get(path).ok_or("missing")?.clone();
        let done = task.run(path, &Text { content, needs_mark: false })?;
        self.0.borrow_mut().extend(done.edited.map(|edited| (path.clone(), edited)));
        Ok(Some(done.said))
    }

    async fn write(&self, path: &FilePath, content: &str) -> Result<(), String> {
        self.0.borrow_mut().insert(path.clone(), content.to_owned());
        Ok(())
    }

    async fn delete(&self, path: &FilePath) -> Result<(), String> {
        self.0.borrow_mut().remove(path).map(drop).ok_or("missing".into())
    }
}

impl Place for Memory {
    async fn calculate(&self, _: &str) -> Outcome {
        unreachable!("the calculator has tests of its own")
    }

    fn local_time(&self, _: Option<&str>) -> Option<LocalTime> {
        None
    }

    fn weather_service(&self) -> Weather {
        Weather { forecast_url: "forecast".into(), geocoding_url: "search".into() }
    }

    async fn get_json(&self, url: &str) -> Result<Value, String> {
        let city = |name, admin1, country| json!({ "name": name, "admin1": admin1, "country": country });
        Ok(match url {
            "search?name=Paris&count=20&language=en" => {
                json!({ "results": [city("Paris", "Île-de-France", "France"), city("Paris", "Texas", "United States")] })
            }
            "search?name=%E6%B2%88%E9%98%B3&count=20&language=zh" => {
                json!({ "results": [city("沈阳", "辽宁", "中国")] })
            }
            _ if url.starts_with("forecast?") => json!({ "current": { "temperature_2m": -3.5, "weather_code": 71 } }),
            _ => json!({}),
        })
    }
}

#[test]
fn weather_names_the_place_that_it_chose() {
    let weather = |city: &str| Memory::default().call("get_weather", json!({ "city": city }));
    assert_eq!(weather("沈阳").unwrap(), "沈阳, 辽宁, 中国\nNow: -3.5°C, snow\nSource: Open-Meteo");
    assert!(weather("Paris").unwrap().starts_with("Paris, Île-de-France, France\n"));
    assert!(weather("Paris, texas").unwrap().starts_with("Paris, Texas, United States\n"));
    assert!(weather("Paris, TX").unwrap().contains("no match for \"tx\""));
    assert!(weather("a&name=Paris").unwrap_err().starts_with("No place named"));
}

#[test]
fn following_the_pointers_reads_all_of_a_file() {
    for content in ["줄 하나\n".repeat(9000), "漢".repeat(50_000)] {
        let (place, mut read, mut offset) = (Memory::with("a", &content), String::new(), 1);
        loop {
            let part = place.call("read_file", json!({ "path": "a", "offset": offset })).unwrap();
            assert!(part.len() < 41_000);
            let Some((text, pointer)) = part.rsplit_once("\n[Lines ") else { break read.push_str(&part) };
            read.push_str(text);
            offset = pointer.trim_end_matches(".]").rsplit(' ').next().unwrap().parse().unwrap();
        }
        assert_eq!(read, content);
    }
}

#[test]
fn an_edit_keeps_line_ends_and_must_be_unambiguous() {
    let place = Memory::with("a", "one\r\ntwo\r\naaa\r\n");
    let edit =
        |old: &str, new: &str| place.call("edit_file", json!({ "path": "./a", "old_text": old, "new_text": new }));
    assert!(edit("aa", "b").unwrap_err().contains("more than once"));
    assert!(edit("six", "b").unwrap_err().contains("is not in"));
    assert_eq!(edit("one\ntwo", "1\n2").unwrap(), "Edited a at line 1.");
    assert_eq!(place.only_file(), "1\r\n2\r\naaa\r\n");
}

#[test]
fn listing_and_searching() {
    let place = Memory::with("docs/a.md", &format!("x\nSee ÉCOLE\n{}", "many\n".repeat(300)));
    assert_eq!(place.call("search_files", json!({ "query": "école" })).unwrap(), "docs/a.md:2: See ÉCOLE\n");
    assert!(place.call("search_files", json!({ "query": "many" })).unwrap().contains("[There are more."));
    assert_eq!(place.call("list_files", json!({ "directory": "/" })).unwrap(), "docs/a.md (1513 bytes)\n");
    assert_eq!(place.call("list_files", json!({ "directory": "doc" })).unwrap(), "There are no files in doc.");
}

#[test]
fn paths_stay_inside_and_instructions_ask_first() {
    let place = Memory::default();
    let write = |path: &str| Toolbox::default().prepare(&place, "write_file", &json!({ "path": path, "content": "" }));
    assert!(write("a/../../b").is_err_and(|error| error.contains("outside the file store")));
    for (path, asks) in
        [("x/../Claude.MD", true), ("p\\AGENTS.md", true), (".claude/agents/a.md", true), ("a.md", false)]
    {
        assert_eq!(write(path).unwrap().question.is_some(), asks, "{path}");
    }
    let second = |path| FilePath::new(path).unwrap().alternatives().nth(1).unwrap().to_string();
    assert_eq!([second("a.b/c"), second(".env"), second("a.tar.gz")], ["a.b/c (2)", ".env (2)", "a.tar (2).gz"]);
}

#[test]
fn a_declaration_is_a_plain_object_schema() {
    let expected = json!({
        "name": "delete_file",
        "description": "Delete one file.",
        "input_schema": { "type": "object", "properties": { "path": { "type": "string" } }, "required": ["path"] },
    });
    assert_eq!(Toolbox::<Memory>::default().declarations().last(), Some(&expected));
}
