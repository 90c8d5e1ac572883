//! Reads a section into the application's own type. The type says what each text means, and its
//! field names say how to split the names of variables.

use std::{collections::HashSet, fmt, str::FromStr};

use elasticjob_core::settings::{loose, nearest, parse_bool, parse_duration};
use serde::de::{
    self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor,
    value::{MapDeserializer, SeqDeserializer},
};

use super::{
    Origin, Problem, Section,
    place::Place,
    section::{Value, split_list, unquoted},
    tree::Key,
};

/// Each mistake costs another pass over the section.
const MAX_PASSES: usize = 100;

impl Section<'_> {
    /// The whole section as a `T`, whose fields are matched loosely.
    ///
    /// Serde stops at a mistake, so the next one is found by reading again without the wrong key.
    pub(crate) fn deserialize<T: DeserializeOwned>(&self) -> Option<T> {
        let mut refused: Vec<String> = Vec::new();
        for _ in 0..MAX_PASSES {
            let input = Input { section: self.clone(), item: None, refused: &refused };
            let Mistake { key, problem } = match T::deserialize(input.clone()) {
                Ok(value) => return refused.is_empty().then_some(value),
                Err(error) => input.locate(error),
            };
            // What holds a refused key may only be missing that one.
            if !refused.iter().any(|inner| is_below(inner, &key)) {
                self.findings.error(&problem.origin, problem.message);
            }
            if key == self.key {
                break;
            }
            refused.push(key);
        }
        None
    }
}

fn is_below(inner: &str, outer: &str) -> bool {
    outer.is_empty() || inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['.', '[']))
}

#[derive(Debug)]
struct Mistake {
    key: String,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{}", .0.problem)]
    Located(Mistake),
    /// Raised by the type, which does not know where it is.
    #[error("{0}")]
    Custom(String),
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Custom(message.to_string())
    }
}

#[derive(Clone)]
struct Input<'a> {
    section: Section<'a>,
    /// One item of a list that was written with commas.
    item: Option<Value>,
    /// The keys to pass over, since they are known to be wrong.
    refused: &'a [String],
}

impl<'a> Input<'a> {
    fn value(&self) -> Result<Value, Error> {
        if let Some(item) = &self.item {
            return Ok(item.clone());
        }
        self.own_value()?.ok_or_else(|| self.fail("needs a value"))
    }

    fn own_value(&self) -> Result<Option<Value>, Error> {
        self.section.value().map_err(|problem| Error::Located(self.mistake(problem)))
    }

    fn mistake(&self, problem: Problem) -> Mistake {
        Mistake { key: self.section.key.clone(), problem }
    }

    fn unless_refused(&self, section: Section<'a>) -> Option<Self> {
        let is_refused = self.refused.contains(&section.key);
        (!is_refused).then_some(Self { section, item: None, refused: self.refused })
    }

    fn parse<T, E: fmt::Display>(
        &self,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, Error> {
        parse(unquoted(&self.value()?.text)).map_err(|error| self.fail(error))
    }

    fn number<T: FromStr>(&self) -> Result<T, Error> {
        let kind = std::any::type_name::<T>();
        self.parse(|text| text.parse().map_err(|_| format!("`{text}` is not a valid {kind}")))
    }

    fn fail(&self, message: impl fmt::Display) -> Error {
        Error::Located(self.locate(Error::Custom(message.to_string())))
    }

    fn locate(&self, error: Error) -> Mistake {
        match error {
            Error::Located(mistake) => mistake,
            Error::Custom(message) => {
                let value = self.item.clone().or_else(|| self.section.value().ok().flatten());
                let message = value.map_or(message.clone(), |value| value.masked_in(&message));
                self.mistake(self.section.problem(&self.section.origin(), message))
            }
        }
    }

    fn located<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(|error| Error::Located(self.locate(error)))
    }

    fn has_keys(&self) -> bool {
        let variables = &self.section.place.variables;
        self.section.has_named_children() || variables.iter().any(|variable| !variable.is_value())
    }

    fn is_empty(&self) -> Result<bool, Error> {
        if self.item.is_some() || self.has_keys() || !self.section.items().is_empty() {
            return Ok(false);
        }
        Ok(self.own_value()?.is_none_or(|value| value.text.is_empty()))
    }

    fn entry(&self, name: String, place: Place<'a>) -> Option<(Self, Self)> {
        let value = self.unless_refused(self.section.below(&name, place))?;
        let key = Value { text: name, origin: Origin::Default, is_secret: false, strength: 0 };
        Some((Self { item: Some(key), ..value.clone() }, value))
    }

