//! All that the loader knows of a compiler: one trait, over dense ids.

use std::fmt::Display;

use reheat_profile::{Cutoff, Location, Summary};

macro_rules! dense_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// The id as an index into a list.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

dense_id! {
    /// A function's place in [`Compiler::functions`].
    FunctionId
}
dense_id! {
    /// A call in the open function. Inlining the call retires its id.
    CallId
}
dense_id! {
    /// The open function's own code, or one body inlined into it.
    FrameId
}
dense_id! {
    /// A function as the debug info knows it, which the module need not hold.
    SubprogramId
}

/// Where in a build the loader is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Phase {
    /// The only run: there is no link-time optimisation.
    Whole,
    /// Compiling for ThinLTO.
    ThinPreLink,
    /// Linking with ThinLTO, after functions were imported.
    ThinPostLink,
    /// Compiling for full LTO.
    FullPreLink,
    /// Linking with full LTO.
    FullPostLink,
}

impl Phase {
    /// Whether the loader will see this code again at link time.
    pub fn is_pre_link(self) -> bool {
        matches!(self, Self::ThinPreLink | Self::FullPreLink)
    }

    /// Whether the loader has seen this code before.
    pub fn is_post_link(self) -> bool {
        matches!(self, Self::ThinPostLink | Self::FullPostLink)
    }
}

/// A function that the module defines or declares.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The symbol.
    pub name: String,
    /// Which suffixes of the symbol to ignore, in LLVM's words; often empty.
    pub suffix_policy: String,
    /// Whether the module has its body.
    pub is_defined: bool,
    /// Whether that body is only a copy to inline from.
    pub is_imported: bool,
    /// Whether it was compiled for use with a sample profile.
    pub wants_profile: bool,
    /// Whether it has debug info.
    pub has_debug_info: bool,
    /// Whether the user promised that no samples means no executions.
    pub claims_accuracy: bool,
    /// Whether an earlier phase gave it an entry count.
    pub has_entry_count: bool,
}

/// What the locations of a profile count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// Source lines from the function's first, and discriminators.
    Lines,
    /// Pseudo probes.
    Probes,
}

/// Where an instruction is, in a profile's terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    /// The body that holds it.
    pub frame: FrameId,
    /// Its place in that body.
    pub location: Location,
    /// Its part of the location's count, below 1 where a probe was duplicated.
    pub share: f32,
}

/// One body within the open function.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// Whose body it is.
    pub subprogram: SubprogramId,
    /// The call it replaced; none for the function's own.
    pub call_site: Option<Position>,
}

/// What a call goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A function of the module.
    Direct(FunctionId),
    /// Whatever a pointer says.
    Indirect,
    /// Neither: inline assembly, an alias, or a function under another type.
    Opaque,
}

/// A call, other than to an intrinsic.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// Its id.
    pub id: CallId,
    /// What it calls.
    pub callee: Callee,
    /// Where it is, if that is known.
    pub position: Option<Position>,
}

/// What an instruction other than a call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Anything not listed here.
    Plain,
    /// A jump with one or two targets.
    Branch,
    /// A choice of value by the block that control came from.
    Phi,
    /// An intrinsic, as pseudo probes are.
    Intrinsic,
}

/// A call, or another instruction whose position is known.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    /// A call.
    Call(Call),
    /// Anything else.
    Other(Operation, Position),
}

impl Instruction {
    /// Where it is, if that is known.
    pub fn position(&self) -> Option<Position> {
        match *self {
            Self::Call(call) => call.position,
            Self::Other(_, position) => Some(position),
        }
    }
}

/// How a block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Terminator {
    /// A branch, switch or computed jump: something that takes weights.
    Branch,
    /// A call whose second successor is its landing pad.
    Invoke,
    /// Control never gets here.
    Unreachable,
    /// A return, or anything else.
    Other,
}

/// A basic block.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// Its instructions, in order.
    pub instructions: &'a [Instruction],
    /// The places in the [`Body`] of the blocks it can jump to, with repeats.
    pub successors: &'a [u32],
    /// How it ends.
    pub terminator: Terminator,
    /// Whether its terminator has weights already.
    pub has_weights: bool,
}

/// A snapshot of the open function, entry block first.
#[derive(Debug, Default)]
pub struct Body {
    instructions: Vec<Instruction>,
    successors: Vec<u32>,
    blocks: Vec<BlockEnd>,
}

#[derive(Clone, Copy, Debug)]
struct BlockEnd {
    instructions: usize,
    successors: usize,
    terminator: Terminator,
    has_weights: bool,
}

impl Body {
    /// An empty body with room for so many blocks, instructions and edges.
    pub fn with_capacity(blocks: usize, instructions: usize, successors: usize) -> Self {
        Self {
            instructions: Vec::with_capacity(instructions),
            successors: Vec::with_capacity(successors),
            blocks: Vec::with_capacity(blocks),
        }
    }

    /// Appends a block.
    pub fn push(
        &mut self,
        instructions: impl IntoIterator<Item = Instruction>,
        successors: &[u32],
        terminator: Terminator,
        has_weights: bool,
    ) {
        self.instructions.extend(instructions);
        self.successors.extend(successors);
        self.blocks.push(BlockEnd {
            instructions: self.instructions.len(),
            successors: self.successors.len(),
            terminator,
            has_weights,
        });
    }

