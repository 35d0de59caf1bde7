//! Which key does what.

use std::collections::BTreeMap;

use eframe::egui::Key;
use serde::{Deserialize, Serialize};
use warstep_skirmish::{Content, Kind, KindId};

macro_rules! hotkeys {
    ($($name:ident: $key:ident, $label:literal;)*) => {
        /// Something that a key can do, other than make a unit or a building.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Hotkey { $($name,)* }

        impl Hotkey {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            fn usual(self) -> Key {
                match self { $(Self::$name => Key::$key,)* }
            }

            pub fn label(self) -> &'static str {
                match self { $(Self::$name => $label,)* }
            }
        }
    };
}

hotkeys! {
    Attack: A, "Attack";
    Move: M, "Move";
    Stop: S, "Stop";
    Hold: H, "Hold";
    Patrol: P, "Patrol";
    March: G, "March";
    Rally: V, "Rally";
    Cancel: X, "Cancel";
    IdleWorker: F1, "Idle worker";
    Army: F2, "Whole army";
    NextKind: Tab, "Next kind";
    LastAlert: Space, "Last alert";
    NextBase: Backspace, "Next base";
    ScrollLeft: ArrowLeft, "Scroll left";
    ScrollRight: ArrowRight, "Scroll right";
    ScrollUp: ArrowUp, "Scroll up";
    ScrollDown: ArrowDown, "Scroll down";
    ZoomIn: PageUp, "Zoom in";
    ZoomOut: PageDown, "Zoom out";
    Chat: Enter, "Chat";
    Pause: F9, "Pause";
    Faster: Equals, "Faster";
    Slower: Minus, "Slower";
    StepBack: Comma, "Replay: step back";
    StepOn: Period, "Replay: step on";
    Network: F3, "Network";
    Menu: F10, "Menu";
    FullScreen: F11, "Full screen";
}

/// The control group that a key stands for.
pub fn group_of(key: Key) -> Option<usize> {
    key.name().parse().ok()
}

/// A key, by its name in the settings file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
struct Named(Key);

impl TryFrom<String> for Named {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Key::from_name(&name).map(Self).ok_or(format!("no key is called {name:?}"))
    }
}

impl From<Named> for &str {
    fn from(key: Named) -> Self {
        key.0.name()
    }
}

/// Anything that can be given a key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binding {
    Hotkey(Hotkey),
    Make(KindId),
}

impl Binding {
    pub fn all(content: &Content) -> impl Iterator<Item = Self> {
        let made = content.kinds().filter(|(_, kind)| kind.made_by.is_some());
        Hotkey::ALL.iter().copied().map(Self::Hotkey).chain(made.map(|(id, _)| Self::Make(id)))
    }

    pub fn label(self, content: &Content) -> &str {
        match self {
            Self::Hotkey(hotkey) => hotkey.label(),
            Self::Make(kind) => &content[kind].name,
        }
    }

    /// Whether the key works while the command card is that of `kind`.
    fn applies_to(self, kind: KindId, content: &Content) -> bool {
        use Hotkey::{Attack, Cancel, Hold, March, Move, Patrol, Rally, Stop};
        match self {
            Self::Make(made) => content[made].made_by == Some(kind),
            Self::Hotkey(Attack | Move | Stop | Hold | Patrol | March) => {
                !content[kind].is_building()
            }
            Self::Hotkey(Rally | Cancel) => content[kind].is_building(),
            Self::Hotkey(_) => true,
        }
    }
}

/// The keys that the player has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    actions: BTreeMap<Hotkey, Named>,
    /// By the name of the kind that they make.
    make: BTreeMap<String, Named>,
}

impl Keys {
    pub fn of(&self, hotkey: Hotkey) -> Key {
        self.actions.get(&hotkey).map_or(hotkey.usual(), |named| named.0)
    }

    pub fn hotkey(&self, key: Key) -> Option<Hotkey> {
        // Many keyboards have a key for plus, or need Shift for the equals sign.
        let spelt = |key| Hotkey::ALL.iter().copied().find(|&hotkey| self.of(hotkey) == key);
        spelt(key).or((key == Key::Plus).then_some(Hotkey::Faster))
    }

    fn to_make(&self, kind: &Kind) -> Option<Key> {
        let usual = || Key::from_name(&kind.key?.to_string());
        self.make.get(&kind.name).map(|named| named.0).or_else(usual)
    }

    pub fn bound_to(&self, binding: Binding, content: &Content) -> Option<Key> {
        match binding {
            Binding::Hotkey(hotkey) => Some(self.of(hotkey)),
            Binding::Make(kind) => self.to_make(&content[kind]),
        }
    }

    /// Another binding that has the same key at the same time.
    pub fn rival(&self, binding: Binding, content: &Content) -> Option<Binding> {
        let key = self.bound_to(binding, content)?;
        Binding::all(content).find(|&other| {
            let both = |(kind, _)| [binding, other].iter().all(|it| it.applies_to(kind, content));
            other != binding
                && self.bound_to(other, content) == Some(key)
                && content.kinds().any(both)
        })
    }

    /// Gives a binding a key. Whatever had that key gets the old one in exchange.
    pub fn rebind(&mut self, binding: Binding, key: Key, content: &Content) {
        let old = self.bound_to(binding, content);
        self.set(binding, key, content);
        if let Some((rival, old)) = self.rival(binding, content).zip(old) {
            self.set(rival, old, content);
        }
    }

    fn set(&mut self, binding: Binding, key: Key, content: &Content) {
        match binding {
            Binding::Hotkey(hotkey) => self.actions.insert(hotkey, Named(key)),
            Binding::Make(kind) => self.make.insert(content[kind].name.clone(), Named(key)),
        };
    }
}

#[cfg(test)]
mod tests {
    use warstep_skirmish::DEFAULT_CONTENT;

    use super::*;

    #[test]
    fn no_usual_keys_clash_and_a_taken_key_is_swapped() {
        let (content, mut keys) = (Content::parse(DEFAULT_CONTENT).unwrap(), Keys::default());
        let clash = |keys: &Keys| Binding::all(&content).find_map(|it| keys.rival(it, &content));
        assert_eq!(clash(&keys), None);
        keys.rebind(Binding::Hotkey(Hotkey::Attack), Key::S, &content);
        assert_eq!((keys.of(Hotkey::Attack), keys.of(Hotkey::Stop)), (Key::S, Key::A));
        assert_eq!(clash(&keys), None);
    }
}
