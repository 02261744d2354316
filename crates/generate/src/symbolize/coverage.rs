//! Whether the binary says enough about the code that ran.

use reheat_binary::{Address, Binary, Functions, Part, Probes};
use rustc_hash::FxHashSet;

use crate::Error;
use crate::counts::Tally;

/// Libraries without debug info can take much of the time, but with this much the program's own
/// code must lack it.
const UNDESCRIBED_LIMIT: f64 = 0.9;
const MINIMAL_LIMIT: f64 = 0.5;

#[derive(Default)]
pub struct Coverage {
    /// The functions that ran.
    pub functions: usize,
    /// The share of executed bytes that the profile cannot place.
    pub undescribed_share: f64,
    /// Where runs start that it cannot place.
    pub undescribed: FxHashSet<Address>,
}

impl Coverage {
    pub fn check(
        tally: &Tally,
        binary: &Binary,
        functions: &Functions,
        probes: Option<&Probes>,
    ) -> Result<Self, Error> {
        let has_probes =
            |part: &Part| probes.is_none_or(|probes| !probes.within(part.range.clone()).is_empty());
        let is_described: Vec<bool> = functions.parts().iter().map(has_probes).collect();
        let mut by_part = vec![0.0; functions.parts().len()];
        let mut undescribed = FxHashSet::default();
        let mut all = 0.0;
        for run in tally.all().into_iter().flat_map(|counts| &counts.runs) {
            let bytes = run.count as f64 * f64::from(run.to.0 - run.from.0 + 1);
            all += bytes;
            match functions
                .index_at(run.from)
                .filter(|&index| is_described[index])
            {
                Some(index) => by_part[index] += bytes,
                None => _ = undescribed.insert(run.from),
            }
        }
        let parts = functions.parts().iter().zip(by_part);
        let described: Vec<_> = parts.filter(|&(_, bytes)| bytes > 0.0).collect();
        let placed: f64 = described.iter().map(|&(_, bytes)| bytes).sum();
        let undescribed_share = if all > 0.0 {
            (1.0 - placed / all).max(0.0)
        } else {
            0.0
        };

        if probes.is_none() {
            let binary_path = || binary.path().into();
            if undescribed_share > UNDESCRIBED_LIMIT {
                return Err(match binary.missing_split_files().into_iter().next() {
                    Some(file) => Error::MissingSplitDwarf {
                        binary: binary_path(),
                        file,
                    },
                    None => Error::MostlyUndescribed {
                        binary: binary_path(),
                        share: undescribed_share,
                    },
                });
            }
            let minimal = described
                .iter()
                .filter(|(part, _)| is_minimal(part, binary));
            if minimal.clone().map(|&(_, bytes)| bytes).sum::<f64>() > MINIMAL_LIMIT * placed
                && let Some((hottest, _)) = minimal.max_by(|left, right| left.1.total_cmp(&right.1))
            {
                return Err(Error::MinimalDebugInfo {
                    binary: binary_path(),
                    function: hottest.scopes[0].name.into(),
                });
            }
        }
        let mut sampled: Vec<_> = described.iter().map(|(part, _)| part.function).collect();
        sampled.sort_unstable();
        sampled.dedup();
        Ok(Self {
            functions: sampled.len(),
            undescribed_share,
            undescribed,
        })
    }
}

/// Line tables alone give neither the names nor the line offsets that a compiler looks for.
fn is_minimal(part: &Part, binary: &Binary) -> bool {
    let is_mangled = |name: &str| name.starts_with("_Z") || name.starts_with("_R");
    let symbols = binary.symbols().at(part.range.start);
    let has_mangled_symbol =
        !symbols.is_empty() && symbols.iter().all(|symbol| is_mangled(symbol.name));
    part.scopes
        .first()
        .is_some_and(|own| own.first_line.is_none() || has_mangled_symbol && !is_mangled(own.name))
}
