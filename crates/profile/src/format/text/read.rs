//! Reading the text format, a piece on each thread.

use memchr::memchr;
use rayon::prelude::*;

use super::parse::{self, Fault, Metadata};
use super::{BYTE_ORDER_MARK, VTABLES};
use crate::builder::Builder;
use crate::format::Release;
use crate::profile::rename_all;
use crate::record::Record;
use crate::{
    Attributes, Flavour, Frame, Location, MAX_INLINE_DEPTH, Name, Names, Problem, Profile,
    ReadError, Spelling,
};

/// A piece smaller than this is not worth a thread and a name table of its own.
const MIN_PIECE_BYTES: usize = 256 << 10;
const RELEASE_BYTES: usize = 1 << 20;

pub fn read(bytes: &[u8], release: Release) -> Result<Profile, ReadError> {
    let first = super::content_lines(bytes).next().unwrap_or_default();
    let contexts = first.starts_with(b"[");
    let parse = |piece| Parser::new(contexts).parse(piece, release);
    let parsed: Vec<_> = pieces(bytes).into_par_iter().map(parse).collect();

    // Joining in order gives each name the id that a single thread would have given it.
    let mut parsed = parsed
        .into_iter()
        .map(|p| p.map_err(|fault| locate(bytes, fault)));
    let mut whole = parsed.next().ok_or(ReadError::Empty)??;
    for piece in parsed {
        let mut piece = piece?;
        rename_all(&mut piece.records, &whole.names.absorb(&piece.names));
        whole.records.append(&mut piece.records);
        whole.flavour.probes |= piece.flavour.probes;
        whole.flavour.pre_inlined |= piece.flavour.pre_inlined;
    }
    let mut profile = Profile::assemble(whole.names, whole.records, whole.flavour);

    // LLVM prints an MD5 name as a number, and no symbol is one.
    let as_md5 = |spelling: Spelling| match spelling {
        Spelling::Text(text) => parse::number(text.as_bytes()).map(Spelling::Md5),
        Spelling::Md5(_) => None,
    };
    let names = profile.names();
    if names
        .iter()
        .all(|name| as_md5(names.spelling(name)).is_some())
    {
        profile.rename(as_md5);
    }
    Ok(profile)
}

/// Cuts the text before top-level functions, into about one piece for each thread.
fn pieces(mut bytes: &[u8]) -> Vec<&[u8]> {
    let size = (bytes.len() / rayon::current_num_threads()).max(MIN_PIECE_BYTES);
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        let tail = bytes.get(size..).unwrap_or_default();
        let starts_function = |&at: &usize| {
            let next = tail.get(at + 1);
            next.is_some_and(|byte| byte.is_ascii_graphic() && *byte != b'#')
        };
        let cut = memchr::memchr_iter(b'\n', tail).find(starts_function);
        let (piece, rest) = bytes.split_at(cut.map_or(bytes.len(), |at| size + at + 1));
        pieces.push(piece);
        bytes = rest;
    }
    pieces
}

fn locate(bytes: &[u8], (text, problem): Fault) -> ReadError {
    let start = text.as_ptr().addr() - bytes.as_ptr().addr();
    ReadError::Text {
        line: memchr::memchr_iter(b'\n', &bytes[..start]).count() + 1,
        span: start..start + text.len(),
        problem: if text.contains(&b'\r') {
            Problem::CarriageReturn
        } else {
            problem
        },
    }
}

#[derive(Default)]
struct Parser {
    names: Names,
    records: Vec<Record>,
    flavour: Flavour,
    builder: Builder,
    context: Vec<Frame>,
    head: u64,
}

impl Parser {
    fn new(contexts: bool) -> Self {
        let mut parser = Self::default();
        parser.flavour.contexts = contexts;
        parser
    }

