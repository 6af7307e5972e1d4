//! Theia's variables that tell of the machine and the product.

use ai_core::{AiBuilder, BoxError, Context, Variable, VariableValue, async_trait};

pub(crate) fn register(ai: AiBuilder) -> AiBuilder {
    ai.variable(Today).variable(ProductName)
}

struct Today;

#[async_trait]
impl Variable for Today {
    fn name(&self) -> &str {
        "today"
    }

    fn description(&self) -> &str {
        "The date; with inIso8601 or inUnixSeconds, the time too"
    }

    fn is_ambient(&self) -> bool {
        true
    }

    async fn resolve(&self, form: Option<&str>, _: &Context) -> Result<VariableValue, BoxError> {
        let now = jiff::Timestamp::now();
        Ok(VariableValue::Text(match form {
            None => {
                let zone = tokio::task::spawn_blocking(jiff::tz::TimeZone::system).await?;
                now.to_zoned_datetime(zone).strftime("%A, %Y-%m-%d").to_string()
            }
            Some("inIso8601") => now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            Some("inUnixSeconds") => now.as_second().to_string(),
            Some(other) => {
                return Err(format!("`{other}` is neither inIso8601 nor inUnixSeconds").into());
            }
        }))
    }
}

struct ProductName;

#[async_trait]
impl Variable for ProductName {
    fn name(&self) -> &str {
        "productName"
    }

    fn description(&self) -> &str {
        "The name of this program"
    }

    async fn resolve(&self, _: Option<&str>, _: &Context) -> Result<VariableValue, BoxError> {
        Ok("Oriel".into())
    }
}
