//! The grammar of single lines.

use memchr::{memchr, memchr_iter};

use super::{ATTRIBUTES, CHECKSUM, FLAT, FRAME_SEPARATOR};
use crate::{Attributes, Frame, Location, MAX_CONTEXT_FRAMES, Names, Problem};

/// A problem, and the text that has it.
pub type Fault<'a> = (&'a [u8], Problem);

pub enum Metadata {
    Checksum(u64),
    Attributes(Attributes),
    Flat,
}

/// Takes the digits at the start of `text`. Fails without any, or on overflow.
#[inline(always)]
pub fn take_number(text: &mut &[u8]) -> Option<u64> {
    const BYTES: u64 = u64::from_le_bytes([1; 8]);
    // The length of a number is unpredictable, so up to seven digits are taken without a branch.
    if let Some(&word) = text.first_chunk() {
        let values = u64::from_le_bytes(word) ^ (BYTES * u64::from(b'0'));
        let above_nine = (values.wrapping_add(BYTES * (0x80 - 10)) | values) & (BYTES * 0x80);
        if let digits @ 1..8 = above_nine.trailing_zeros() / 8 {
            *text = &text[digits as usize..];
            let ones = values << (64 - 8 * digits);
            let pairs = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
            let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
            return Some((fours & 0xffff) * 10_000 + (fours >> 32));
        }
    }
    take_number_by_digit(text)
}

fn take_number_by_digit(text: &mut &[u8]) -> Option<u64> {
    let mut value = 0u64;
    let mut digits = 0;
    while let Some(digit @ 0..=9) = text.get(digits).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(u64::from(digit));
        digits += 1;
    }
    // Nineteen digits always fit.
    if !(1..=19).contains(&digits) {
        value = str::from_utf8(&text[..digits]).ok()?.parse().ok()?;
    }
    *text = &text[digits..];
    Some(value)
}

pub fn number(mut text: &[u8]) -> Option<u64> {
    take_number(&mut text).filter(|_| text.is_empty())
}

/// Takes `LINE` or `LINE.DISCRIMINATOR`.
#[inline(always)]
pub fn take_location(text: &mut &[u8]) -> Result<Location, Problem> {
    let line = take_number(text).ok_or_else(|| bad_number(text, "a line offset"))?;
    if line > u64::from(Location::MAX_LINE) {
        return Err(Problem::LargeLine);
    }
    let mut discriminator = 0;
    if let [b'.', rest @ ..] = text {
        *text = rest;
        let value = take_number(text).ok_or_else(|| bad_number(text, "a discriminator"))?;
        discriminator = u32::try_from(value).map_err(|_| Problem::LargeNumber)?;
    }
    Ok(Location::new(line as u32, discriminator))
}

/// Why no number could be taken from the start of `text`.
#[cold]
pub fn bad_number(text: &[u8], expected: &'static str) -> Problem {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit());
    if digits.count() > 19 {
        Problem::LargeNumber
    } else {
        Problem::Expected(expected)
    }
}

/// Splits `TEXT:NUMBER`. The text may hold colons of its own.
#[inline]
pub fn split_count<'a>(
    text: &'a [u8],
    expected: &'static str,
) -> Result<(&'a [u8], u64), Fault<'a>> {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit());
    let (rest, digits) = text.split_at(text.len() - digits.count());
    match (rest, number(digits)) {
        ([name @ .., b':'], Some(count)) => Ok((name, count)),
        ([.., b':'], None) if !digits.is_empty() => Err((digits, Problem::LargeNumber)),
        _ => Err((text, Problem::Expected(expected))),
    }
}

/// Takes the first `NAME:COUNT` of a list. A name may hold spaces and colons, so it ends with the
/// first word that ends in a count.
#[inline]
pub fn take_target<'a>(text: &mut &'a [u8]) -> Result<(&'a [u8], u64), Fault<'a>> {
    let mut end = 0;
    loop {
        end += memchr(b' ', &text[end..]).unwrap_or(text.len() - end);
        match split_count(&text[..end], "a call target, as in `name:10`") {
            Ok(target) => {
                *text = text[end..].trim_ascii_start();
                return Ok(target);
            }
            Err((_, Problem::Expected(_))) if end < text.len() => end += 1,
            Err(fault) => return Err(fault),
        }
    }
}

pub fn metadata(line: &[u8]) -> Option<Metadata> {
    let value = |key| number(line.strip_prefix(key)?.trim_ascii());
    if let Some(checksum) = value(CHECKSUM) {
        Some(Metadata::Checksum(checksum))
    } else if let Some(bits) = value(ATTRIBUTES) {
        Some(Metadata::Attributes(Attributes(bits.try_into().ok()?)))
    } else {
        (line == FLAT).then_some(Metadata::Flat)
    }
}

/// Parses `main:3 @ parse:1.2 @ next` onto the end of `frames`.
pub fn context<'a>(
    text: &'a [u8],
    names: &mut Names,
    frames: &mut Vec<Frame>,
) -> Result<(), Fault<'a>> {
    let mut start = 0;
    for at in memchr_iter(b'@', text) {
        if at > start && text[at - 1..].starts_with(FRAME_SEPARATOR) {
            if frames.len() + 1 >= MAX_CONTEXT_FRAMES {
                return Err((&text[start..], Problem::LongContext));
            }
            frames.push(frame(&text[start..at - 1], names)?);
            start = at + 2;
        }
    }
    let leaf = frame(&text[start..], names)?;
    frames.push(Frame::leaf(leaf.name));
    Ok(())
}

fn frame<'a>(text: &'a [u8], names: &mut Names) -> Result<Frame, Fault<'a>> {
    let in_location = |byte: &&u8| byte.is_ascii_digit() || **byte == b'.';
    let tail = text.iter().rev().take_while(in_location).count();
    let (name, location) = match text.split_at(text.len() - tail) {
        ([name @ .., b':'], mut place @ [_, ..]) => {
            let location = take_location(&mut place).map_err(|problem| (text, problem))?;
            if !place.is_empty() {
                return Err((text, Problem::Expected("a frame, as in `name:1.2`")));
            }
            (name, location)
        }
        _ => (text, Location::default()),
    };
    let name = names
        .intern_bytes(name)
        .map_err(|problem| (name, problem))?;
    Ok(Frame { name, location })
}
