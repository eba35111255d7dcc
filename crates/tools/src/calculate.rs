use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Outcome, Place, Tool};

/// Evaluate a Python arithmetic expression, with the math module. Whole numbers and decimals are exact.
#[derive(Deserialize, JsonSchema)]
pub struct Calculate {
    /// For example: 1200 * 1.05**10, or sqrt(2) / 3
    expression: String,
}

impl Tool for Calculate {
    type Returns = String;
    const NAME: &str = "calculate";

    async fn run(self, place: &impl Place) -> Outcome {
        place.calculate(&self.expression).await
    }
}
