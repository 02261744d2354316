//! What the plugin is asked to do. An error is the text of a compiler error.

use reheat_loader::compiler::Phase;
use reheat_loader::journal::Event;
use reheat_loader::split::{MachineBlock, MachineFunction, cold_blocks};
use reheat_loader::{LoadError, Settings};
use reheat_profile::{Cutoff, Flavour};

use crate::abi::{self, Plan};
use crate::files;
use crate::module::Module;

fn parse(settings: &[u8]) -> Result<Settings, String> {
    Settings::from_json(settings)
        .map_err(|error| format!("bad settings ({error}); get new ones from `reheat flags`"))
}

/// Which passes have work to do. Without settings, none has.
pub fn plan(settings: &[u8]) -> Plan {
    if settings.is_empty() {
        return Plan::default();
    }
    match parse(settings) {
        Ok(settings) => Plan {
            loads: settings.profile.is_some(),
            inserts_probes: settings.inserts_probes,
            splits: (settings.options(Flavour::default())).is_ok_and(|it| it.splitting.enabled),
        },
        // The loader can report what is wrong.
        Err(_) => Plan {
            loads: true,
            ..Plan::default()
        },
    }
}

pub fn load(
    mut module: Module<'_>,
    settings: &[u8],
    name: String,
    phase: Phase,
) -> Result<(), String> {
    let settings = parse(settings)?;
    let Some(path) = &settings.profile else {
        return Ok(());
    };
    let bytes =
        files::map(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let loaded = reheat_loader::load(&mut module, &bytes, &settings, phase);
    let mut events = loaded.map_err(|error| match error {
        LoadError::Profile(error) => format!(
            "{}: {error}; make the profile again with `reheat generate`",
            path.display()
        ),
        LoadError::Settings(error) => error.to_string(),
    })?;
    let is_post_link = phase.is_post_link();
    events.insert(0, Event::Module { name, is_post_link });
    files::log(&settings, &events)
}

pub fn split(
    settings: &[u8],
    raw: &abi::MachineFunction<'_>,
    is_cold: &mut [bool],
) -> Result<(), String> {
    let settings = parse(settings)?;
    let options = (settings.options(Flavour::default())).map_err(|error| error.to_string())?;
    let blocks = raw.blocks.get().iter().map(|block| MachineBlock {
        count: block.has_count.then_some(block.count),
        successors: block.successors.get(),
        is_landing_pad: block.is_landing_pad,
        can_move: block.can_move,
    });
    let function = MachineFunction {
        blocks: &blocks.collect::<Vec<_>>(),
        entry_count: raw.has_entry_count.then_some(raw.entry_count),
        profile: raw.profile,
        cutoffs: &raw
            .cutoffs
            .get()
            .iter()
            .map(Cutoff::from)
            .collect::<Vec<_>>(),
    };
    is_cold.copy_from_slice(&cold_blocks(&function, &options));

    let cold_blocks = is_cold.iter().filter(|&&is_cold| is_cold).count();
    if cold_blocks == 0 {
        return Ok(());
    }
    let event = Event::Split {
        name: raw.name.to_text(),
        blocks: is_cold.len(),
        cold_blocks,
    };
    files::log(&settings, &[event])
}
