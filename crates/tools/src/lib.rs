//! The built-in tools. Each is a type that declares its input once, for both the schema and the parser.

mod calculate;
mod clock;
mod files;
mod page;
mod path;
mod place;
mod task;
mod text;
mod weather;

use agent::Call;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use page::PageTool;
pub use path::FilePath;
pub use place::{FileInfo, LocalTime, Place, Workspace};
pub use task::{Done, Task};
pub use text::{Glimpse, Text};

/// Either is text for the model.
pub type Outcome = Result<String, String>;

/// A tool's input. The doc comments of the type and of its fields are what the model reads.
trait Tool: DeserializeOwned + JsonSchema + 'static {
    const NAME: &str;
    /// Whether calls run in the order in which they were made.
    const ORDERED: bool = false;

    /// What the user must allow first.
    fn question(&self) -> Option<String> {
        None
    }

    async fn run(self, place: &impl Place) -> Outcome;
}

/// Every tool, ready to be declared and called in one kind of place.
pub struct Toolbox<P>(Vec<Registered<P>>);

struct Registered<P> {
    name: &'static str,
    declare: fn() -> Value,
    prepare: for<'a> fn(&'a P, &Value) -> Result<Call<'a>, String>,
}

impl<P: Place> Default for Toolbox<P> {
    fn default() -> Self {
        Self(vec![
            register::<calculate::Calculate, P>(),
            register::<clock::GetCurrentTime, P>(),
            register::<weather::GetWeather, P>(),
            register::<files::ReadFile, P>(),
            register::<files::WriteFile, P>(),
            register::<files::EditFile, P>(),
            register::<files::ListFiles, P>(),
            register::<files::SearchFiles, P>(),
            register::<files::DeleteFile, P>(),
        ])
    }
}

impl<P: Place> Toolbox<P> {
    pub fn declarations(&self) -> Vec<Value> {
        self.0.iter().map(|tool| (tool.declare)()).collect()
    }

    pub fn prepare<'a>(&self, place: &'a P, name: &str, input: &Value) -> Result<Call<'a>, String> {
        let tool =
            self.0.iter().find(|tool| tool.name == name).ok_or(format!("{name} is not available here any more."))?;
        (tool.prepare)(place, input)
    }
}

fn register<T: Tool, P: Place>() -> Registered<P> {
    Registered {
        name: T::NAME,
        declare: || {
            let settings = SchemaSettings::default().with(|settings| settings.meta_schema = None);
            let mut schema = settings.into_generator().into_root_schema_for::<T>();
            schema.remove("title");
            let description = schema.remove("description");
            json!({ "name": T::NAME, "description": description, "input_schema": schema })
        },
        prepare: |place, input| {
            let tool = T::deserialize(input).map_err(|error| format!("Invalid input for {}: {error}.", T::NAME))?;
            Ok(Call { question: tool.question(), ordered: T::ORDERED, work: Box::pin(tool.run(place)) })
        },
    }
}
