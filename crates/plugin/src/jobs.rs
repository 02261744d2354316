//! What the plugin is asked to do. An error is the text of a compiler error.

use std::cell::RefCell;
use std::rc::Rc;

use reheat_loader::compiler::Phase;
use reheat_loader::hot_code::Thresholds;
use reheat_loader::journal::Event;
use reheat_loader::split::{MachineBlock, MachineFunction, cold_blocks};
use reheat_loader::{LoadError, Options, Settings};
use reheat_profile::{Cutoff, Flavour};

use crate::abi::{self, Plan};
use crate::files;
use crate::module::Module;

struct Parsed {
    text: Vec<u8>,
    settings: Settings,
    /// For the passes after the loader, which are the same for all flavours of profile.
    options: Options,
}

impl Parsed {
    /// The same settings come with every function of a module.
    fn of(text: &[u8]) -> Result<Rc<Self>, String> {
        thread_local!(static LAST: RefCell<Option<Rc<Parsed>>> = RefCell::default());
        LAST.with_borrow_mut(|last| {
            if let Some(known) = last.as_ref().filter(|it| it.text == text) {
                return Ok(known.clone());
            }
            let settings = Settings::from_json(text).map_err(|error| {
                format!("bad settings ({error}); get new ones from `reheat flags`")
            })?;
            let options = settings.options(Flavour::default());
            let parsed = Self {
                text: text.to_owned(),
                options: options.map_err(|error| error.to_string())?,
                settings,
            };
            Ok(last.insert(Rc::new(parsed)).clone())
        })
    }
}

/// Which passes have work to do. Without settings, none has.
pub fn plan(settings: &[u8]) -> Plan {
    if settings.is_empty() {
        return Plan::default();
    }
    // The loader can report what is wrong.
    let Ok(parsed) = Parsed::of(settings) else {
        return Plan {
            loads: true,
            ..Plan::default()
        };
    };
    Plan {
        loads: parsed.settings.profile.is_some(),
        inserts_probes: parsed.settings.inserts_probes,
        splits: parsed.options.splitting.enabled,
    }
}

pub fn load(
    mut module: Module<'_>,
    settings: &[u8],
    name: String,
    phase: Phase,
) -> Result<(), String> {
    let settings = &Parsed::of(settings)?.settings;
    let Some(path) = &settings.profile else {
        return Ok(());
    };
    let bytes =
        files::map(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let loaded = reheat_loader::load(&mut module, &bytes, settings, phase);
    let mut events = loaded.map_err(|error| match error {
        LoadError::Profile(error) => format!(
            "{}: {error}; make the profile again with `reheat generate`",
            path.display()
        ),
        LoadError::Settings(error) => error.to_string(),
    })?;
    let is_post_link = phase.is_post_link();
    events.insert(0, Event::Module { name, is_post_link });
    files::log(settings, &events)
}

pub fn thresholds(settings: &[u8], cutoffs: &[abi::Cutoff]) -> Thresholds {
    let cutoffs: Vec<Cutoff> = cutoffs.iter().map(Cutoff::from).collect();
    Parsed::of(settings).map_or(Thresholds::NEVER, |parsed| {
        Thresholds::new(&cutoffs, &parsed.options)
    })
}

pub fn split(
    settings: &[u8],
    raw: &abi::MachineFunction<'_>,
    is_cold: &mut [bool],
) -> Result<(), String> {
    let parsed = Parsed::of(settings)?;
    let blocks = raw.blocks.get().iter().map(|block| MachineBlock {
        count: block.has_count.then_some(block.count),
        successors: block.successors.get(),
        is_landing_pad: block.is_landing_pad,
        can_move: block.can_move,
    });
    let cutoffs = raw.cutoffs.get().iter().map(Cutoff::from);
    let function = MachineFunction {
        blocks: &blocks.collect::<Vec<_>>(),
        entry_count: raw.has_entry_count.then_some(raw.entry_count),
        profile: raw.profile,
        cutoffs: &cutoffs.collect::<Vec<_>>(),
    };
    is_cold.copy_from_slice(&cold_blocks(&function, &parsed.options));

    let cold_blocks = is_cold.iter().filter(|&&is_cold| is_cold).count();
    if cold_blocks == 0 {
        return Ok(());
    }
    let event = Event::Split {
        name: raw.name.to_text(),
        blocks: is_cold.len(),
        cold_blocks,
    };
    files::log(&parsed.settings, &[event])
}
