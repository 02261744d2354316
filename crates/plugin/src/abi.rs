//! What crosses between Rust and C++. `bridge/abi.h` mirrors it field by field.

use std::marker::PhantomData;

use reheat_loader::compiler::{Mark, Target, Terminator};
use reheat_loader::split::ProfileKind;

/// The C++ side's state, which Rust only hands back.
#[repr(C)]
pub struct Host([u8; 0]);

/// An id that stands for nothing.
pub const NONE: u32 = u32::MAX;

/// A borrowed array. Whoever makes one, on either side, vouches for its pointer and lifetime.
#[repr(C)]
pub struct Slice<'a, T> {
    data: *const T,
    size: usize,
    lifetime: PhantomData<&'a [T]>,
}

pub type Text<'a> = Slice<'a, u8>;

impl<'a, T> Slice<'a, T> {
    pub fn get(&self) -> &'a [T] {
        if self.size == 0 {
            // An empty C++ container may have no storage at all.
            return &[];
        }
        // SAFETY: a slice comes from `From` or from the bridge, whose declarations tie its
        // lifetime to the borrow of the host that owns the storage.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }
}

impl Text<'_> {
    pub fn to_text(&self) -> String {
        String::from_utf8_lossy(self.get()).into_owned()
    }
}

impl<'a, T> From<&'a [T]> for Slice<'a, T> {
    fn from(items: &'a [T]) -> Self {
        Self {
            data: items.as_ptr(),
            size: items.len(),
            lifetime: PhantomData,
        }
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        text.as_bytes().into()
    }
}

#[derive(Default)]
#[repr(C)]
pub struct Plan {
    pub loads: bool,
    pub inserts_probes: bool,
    pub splits: bool,
}

#[repr(C)]
pub struct FunctionFacts<'a> {
    pub name: Text<'a>,
    pub suffix_policy: Text<'a>,
    pub is_defined: bool,
    pub is_imported: bool,
    pub wants_profile: bool,
    pub has_debug_info: bool,
    pub claims_accuracy: bool,
    pub has_entry_count: bool,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Position {
    pub frame: u32,
    pub line: u32,
    pub discriminator: u32,
    pub share: f32,
}

#[repr(C)]
pub struct Frame {
    pub call_site: Position,
    pub subprogram: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Call {
    pub at: Position,
    pub id: u32,
    pub callee: u32,
    pub is_indirect: bool,
}

#[derive(Clone, Copy)]
#[repr(u8)]
#[expect(dead_code, reason = "C++ makes the values")]
pub enum Operation {
    Plain,
    Branch,
    Phi,
    Intrinsic,
    Call,
}

#[repr(C)]
pub struct Instruction {
    pub site: Call,
    pub does: Operation,
}

#[repr(C)]
pub struct Block {
    pub instructions_end: u32,
    pub successors_end: u32,
    pub ends_in: Terminator,
    pub has_weights: bool,
}

#[repr(C)]
pub struct Body<'a> {
    pub blocks: Slice<'a, Block>,
    pub instructions: Slice<'a, Instruction>,
    pub successors: Slice<'a, u32>,
}

#[repr(u8)]
#[expect(dead_code, reason = "C++ makes the values")]
pub enum Verdict {
    Costs,
    Always,
    Never,
}

#[repr(C)]
pub struct Cost<'a> {
    pub reason: Text<'a>,
    pub value: i32,
    pub is: Verdict,
}

#[repr(C)]
pub struct Checksum {
    pub guid: u64,
    pub value: u64,
}

#[repr(C)]
pub struct Cutoff {
    pub per_million: u32,
    pub min_count: u64,
    pub num_counts: u64,
}

impl From<&Cutoff> for reheat_profile::Cutoff {
    fn from(cutoff: &Cutoff) -> Self {
        Self {
            cutoff: cutoff.per_million,
            min_count: cutoff.min_count,
            num_counts: cutoff.num_counts,
        }
    }
}

#[repr(C)]
pub struct Summary<'a> {
    pub cutoffs: Slice<'a, Cutoff>,
    pub total: u64,
    pub max_count: u64,
    pub max_function_count: u64,
    pub num_counts: u64,
    pub num_functions: u64,
    pub is_partial: bool,
}

