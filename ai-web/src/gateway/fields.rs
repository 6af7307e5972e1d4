//! A request's fields, taken out one by one. Whatever is left at the end is refused by its name, so
//! that no option is ever ignored.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::ApiError;

pub(super) struct Fields {
    /// Where this object lies in the request, with a dot at the end. Empty at the top.
    path: String,
    left: Map<String, Value>,
}

impl Fields {
    pub(super) fn of_body(body: Value) -> Result<Self, ApiError> {
        Self::new("", body)
    }

    /// The object at `path`. Null counts as an empty one, and a field that is null as absent.
    pub(super) fn new(path: &str, object: Value) -> Result<Self, ApiError> {
        let mut left = match object {
            Value::Object(fields) => fields,
            Value::Null => Map::new(),
            _ if path.is_empty() => {
                return Err(ApiError::invalid("the body has to be a JSON object"));
            }
            _ => return Err(ApiError::invalid(format!("`{path}` has to be an object"))),
        };
        left.retain(|_, value| !value.is_null());
        Ok(Self { path: if path.is_empty() { String::new() } else { format!("{path}.") }, left })
    }

    /// The field's value; null if it is absent.
    pub(super) fn value(&mut self, name: &str) -> Value {
        self.left.shift_remove(name).unwrap_or_default()
    }

    pub(super) fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, ApiError> {
        serde_json::from_value(self.value(name))
            .map_err(|error| self.invalid(name, &format!("is wrong: {error}")))
    }

    pub(super) fn require<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, ApiError> {
        self.take(name)?.ok_or_else(|| self.invalid(name, "is missing"))
    }

    pub(super) fn object(&mut self, name: &str) -> Result<Self, ApiError> {
        Self::new(&format!("{}{name}", self.path), self.value(name))
    }

    /// The objects in the list `name`.
    pub(super) fn list(&mut self, name: &str) -> Result<Vec<Self>, ApiError> {
        let items = self.take::<Vec<Value>>(name)?.unwrap_or_default();
        self.items(name, items)
    }

    /// `items`, which were taken from the list `name`.
    pub(super) fn items(&self, name: &str, items: Vec<Value>) -> Result<Vec<Self>, ApiError> {
        let item = |(index, item)| Self::new(&format!("{}{name}[{index}]", self.path), item);
        items.into_iter().enumerate().map(item).collect()
    }

    /// Accepts fields that cannot change the answer, such as labels and hints for a cache.
    pub(super) fn accept(&mut self, names: &[&str]) {
        for name in names {
            self.left.shift_remove(*name);
        }
    }

    /// Accepts a field only with one of the values that say what happens anyway.
    pub(super) fn accept_only(&mut self, name: &str, values: &[Value]) -> Result<(), ApiError> {
        let given = self.value(name);
        if given.is_null() || values.contains(&given) {
            return Ok(());
        }
        let usual = values.first().unwrap_or(&Value::Null);
        Err(self.invalid(name, &format!("is supported only as {usual}; leave it out")))
    }

    pub(super) fn invalid(&self, name: &str, problem: &str) -> ApiError {
        ApiError::invalid(format!("`{}{name}` {problem}", self.path))
    }

    /// Refuses what has not been taken.
    pub(super) fn finish(self) -> Result<(), ApiError> {
        match self.left.keys().next() {
            Some(name) => Err(self.invalid(name, "is not supported; leave it out")),
            None => Ok(()),
        }
    }
}
