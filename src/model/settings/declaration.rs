//! What is known of a setting besides its value, and the macro that declares settings.

use crate::model::{Problem, RawValue, Result};

#[derive(Debug)]
pub struct Definition {
    pub name: &'static str,
    pub syntax: Syntax,
    pub default: Option<&'static str>,
    /// A variable that sets it, besides `LOOPER_<NAME>`.
    pub other_variable: Option<&'static str>,
    /// The page of the manual that explains it.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the manual's table from it"))]
    pub page: Option<&'static str>,
    pub sharing: Sharing,
    /// Says what the parser expected, if the value is not valid.
    pub validate: fn(&RawValue) -> Result<(), &'static str>,
    help_lines: &'static str,
}

/// How a value is written. A name in it is the one that `--help` shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Switch,
    /// A value other than on or off is a secret, and is never shown.
    SwitchOrSecret,
    /// Any value but off turns it on.
    SwitchOrName,
    Number,
    Value(&'static str),
    /// The name of a built-in agent.
    Agent,
    /// A path on this machine.
    Path(&'static str),
    /// Like `Path`, but one inside the repository is kept relative to its top, so that it holds in any checkout.
    ProjectFile,
    /// Like `Path`, but a bare name is looked up on `PATH`.
    Program,
    List(&'static str),
    Paths,
    /// As in a `.gitignore` in the project's folder.
    Patterns,
}

/// How a term combines with a value from elsewhere: from the machine that fetched the run, or from the controller
/// that an objective joins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    /// Each run has its own.
    Own,
    /// An objective takes the controller's, unless it has its own.
    Inherited,
    /// Like `Inherited`, and a new value reaches every run that the controller works on.
    Agent,
    /// On, or more items, is stricter, and the stricter value wins.
    Restriction,
    /// On, or more items, is looser. A fetched run gets no more than this machine allows.
    Permission,
}

impl Definition {
    pub const fn new(
        name: &'static str,
        syntax: Syntax,
        help_lines: &'static str,
        validate: fn(&RawValue) -> Result<(), &'static str>,
    ) -> Self {
        Self {
            name,
            syntax,
            default: None,
            other_variable: None,
            page: None,
            sharing: Sharing::Own,
            validate,
            help_lines,
        }
    }

    pub const fn default(self, value: &'static str) -> Self {
        Self { default: Some(value), ..self }
    }

    pub const fn also(self, variable: &'static str) -> Self {
        Self { other_variable: Some(variable), ..self }
    }

    pub const fn see(self, page: &'static str) -> Self {
        Self { page: Some(page), ..self }
    }

    pub const fn sharing(self, sharing: Sharing) -> Self {
        Self { sharing, ..self }
    }

    pub fn help(&self) -> &'static str {
        self.help_lines.trim()
    }

    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    pub fn variables(&self) -> impl Iterator<Item = String> {
        [format!("LOOPER_{}", self.name.to_uppercase())]
            .into_iter()
            .chain(self.other_variable.map(String::from))
    }

    pub fn is_command(&self) -> bool {
        self.syntax == Syntax::Value("COMMAND")
    }

    pub fn is_list(&self) -> bool {
        matches!(self.syntax, Syntax::List(_) | Syntax::Paths | Syntax::Patterns)
    }

    /// `origin` names the flag, variable or file that gave the value.
    pub fn refusal(&self, value: &RawValue, origin: &str, expected: &str) -> Problem {
        let cause = format!("{} cannot be {:?} (from {origin})", self.name, value.to_string());
        Problem::new(cause, format!("Give {expected}."))
    }
}

/// Declares a struct of typed settings, with its `DEFINITIONS`, its `parse` and its defaults. A field's doc comment is
/// its help. After `=` come its format, from `formats.rs`, and any of `Definition`'s builder methods.
macro_rules! declare_settings {
    (
        $(#[$attribute:meta])*
        pub struct $settings:ident {
            $(
                $(#[doc = $help:literal])+
                $name:ident: $type:ty = $format:ident $(($argument:literal))? $(.$method:ident($value:expr))*;
            )*
        }
    ) => {
        $(#[$attribute])*
        pub struct $settings {
            $($(#[doc = $help])+ pub $name: $type,)*
        }

        impl $settings {
            pub const DEFINITIONS: &[$crate::model::Definition] = &[$(
                $crate::model::Definition::new(
                    stringify!($name),
                    $format$(($argument))?.syntax,
                    concat!($($help),+),
                    |raw| ($format$(($argument))?.parse)(raw).map(drop),
                )$(.$method($value))*,
            )*];

            /// A setting with no valid value gets its default. Values are validated where they are read.
            pub fn parse<'a>(given: impl Fn(&str) -> Option<&'a $crate::model::RawValue>) -> Self {
                let mut defaults = Self::DEFINITIONS.iter().map(|definition| definition.default);
                Self {$(
                    $name: {
                        let parse = $format$(($argument))?.parse;
                        let default = defaults.next().flatten().and_then(|text| parse(&text.into()).ok());
                        given(stringify!($name)).and_then(|raw| parse(raw).ok()).or(default).unwrap_or_default()
                    },
                )*}
            }
        }

        impl Default for $settings {
            fn default() -> Self {
                Self::parse(|_| None)
            }
        }
    };
}

pub(super) use declare_settings;
