//! The functions that the host and the bridge call.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use reheat_loader::compiler::Phase;
use reheat_loader::hot_code::Thresholds;

use crate::abi::{self, Cutoff, Host, MachineFunction, Plan, PluginInfo, Slice, Text};
use crate::jobs;
use crate::module::Module;

#[unsafe(no_mangle)]
extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    abi::bridge_plugin_info()
}

#[unsafe(no_mangle)]
extern "C" fn reheat_plan(settings: Text<'_>) -> Plan {
    jobs::plan(settings.get())
}

#[unsafe(no_mangle)]
extern "C" fn reheat_thresholds(settings: Text<'_>, cutoffs: Slice<'_, Cutoff>) -> Thresholds {
    jobs::thresholds(settings.get(), cutoffs.get())
}

#[unsafe(no_mangle)]
extern "C" fn reheat_load(
    host: &mut Host,
    settings: Text<'_>,
    name: Text<'_>,
    phase: Phase,
) -> Text<'static> {
    report(|| jobs::load(Module(host), settings.get(), name.to_text(), phase))
}

/// # Safety
/// `is_cold` points to one flag for each block of `function`.
#[unsafe(no_mangle)]
unsafe extern "C" fn reheat_split(
    settings: Text<'_>,
    function: &MachineFunction<'_>,
    is_cold: *mut bool,
) -> Text<'static> {
    // SAFETY: as the caller promised.
    let is_cold = unsafe { std::slice::from_raw_parts_mut(is_cold, function.blocks.get().len()) };
    report(|| jobs::split(settings.get(), function, is_cold))
}

/// Runs a job and returns the message for its failure or panic, valid until the thread's next
/// job. The bridge makes a compiler error of it.
fn report(job: impl FnOnce() -> Result<(), String>) -> Text<'static> {
    thread_local!(static FAILURE: RefCell<String> = RefCell::default());
    let failure = match catch_unwind(AssertUnwindSafe(job)) {
        Ok(Ok(())) => return "".into(),
        Ok(Err(message)) => message,
        Err(_) => "the plugin panicked, which is a bug in reheat; please report it".to_owned(),
    };
    FAILURE.with_borrow_mut(|kept| {
        *kept = format!("reheat: {failure}");
        // SAFETY: the string lives, unchanged, until this thread fails again.
        unsafe { &*std::ptr::from_ref(kept.as_str()) }.into()
    })
}

#[cfg(test)]
mod tests {
    use super::report;

    #[test]
    fn a_panic_is_reported_like_any_other_failure() {
        assert_eq!(report(|| Ok(())).to_text(), "");
        assert_eq!(report(|| Err("no".into())).to_text(), "reheat: no");
        assert!(
            report(|| panic!())
                .to_text()
                .contains("the plugin panicked")
        );
    }
}
