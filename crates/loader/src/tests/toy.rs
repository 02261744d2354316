//! A compiler small enough to read, whose functions are written as one line each.

use std::fmt::Display;

use reheat_profile::{Cutoff, Location, Summary};

use crate::compiler::*;

/// Blocks are parted by `|` and end in their successors, as in `>1,2`. An instruction is its line:
/// `3` is plain, `3b` a branch, `3i` an intrinsic or a probe, `3:f` a call and `3:*` an indirect one.
/// A function without text is only declared. Only functions of one block can be inlined.
#[derive(Default)]
pub struct Toy {
    pub functions: Vec<ToyFunction>,
    pub checksums: Vec<(u64, u64)>,
    pub warnings: Vec<String>,
    cutoffs: Vec<Cutoff>,
    frames: Vec<Frame>,
    calls: Vec<ToyCall>,
    open: usize,
}

#[derive(Default)]
pub struct ToyFunction {
    pub facts: Function,
    pub cost: i32,
    /// Whether an indirect call may be promoted to it.
    pub is_foreign: bool,
    pub entry_count: Option<u64>,
    pub imports: Vec<u64>,
    pub blocks: Vec<ToyBlock>,
}

#[derive(Default)]
pub struct ToyBlock {
    instructions: Vec<Instruction>,
    successors: Vec<u32>,
    pub weights: Vec<u32>,
}

#[derive(Clone)]
pub struct ToyCall {
    call: Call,
    pub count: Option<u32>,
    pub profile: ValueProfile,
}

impl Toy {
    pub fn new(functions: &[(&str, &str)]) -> Self {
        let mut toy = Self::default();
        for (id, &(name, text)) in (0..).zip(functions) {
            let frame = toy.add_frame(SubprogramId(id), None);
            let blocks = text.split('|').filter(|_| !text.is_empty());
            let blocks = blocks
                .map(|block| toy.parse_block(block, frame, functions))
                .collect();
            let facts = Function {
                name: name.into(),
                is_defined: !text.is_empty(),
                wants_profile: true,
                has_debug_info: true,
                ..Function::default()
            };
            toy.functions.push(ToyFunction {
                facts,
                blocks,
                cost: 100,
                ..Default::default()
            });
        }
        toy
    }

    fn parse_block(&mut self, text: &str, frame: FrameId, all: &[(&str, &str)]) -> ToyBlock {
        let (instructions, successors) = text.split_once('>').unwrap_or((text, ""));
        let parse = |word: &str| {
            let (line, rest) = word.split_at(word.find([':', 'b', 'i']).unwrap_or(word.len()));
            let location = Location::new(line.parse().unwrap(), 0);
            let position = Position {
                frame,
                location,
                share: 1.0,
            };
            let callee = match rest {
                "" => return Instruction::Other(Operation::Plain, position),
                "b" => return Instruction::Other(Operation::Branch, position),
                "i" => return Instruction::Other(Operation::Intrinsic, position),
                ":*" => Callee::Indirect,
                _ => {
                    let id = all.iter().position(|(name, _)| *name == &rest[1..]);
                    Callee::Direct(FunctionId(id.unwrap() as u32))
                }
            };
            Instruction::Call(self.add_call(callee, position))
        };
        ToyBlock {
            instructions: instructions.split_whitespace().map(parse).collect(),
            successors: successors
                .split(',')
                .filter_map(|it| it.trim().parse().ok())
                .collect(),
            weights: Vec::new(),
        }
    }

    fn add_frame(&mut self, subprogram: SubprogramId, call_site: Option<Position>) -> FrameId {
        self.frames.push(Frame {
            subprogram,
            call_site,
        });
        FrameId(self.frames.len() as u32 - 1)
    }

    fn add_call(&mut self, callee: Callee, position: Position) -> Call {
        let id = CallId(self.calls.len() as u32);
        let call = Call {
            id,
            callee,
            position: Some(position),
        };
        self.calls.push(ToyCall {
            call,
            count: None,
            profile: ValueProfile::default(),
        });
        call
    }

