//! The two ways in which `records.rs` says how a type is stored.

/// Stores a struct as a JSON object. Every field has to be listed, in one of three groups:
///
/// - the first are always written, and reading fails without them;
/// - `optional` ones are left out while they have their default, so a new field needs no new format;
/// - `elsewhere` ones are stored in files of their own, and are read as their default.
macro_rules! record {
    (
        $type:ident { $($key:literal: $field:ident),* $(,)? }
        $(optional { $($optional_key:literal: $optional:ident),* $(,)? })?
        $(elsewhere { $($elsewhere:ident),* $(,)? })?
    ) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                let mut map = serializer.serialize_map(None)?;
                $(map.serialize_entry($key, &self.$field)?;)*
                $($(if !$crate::store::format::macros::is_default(&self.$optional) {
                    map.serialize_entry($optional_key, &self.$optional)?;
                })*)?
                map.end()
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Fields;
                impl<'de> serde::de::Visitor<'de> for Fields {
                    type Value = $type;

                    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                        f.write_str("an object")
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<$type, A::Error> {
                        $(let mut $field = None;)*
                        $($(let mut $optional = None;)*)?
                        while let Some(key) = map.next_key::<String>()? {
                            match key.as_str() {
                                $($key => $field = Some(map.next_value()?),)*
                                $($($optional_key => $optional = Some(map.next_value()?),)*)?
                                _ => drop(map.next_value::<serde::de::IgnoredAny>()?),
                            }
                        }
                        Ok($type {
                            $($field: $field.ok_or_else(|| serde::de::Error::missing_field($key))?,)*
                            $($($optional: $optional.unwrap_or_default(),)*)?
                            $($($elsewhere: Default::default(),)*)?
                        })
                    }
                }
                deserializer.deserialize_map(Fields)
            }
        }
    };
}

/// Stores each enum as the `#[serde(remote)]` copy that is named after it.
macro_rules! stored_as {
    ($($type:ident: $record:ident),* $(,)?) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $record::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $record::deserialize(deserializer)
            }
        }
    )*};
}

pub(super) use {record, stored_as};

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