    fn parse<'a>(mut self, piece: &'a [u8], release: Release) -> Result<Self, Fault<'a>> {
        let mut rest = piece;
        let mut held = piece;
        while !rest.is_empty() {
            rest = match self.plain_line(rest) {
                Some(after) => after,
                None => {
                    let end = memchr(b'\n', rest).map_or(rest.len(), |newline| newline + 1);
                    self.line(rest[..end].trim_ascii_end())?;
                    &rest[end..]
                }
            };
            if held.len() - rest.len() >= RELEASE_BYTES {
                release(&held[..held.len() - rest.len()]);
                held = rest;
            }
        }
        self.finish_function();
        Ok(self)
    }

    /// Takes the commonest kind of line, a count and nothing else, without looking for its end first.
    #[inline]
    fn plain_line<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        let depth = indentation(text);
        if depth == 0 || depth != self.builder.depth() {
            return None;
        }
        let mut rest = &text[depth..];
        let location = parse::take_location(&mut rest).ok()?;
        rest = rest.strip_prefix(b": ")?;
        let count = parse::take_number(&mut rest)?;
        rest = rest.strip_prefix(b"\n")?;
        self.builder.count(location, count);
        Some(rest)
    }

    #[inline]
    fn line<'a>(&mut self, line: &'a [u8]) -> Result<(), Fault<'a>> {
        let depth = indentation(line);
        let text = &line[depth..];
        match text.first() {
            None | Some(b'#') => Ok(()),
            Some(b'\t') if text.trim_ascii_start().starts_with(b"#") => Ok(()),
            Some(b'\t') => Err((&text[..1], Problem::Tab)),
            // Files that were joined end to end have a mark at each seam.
            Some(_) if depth == 0 => match text.strip_prefix(BYTE_ORDER_MARK) {
                Some(rest) if !rest.starts_with(BYTE_ORDER_MARK) => self.line(rest),
                _ => self.function(text),
            },
            Some(_) if self.builder.depth() == 0 => {
                let expected = "a function, as in `name:total:head`, with no indentation";
                Err((text, Problem::Expected(expected)))
            }
            Some(&first) => {
                // As in LLVM, a line indented too far belongs to the innermost function.
                while self.builder.depth() > depth {
                    self.builder.close();
                }
                if first == b'!' {
                    self.metadata(text)
                } else {
                    self.body(text)
                }
            }
        }
    }

    fn function<'a>(&mut self, text: &'a [u8]) -> Result<(), Fault<'a>> {
        const EXPECTED: &str = "a function, as in `name:total:head`";
        self.finish_function();
        let (rest, head) = parse::split_count(text, EXPECTED)?;
        let (label, total) = parse::split_count(rest, EXPECTED)?;
        if label.starts_with(b"[") != self.flavour.contexts {
            return Err((label, Problem::MixedContexts));
        }
        let name = match label {
            [b'[', frames @ .., b']'] => {
                parse::context(frames, &mut self.names, &mut self.context)?;
                self.context[self.context.len() - 1].name
            }
            [b'[', ..] => return Err((label, Problem::Expected("`]` after the context"))),
            _ => self.name(label)?,
        };
        self.builder.open(Location::default(), name, total);
        self.head = head;
        Ok(())
    }

    fn finish_function(&mut self) {
        if self.builder.depth() > 0 {
            self.records
                .push(self.builder.finish(&self.context, self.head));
            self.context.clear();
        }
    }

    #[inline]
    fn body<'a>(&mut self, text: &'a [u8]) -> Result<(), Fault<'a>> {
        let mut rest = text;
        let location = parse::take_location(&mut rest).map_err(|problem| (text, problem))?;
        let [b':', value @ ..] = rest else {
            return Err((rest, Problem::Expected("`:` after the line offset")));
        };
        let value = value.trim_ascii_start();

        let mut rest = value;
        if let Some(count) = parse::take_number(&mut rest)
            && matches!(rest, [] | [b' ', ..])
        {
            self.builder.count(location, count);
            self.targets(location, rest, Builder::target)
        } else if let Some(list) = value.strip_prefix(VTABLES) {
            self.targets(location, list, Builder::vtable)
        } else {
            self.callee(location, value)
        }
    }

    #[inline]
    fn targets<'a>(
        &mut self,
        location: Location,
        list: &'a [u8],
        add: fn(&mut Builder, Location, Name, u64),
    ) -> Result<(), Fault<'a>> {
        let mut list = list.trim_ascii_start();
        while !list.is_empty() {
            let (name, count) = parse::take_target(&mut list)?;
            let name = self.name(name)?;
            add(&mut self.builder, location, name, count);
        }
        Ok(())
    }

    fn callee<'a>(&mut self, call_site: Location, text: &'a [u8]) -> Result<(), Fault<'a>> {
        const EXPECTED: &str = "a count, or an inlined callee as in `name:total`";
        let bad_count = || (text, parse::bad_number(text, EXPECTED));
        let (name, total) = parse::split_count(text, EXPECTED).map_err(|fault| match fault.1 {
            Problem::Expected(_) => bad_count(),
            _ => fault,
        })?;
        // `-5 foo:3` or `1,000 foo:3` is a bad count with a target, not a callee with an odd name.
        if looks_like_count(name) {
            return Err(bad_count());
        }
        if self.builder.depth() >= MAX_INLINE_DEPTH {
            return Err((text, Problem::DeepInlining));
        }
        let name = self.name(name)?;
        self.builder.open(call_site, name, total);
        Ok(())
    }

    fn metadata<'a>(&mut self, text: &'a [u8]) -> Result<(), Fault<'a>> {
        const EXPECTED: &str = "`!CFGChecksum: NUMBER`, `!Attributes: NUMBER` or `!Flat`";
        match parse::metadata(text).ok_or((text, Problem::Expected(EXPECTED)))? {
            Metadata::Checksum(checksum) => {
                self.builder.current().checksum = checksum;
                self.flavour.probes |= checksum != 0;
            }
            Metadata::Attributes(attributes) => {
                self.builder.current().attributes = attributes;
                self.flavour.pre_inlined |= attributes.contains(Attributes::SHOULD_INLINE);
            }
            Metadata::Flat => {}
        }
        Ok(())
    }

    #[inline]
    fn name<'a>(&mut self, text: &'a [u8]) -> Result<Name, Fault<'a>> {
        self.names
            .intern_bytes(text)
            .map_err(|problem| (text, problem))
    }
}

pub(super) fn looks_like_count(name: &[u8]) -> bool {
    matches!(name, [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9', ..]) && name.contains(&b' ')
}

/// Counts leading spaces a word at a time: inlined code is indented by dozens, unpredictably.
#[inline]
fn indentation(line: &[u8]) -> usize {
    const SPACES: u64 = u64::from_le_bytes([b' '; 8]);
    let mut depth = 0;
    while let Some(word) = line[depth..].first_chunk() {
        let others = u64::from_le_bytes(*word) ^ SPACES;
        if others != 0 {
            return depth + others.trailing_zeros() as usize / 8;
        }
        depth += 8;
    }
    depth
        + line[depth..]
            .iter()
            .take_while(|&&byte| byte == b' ')
            .count()
}