#[repr(C)]
pub struct MachineBlock<'a> {
    pub successors: Slice<'a, u32>,
    pub count: u64,
    pub has_count: bool,
    pub is_landing_pad: bool,
    pub can_move: bool,
}

#[repr(C)]
pub struct MachineFunction<'a> {
    pub blocks: Slice<'a, MachineBlock<'a>>,
    pub cutoffs: Slice<'a, Cutoff>,
    pub name: Text<'a>,
    pub entry_count: u64,
    pub profile: ProfileKind,
    pub has_entry_count: bool,
}

/// LLVM's `PassPluginLibraryInfo`, which Rust only passes along.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    pointers: [*const (); 4],
}

// Answers borrow the host, so they cannot outlive the buffers behind them. Ids are not checked:
// the only caller is `module.rs`, whose ids all come from these functions.
unsafe extern "C" {
    pub safe fn bridge_plugin_info() -> PluginInfo;

    pub safe fn bridge_functions(host: &mut Host) -> Slice<'_, FunctionFacts<'_>>;
    pub safe fn bridge_probe_checksums(host: &mut Host) -> Slice<'_, Checksum>;
    pub safe fn bridge_cutoffs(host: &mut Host) -> Slice<'_, Cutoff>;
    pub safe fn bridge_references(host: &mut Host, function: u32) -> Slice<'_, u32>;
    pub safe fn bridge_size(host: &mut Host, function: u32) -> u32;
    pub safe fn bridge_subprogram_name(host: &mut Host, subprogram: u32) -> Text<'_>;
    pub safe fn bridge_open(host: &mut Host, function: u32, uses_probes: bool);
    pub safe fn bridge_body(host: &mut Host, calls_only: bool) -> Body<'_>;
    pub safe fn bridge_call(host: &mut Host, call: u32) -> Call;
    pub safe fn bridge_frame(host: &mut Host, frame: u32) -> Frame;
    pub safe fn bridge_inline_cost(host: &mut Host, call: u32, allows_recursion: bool) -> Cost<'_>;
    pub safe fn bridge_promotion_obstacle(host: &mut Host, call: u32, function: u32) -> Text<'_>;
    pub safe fn bridge_would_be_forced_in(host: &mut Host, function: u32) -> bool;
    pub safe fn bridge_targets<'a>(
        host: &'a mut Host,
        call: u32,
        total: &mut u64,
    ) -> Slice<'a, Target>;
    pub safe fn bridge_wants_remarks(host: &mut Host) -> bool;

    pub safe fn bridge_inline<'a>(
        host: &'a mut Host,
        call: u32,
        exposed: &mut Slice<'a, u32>,
    ) -> Text<'a>;
    pub safe fn bridge_promote(
        host: &mut Host,
        call: u32,
        function: u32,
        taken: u32,
        missed: u32,
    ) -> u32;
    pub safe fn bridge_set_targets(host: &mut Host, call: u32, targets: Slice<Target>, total: u64);
    pub safe fn bridge_set_share(host: &mut Host, call: u32, share: f32);
    pub safe fn bridge_set_call_weights(host: &mut Host, call: u32, weights: Slice<u32>);
    pub safe fn bridge_set_branch_weights(host: &mut Host, block: u32, weights: Slice<u32>);
    pub safe fn bridge_set_entry_count(
        host: &mut Host,
        function: u32,
        count: u64,
        imports: Slice<u64>,
    );
    pub safe fn bridge_add_entries(host: &mut Host, function: u32, count: i64);
    pub safe fn bridge_mark(host: &mut Host, function: u32, mark: Mark);
    pub safe fn bridge_set_summary(host: &mut Host, summary: &Summary);
    pub safe fn bridge_remove_probes(host: &mut Host);
    pub safe fn bridge_suggest_option(name: Text, value: Text);
    pub safe fn bridge_remark(host: &mut Host, call: u32, missed: bool, message: Text);
    pub safe fn bridge_warn(host: &mut Host, message: Text);
}