    /// `position`, once the function that holds it has been inlined at `site`.
    fn nest(&mut self, position: Position, site: Position) -> Position {
        let Frame {
            subprogram,
            call_site,
        } = self.frames[position.frame.index()];
        let call_site = call_site.map_or(site, |inner| self.nest(inner, site));
        Position {
            frame: self.add_frame(subprogram, Some(call_site)),
            ..position
        }
    }

    /// The list that holds a call in the open function, and the call's place in it.
    fn find(&mut self, id: CallId) -> (&mut Vec<Instruction>, usize) {
        let is_it = |it: &Instruction| matches!(it, Instruction::Call(call) if call.id == id);
        let mut blocks = self.functions[self.open].blocks.iter_mut();
        let found = blocks.find_map(|block| {
            let place = block.instructions.iter().position(is_it)?;
            Some((&mut block.instructions, place))
        });
        found.expect("the loader names only calls of the open function that still exist")
    }

    fn callee(&self, call: CallId) -> &ToyFunction {
        let Callee::Direct(callee) = self.calls[call.index()].call.callee else {
            panic!("the loader inlines only direct calls");
        };
        &self.functions[callee.index()]
    }

    pub fn function(&mut self, name: &str) -> &mut ToyFunction {
        self.functions
            .iter_mut()
            .find(|it| it.facts.name == name)
            .unwrap()
    }

    /// The calls left in a function.
    pub fn calls_in(&mut self, name: &str) -> Vec<ToyCall> {
        let instructions = self
            .function(name)
            .blocks
            .iter()
            .flat_map(|it| it.instructions.clone());
        let instructions: Vec<Instruction> = instructions.collect();
        let call = |instruction| match instruction {
            Instruction::Call(call) => Some(self.calls[call.id.index()].clone()),
            Instruction::Other(..) => None,
        };
        instructions.into_iter().filter_map(call).collect()
    }

    /// What a function still calls, as in `f * g`.
    pub fn callees(&mut self, name: &str) -> String {
        let calls = self.calls_in(name);
        let names = calls.iter().map(|it| match it.call.callee {
            Callee::Direct(callee) => &self.functions[callee.index()].facts.name,
            _ => "*",
        });
        names.collect::<Vec<_>>().join(" ")
    }
}

impl Compiler for Toy {
    fn functions(&mut self) -> Vec<Function> {
        let facts = |it: &ToyFunction| Function {
            has_entry_count: it.entry_count.is_some(),
            ..it.facts.clone()
        };
        self.functions.iter().map(facts).collect()
    }

    fn probe_checksums(&mut self) -> Vec<(u64, u64)> {
        self.checksums.clone()
    }

    fn cutoffs(&mut self) -> Vec<Cutoff> {
        self.cutoffs.clone()
    }

    fn references(&mut self, function: FunctionId) -> Vec<FunctionId> {
        let name = self.functions[function.index()].facts.name.clone();
        let direct = |it: ToyCall| match it.call.callee {
            Callee::Direct(callee) => Some(callee),
            _ => None,
        };
        self.calls_in(&name)
            .into_iter()
            .filter_map(direct)
            .collect()
    }

    fn size(&mut self, function: FunctionId) -> u32 {
        let blocks = &self.functions[function.index()].blocks;
        blocks
            .iter()
            .map(|block| block.instructions.len() as u32)
            .sum()
    }

    fn subprogram_name(&mut self, subprogram: SubprogramId) -> String {
        self.functions[subprogram.index()].facts.name.clone()
    }

    fn open(&mut self, function: FunctionId, _: Addressing) {
        self.open = function.index();
    }

