//! Query strings and forms, to and from typed values.

use axum::{extract::FromRequestParts, http::request::Parts};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{
    action::Action,
    failure::{Failure, Kind},
};

/// Names and values, in order.
#[derive(Clone, Debug, Default)]
pub(super) struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub fn parse(text: &str) -> Self {
        // Any text is a list of pairs.
        Self(serde_urlencoded::from_str(text).unwrap_or_default())
    }

    pub fn of_query(request: &Parts) -> Self {
        Self::parse(request.uri.query().unwrap_or_default())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// A field's value, unless it was left blank.
    pub fn get_filled(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.is_empty())
    }

    /// Removes a field, and returns its value unless that is empty.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let position = self.0.iter().position(|(given, _)| given == name)?;
        Some(self.0.remove(position).1).filter(|value| !value.is_empty())
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.take(name);
        self.0.push((name.to_owned(), value.to_string()));
        self
    }

    /// A form sends its blank fields too, which stand for no value.
    fn filled(&self) -> impl Iterator<Item = &(String, String)> {
        self.0.iter().filter(|(_, value)| !value.is_empty())
    }

    pub fn encode(&self) -> String {
        serde_urlencoded::to_string(self.filled().collect::<Vec<_>>()).unwrap_or_default()
    }

    pub fn typed<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_urlencoded::from_str(&self.encode())
            .map_err(|error| Kind::Invalid.because(format_args!("the query is invalid: {error}")))
    }

    pub fn of_action(action: &Action) -> Self {
        let Ok(Value::Object(fields)) = serde_json::to_value(action) else {
            return Self::default();
        };
        let text = |value: Value| match value {
            Value::Null => String::new(),
            Value::String(text) => text,
            Value::Array(items) => {
                items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
            }
            other => other.to_string(),
        };
        Self(fields.into_iter().map(|(name, value)| (name, text(value))).collect())
    }

    pub fn to_action(&self) -> Result<Action, Failure> {
        let mut fields = Map::new();
        for (name, text) in self.filled() {
            let number = |text: &str| {
                text.trim().parse::<u32>().map(Value::from).map_err(|_| {
                    Kind::Invalid.because(format_args!("{name}: {text:?} is not a whole number"))
                })
            };
            let value = match name.as_str() {
                "shard" | "shard_count" => number(text)?,
                "shards" => {
                    let items = text.split([',', ' ']).filter(|item| !item.is_empty());
                    items.map(number).collect::<Result<_, _>>()?
                }
                "fire" => text.trim().into(),
                _ => text.as_str().into(),
            };
            fields.insert(name.clone(), value);
        }
        action(fields)
    }
}

pub(super) fn action(fields: Map<String, Value>) -> Result<Action, Failure> {
    serde_json::from_value(fields.into()).map_err(Failure::invalid)
}

impl<S: Sync> FromRequestParts<S> for Fields {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        Ok(Self::of_query(parts))
    }
}