    /// The keys below, as `(name, value)`. A variable goes to the longest name that it spells, so
    /// `LOG_LEVEL` is not taken for a key below `log`.
    fn entries(&self, fields: &[&str]) -> Vec<(Self, Self)> {
        let place = &self.section.place;
        let mut seen = HashSet::new();
        let names = fields.iter().map(|field| (field.to_string(), Key::Loose(loose(field))));
        let names = names.chain(place.children().map(|node| (node.step.to_string(), node.key())));
        let mut children: Vec<_> = names
            .filter(|(_, key)| seen.insert(key.clone()))
            .map(|(name, key)| {
                (name, Place { node: place.child(&key).node, variables: Vec::new() })
            })
            .collect();
        for variable in place.variables.iter().filter(|variable| !variable.words.is_empty()) {
            let matches = children
                .iter_mut()
                .filter_map(|(name, child)| Some((variable.below(&loose(name))?, child)));
            match matches.min_by_key(|(rest, _)| rest.words.len()) {
                Some((rest, child)) => child.variables.push(rest),
                None if fields.is_empty() => {
                    let name = variable.words[0].clone();
                    let variables = variable.below(&name).into_iter().collect();
                    children.push((name, Place { node: None, variables }));
                }
                None => {}
            }
        }
        children.retain(|(_, child)| child.exists());
        children.into_iter().filter_map(|(name, child)| self.entry(name, child)).collect()
    }

    fn warn_of_near_misses(&self, fields: &[&str]) {
        for node in self.section.place.children() {
            let written = node.step.to_string();
            let meant = nearest(&written, fields.iter().copied());
            if let Some(meant) = meant.filter(|meant| loose(meant) != loose(&written)) {
                self.section.warn(&written, format_args!("unknown key; did you mean `{meant}`?"));
            }
        }
    }

    fn visit_entries<'de, V: Visitor<'de>>(
        self,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if !self.has_keys() && self.section.items().is_empty() && !self.is_empty()? {
            return Err(self.fail("takes keys, not a value"));
        }
        self.located(visitor.visit_map(MapDeserializer::new(self.entries(fields).into_iter())))
    }
}

impl IntoDeserializer<'_, Error> for Input<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! from_text {
    ($($method:ident $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.located(visitor.$visit(self.number()?))
        }
    )*};
}

impl<'de> Deserializer<'de> for Input<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.item.is_none() && self.has_keys() {
            self.deserialize_map(visitor)
        } else if self.item.is_none() && !self.section.items().is_empty() {
            self.deserialize_seq(visitor)
        } else {
            self.deserialize_string(visitor)
        }
    }

    from_text! {
        deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32
        deserialize_i64 visit_i64 deserialize_i128 visit_i128
        deserialize_u8 visit_u8 deserialize_u16 visit_u16 deserialize_u32 visit_u32
        deserialize_u64 visit_u64 deserialize_u128 visit_u128
        deserialize_f32 visit_f32 deserialize_f64 visit_f64 deserialize_char visit_char
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.located(visitor.visit_bool(self.parse(parse_bool)?))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_string(visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.located(visitor.visit_string(self.value()?.text))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.located(if self.is_empty()? {
            visitor.visit_none()
        } else {
            visitor.visit_some(self.clone())
        })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.located(visitor.visit_newtype_struct(self.clone()))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let listed = self.section.items();
        let is_text = listed.is_empty() && !self.is_empty()?;
        let mut items: Vec<_> =
            listed.into_iter().filter_map(|section| self.unless_refused(section)).collect();
        if is_text {
            let value = self.value()?;
            let item = |text: &str| {
                Some(Value { text: text.to_owned(), origin: value.origin.clone(), ..value })
            };
            items.extend(
                split_list(&value.text).map(|text| Self { item: item(text), ..self.clone() }),
            );
        }
        self.located(SeqDeserializer::new(items.into_iter()).deserialize_any(visitor))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        // Without a refused item, the next ones would be read as the wrong types.
        if self.refused.iter().any(|inner| is_below(inner, &self.section.key)) {
            return Err(self.fail("holds a wrong item"));
        }
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.visit_entries(&[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if (name, fields) == ("Duration", &["secs", "nanos"]) {
            let duration = self.parse(parse_duration)?;
            let parts = [duration.as_secs(), duration.subsec_nanos().into()];
            return self.located(visitor.visit_seq(SeqDeserializer::new(parts.into_iter())));
        }
        self.warn_of_near_misses(fields);
        self.visit_entries(fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.item.is_none() && self.has_keys() {
            let entries = MapDeserializer::new(self.entries(variants).into_iter());
            return self
                .located(visitor.visit_enum(de::value::MapAccessDeserializer::new(entries)));
        }
        let text = self.value()?.text;
        let variant = variants.iter().find(|variant| loose(variant) == loose(&text));
        self.located(
            visitor.visit_enum(variant.map_or(&*text, |variant| variant).into_deserializer()),
        )
    }

    /// Placeholders in keys that the type does not use are left alone.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! { bytes byte_buf unit unit_struct tuple_struct identifier }
}