    /// The block at a place.
    pub fn block(&self, place: usize) -> Block<'_> {
        let end = self.blocks[place];
        let before = place.checked_sub(1).map(|before| self.blocks[before]);
        let (instructions, successors) =
            before.map_or((0, 0), |before| (before.instructions, before.successors));
        Block {
            instructions: &self.instructions[instructions..end.instructions],
            successors: &self.successors[successors..end.successors],
            terminator: end.terminator,
            has_weights: end.has_weights,
        }
    }

    /// The blocks, in layout order.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block<'_>> + ExactSizeIterator {
        (0..self.blocks.len()).map(|place| self.block(place))
    }
}

impl<'a> Block<'a> {
    /// Its calls, in order.
    pub fn calls(self) -> impl Iterator<Item = Call> + 'a {
        let call = |instruction: &Instruction| match instruction {
            Instruction::Call(call) => Some(*call),
            Instruction::Other(..) => None,
        };
        self.instructions.iter().filter_map(call)
    }
}

/// How much of a [`Body`] is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The calls, block by block. Blocks without any may be left out.
    Calls,
    /// Every block, with its other instructions and its edges.
    Everything,
}

/// What the compiler's cost model says of inlining a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cost {
    /// It must be inlined.
    Always,
    /// It must not be, for this reason.
    Never(String),
    /// About five for each instruction that it would add.
    Of(i32),
}

/// The functions that an indirect call went to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ValueProfile {
    /// How often the call ran.
    pub total: u64,
    /// Some of its targets, hottest first.
    pub targets: Vec<Target>,
}

/// One target in a [`ValueProfile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Target {
    /// The GUID of its name.
    pub guid: u64,
    /// How often the call went to it.
    pub count: u64,
}

/// Whether a remark tells of something done or not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    /// Shown by `-Rpass=reheat`.
    Applied,
    /// Shown by `-Rpass-missed=reheat`.
    Missed,
}

/// What the loader can say about a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Mark {
    /// See [`Function::wants_profile`].
    WantsProfile,
    /// Its size matters more than its speed.
    Small,
}

/// A compiler holding one module. It answers and acts, and decides nothing.
pub trait Compiler {
    /// Every function of the module, in order.
    fn functions(&mut self) -> Vec<Function>;
    /// The GUID and control-flow checksum of each function that has probes.
    fn probe_checksums(&mut self) -> Vec<(u64, u64)>;
    /// The percentiles of the module's profile summary; none if it has none.
    fn cutoffs(&mut self) -> Vec<Cutoff>;
    /// The functions that a function's instructions name.
    fn references(&mut self, function: FunctionId) -> Vec<FunctionId>;
    /// The number of instructions in a function.
    fn size(&mut self, function: FunctionId) -> u32;
    /// The linkage name of a subprogram, or else its plain name.
    fn subprogram_name(&mut self, subprogram: SubprogramId) -> String;

    /// Makes a defined function the open one, and retires all call and frame ids.
    fn open(&mut self, function: FunctionId, addressing: Addressing);
    /// The open function as it is now.
    fn body(&mut self, detail: Detail) -> Body;
    /// A call as it is now: inlining another can make it direct.
    fn call(&mut self, call: CallId) -> Call;
    /// A frame of the open function.
    fn frame(&mut self, frame: FrameId) -> Frame;
    /// The cost of inlining a direct call to a defined function.
    fn inline_cost(&mut self, call: CallId, allows_recursion: bool) -> Cost;
    /// Whether an indirect call could be made direct, or why not.
    fn check_promotion(&mut self, call: CallId, target: FunctionId) -> Result<(), String>;
    /// Whether a direct call would be inlined though the open function lacks the CPU features.
    fn would_be_forced_in(&mut self, target: FunctionId) -> bool;
    /// The value profile that an indirect call has now.
    fn value_profile(&mut self, call: CallId) -> ValueProfile;

    /// Inlines a direct call and returns the calls that came with it, or why it could not.
    fn inline(&mut self, call: CallId) -> Result<Vec<CallId>, String>;
    /// Guards an indirect call with a direct one to `target`, which it returns.
    fn promote(&mut self, call: CallId, target: FunctionId, weights: [u32; 2]) -> CallId;
    /// Replaces the value profile of an indirect call, unless the new one has no targets.
    fn set_value_profile(&mut self, call: CallId, profile: &ValueProfile);
    /// Sets a call's [`Position::share`].
    fn set_share(&mut self, call: CallId, share: f32);
    /// Sets how often a call ran, or removes what it knows of that.
    fn set_call_count(&mut self, call: CallId, count: Option<u32>);
    /// Sets the weights of a block of the latest [`Body`]; an empty list removes them.
    fn set_branch_weights(&mut self, block: usize, weights: &[u32]);
    /// Sets how often a function ran, and the GUIDs that ThinLTO should import for it.
    fn set_entry_count(&mut self, function: FunctionId, count: u64, imports: &[u64]);
    /// Raises a function's entry count, and its calls' counts in proportion.
    fn add_entries(&mut self, function: FunctionId, count: u64);
    /// Tells later passes something about a function.
    fn mark(&mut self, function: FunctionId, mark: Mark);
    /// Gives the module its profile summary.
    fn set_summary(&mut self, summary: &Summary, is_partial: bool);
    /// Removes every pseudo probe from the module.
    fn remove_probes(&mut self);
    /// Sets one of the compiler's own options, unless the user did.
    fn suggest_option(&mut self, name: &str, value: &str);

    /// Whether anyone is listening to [`Compiler::remark`].
    fn wants_remarks(&mut self) -> bool;
    /// Explains a decision at a position, or on the open function as a whole.
    fn remark(&mut self, kind: Remark, call: Option<CallId>, message: &dyn Display);
    /// Warns the user.
    fn warn(&mut self, message: &dyn Display);
}