    fn body(&mut self, _: Detail) -> Body {
        let mut body = Body::default();
        for block in &self.functions[self.open].blocks {
            let (instructions, has_weights) =
                (block.instructions.clone(), !block.weights.is_empty());
            body.push(
                instructions,
                &block.successors,
                Terminator::Branch,
                has_weights,
            );
        }
        body
    }

    fn call(&mut self, call: CallId) -> Call {
        self.find(call);
        self.calls[call.index()].call
    }

    fn frame(&mut self, frame: FrameId) -> Frame {
        self.frames[frame.index()]
    }

    fn inline_cost(&mut self, call: CallId, _: bool) -> Cost {
        match self.callee(call) {
            callee if callee.blocks.len() == 1 => Cost::Of(callee.cost),
            _ => Cost::Never("it has several blocks".into()),
        }
    }

    fn check_promotion(&mut self, _: CallId, target: FunctionId) -> Result<(), String> {
        match self.functions[target.index()].is_foreign {
            true => Err("it has another signature".into()),
            false => Ok(()),
        }
    }

    fn would_be_forced_in(&mut self, _: FunctionId) -> bool {
        false
    }

    fn value_profile(&mut self, call: CallId) -> ValueProfile {
        self.calls[call.index()].profile.clone()
    }

    fn inline(&mut self, call: CallId) -> Result<Vec<CallId>, String> {
        let site = self.calls[call.index()].call.position.unwrap();
        let (mut copies, mut exposed) =
            (self.callee(call).blocks[0].instructions.clone(), Vec::new());
        for copy in &mut copies {
            let position = self.nest(copy.position().unwrap(), site);
            match copy {
                Instruction::Other(_, old) => *old = position,
                Instruction::Call(inner) => {
                    *inner = self.add_call(inner.callee, position);
                    exposed.push(inner.id);
                }
            }
        }
        let (instructions, place) = self.find(call);
        instructions.splice(place..=place, copies);
        Ok(exposed)
    }

    fn promote(&mut self, call: CallId, target: FunctionId, _: [u32; 2]) -> CallId {
        let position = self.calls[call.index()].call.position.unwrap();
        let direct = self.add_call(Callee::Direct(target), position);
        let (instructions, place) = self.find(call);
        instructions.insert(place, Instruction::Call(direct));
        direct.id
    }

    fn set_value_profile(&mut self, call: CallId, profile: &ValueProfile) {
        self.calls[call.index()].profile = profile.clone();
    }

    fn set_share(&mut self, call: CallId, share: f32) {
        self.calls[call.index()]
            .call
            .position
            .as_mut()
            .unwrap()
            .share = share;
    }

    fn set_call_count(&mut self, call: CallId, count: Option<u32>) {
        self.calls[call.index()].count = count;
    }

    fn set_branch_weights(&mut self, block: usize, weights: &[u32]) {
        self.functions[self.open].blocks[block].weights = weights.to_vec();
    }

    fn set_entry_count(&mut self, function: FunctionId, count: u64, imports: &[u64]) {
        let function = &mut self.functions[function.index()];
        (function.entry_count, function.imports) = (Some(count), imports.to_vec());
    }

    fn add_entries(&mut self, function: FunctionId, count: u64) {
        if let Some(entries) = &mut self.functions[function.index()].entry_count {
            *entries += count;
        }
    }

    fn mark(&mut self, function: FunctionId, mark: Mark) {
        self.functions[function.index()].facts.wants_profile |= mark == Mark::WantsProfile;
    }

    fn set_summary(&mut self, summary: &Summary, _: bool) {
        self.cutoffs.clone_from(&summary.cutoffs);
    }

    fn remove_probes(&mut self) {}

    fn suggest_option(&mut self, _: &str, _: &str) {}

    fn wants_remarks(&mut self) -> bool {
        false
    }

    fn remark(&mut self, _: Remark, _: Option<CallId>, _: &dyn Display) {}

    fn warn(&mut self, message: &dyn Display) {
        self.warnings.push(message.to_string());
    }
}
