//! The loader, driven by a compiler that lives in memory.

mod counts;
mod inlining;
mod matching;
mod ordering;
mod promotion;
mod splitting;
mod toy;

use crate::compiler::Phase;
use crate::journal::{Event, Refusal, Verdict};
use crate::{Policy, Settings, load};
use toy::Toy;

/// One run of the loader. A count of 100 is hot.
struct Run {
    settings: Settings,
    phase: Phase,
}

fn llvm() -> Run {
    let settings = Settings {
        policy: Policy::Llvm,
        log: Some("kept in memory".into()),
        ..Settings::default()
    };
    let phase = Phase::Whole;
    Run { settings, phase }.with("profile-summary-hot-count", "100")
}

fn tuned() -> Run {
    let mut run = llvm();
    run.settings.policy = Policy::Tuned;
    run
}

impl Run {
    fn with(mut self, knob: &str, value: &str) -> Self {
        self.settings.knobs.push((knob.into(), value.into()));
        self
    }

    fn during(self, phase: Phase) -> Self {
        Self { phase, ..self }
    }

    fn load_into(&self, toy: &mut Toy, profile: impl AsRef<[u8]>) -> Vec<Event> {
        load(toy, profile.as_ref(), &self.settings, self.phase).unwrap()
    }

    fn on(&self, functions: &[(&str, &str)], profile: impl AsRef<[u8]>) -> Toy {
        let mut toy = Toy::new(functions);
        self.load_into(&mut toy, profile);
        toy
    }
}

/// Each call that was left, by its callee.
fn refusals(events: &[Event]) -> Vec<(&str, &Refusal)> {
    let refusal = |event| match event {
        &Event::Call {
            ref callee,
            verdict: Verdict::Refused(ref why),
            ..
        } => Some((&callee[..], why)),
        _ => None,
    };
    events.iter().filter_map(refusal).collect()
}
