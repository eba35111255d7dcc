use schemars::JsonSchema;
use serde::Deserialize;

use crate::{LocalTime, Outcome, Place, Tool};

/// Get the current date and time.
#[derive(Deserialize, JsonSchema)]
pub struct GetCurrentTime {
    /// An IANA name, such as Asia/Seoul. Leave it out for the user's own zone.
    timezone: Option<String>,
}

impl Tool for GetCurrentTime {
    type Returns = String;
    const NAME: &str = "get_current_time";

    async fn run(self, place: &impl Place) -> Outcome {
        let asked = self.timezone.as_deref().map(str::trim).filter(|zone| !zone.is_empty());
        let LocalTime { iso, weekday, zone } = place.local_time(asked).ok_or_else(|| {
            format!("Unknown time zone {:?}. Use an IANA name, such as Asia/Seoul.", asked.unwrap_or_default())
        })?;
        Ok(format!("{iso} ({weekday}, {zone})"))
    }
}
