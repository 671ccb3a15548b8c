//! The values of the `sandbox` setting.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum SandboxChoice {
    /// The first back end that works on this machine.
    #[default]
    On,
    Off,
    Only(Backend),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Backend {
    Bubblewrap,
    Landlock,
    Seatbelt,
}

impl SandboxChoice {
    pub fn is_on(self) -> bool {
        self != Self::Off
    }
}

impl Backend {
    pub const ALL: [Self; 3] = [Self::Bubblewrap, Self::Landlock, Self::Seatbelt];
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
        })
    }
}
