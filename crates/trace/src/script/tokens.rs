//! Numbers and branch entries in the text of a script.

use memchr::memmem;

use crate::Branch;

const NOT_HEX: u8 = 0xff;

const HEX_VALUES: [u8; 256] = {
    let mut values = [NOT_HEX; 256];
    let mut byte = 0;
    while byte < values.len() {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as u8;
        }
        byte += 1;
    }
    values
};

/// The hexadecimal number at the start of `text`, and what follows it.
#[inline]
fn leading_hex(text: &[u8]) -> Option<(u64, &[u8])> {
    let (mut value, mut length) = (0, 0);
    for &byte in text.iter().take(16) {
        let digit = HEX_VALUES[usize::from(byte)];
        if digit == NOT_HEX {
            break;
        }
        value = value << 4 | u64::from(digit);
        length += 1;
    }
    (length > 0).then(|| (value, &text[length..]))
}

/// A whole word as a hexadecimal number, with or without `0x`.
pub fn hex(word: &[u8]) -> Option<u64> {
    let (value, rest) = leading_hex(word.strip_prefix(b"0x").unwrap_or(word))?;
    rest.is_empty().then_some(value)
}

pub fn decimal<T: std::str::FromStr>(word: &[u8]) -> Option<T> {
    str::from_utf8(word).ok()?.parse().ok()
}

pub fn words(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    text.split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
}

/// Splits a line before its first branch entry.
pub fn split_at_branches(line: &[u8]) -> (&[u8], &[u8]) {
    let starts_entry = |&at: &usize| {
        (at == 0 || line[at - 1].is_ascii_whitespace()) && branch(&line[at..]).is_some()
    };
    let mut candidates = memchr::memchr_iter(b'x', line).filter_map(|x| x.checked_sub(1));
    line.split_at(candidates.find(starts_entry).unwrap_or(line.len()))
}

/// Appends entries like `0x4005c8/0x4005dc/P/-/-/0`, up to the first word that is not one.
pub fn branches(mut text: &[u8], branches: &mut Vec<Branch>) {
    while let Some((entry, rest)) = branch(text) {
        branches.push(entry);
        let flags = rest
            .iter()
            .position(|&byte| byte <= b' ')
            .unwrap_or(rest.len());
        text = rest[flags..].trim_ascii_start();
    }
}

#[inline]
fn branch(text: &[u8]) -> Option<(Branch, &[u8])> {
    let (from, rest) = leading_hex(text.strip_prefix(b"0x")?)?;
    let (to, rest) = leading_hex(skip_file_name(rest).strip_prefix(b"/0x")?)?;
    Some((Branch { from, to }, skip_file_name(rest)))
}

/// With the field `dso`, each address is followed by `(/path/of/its/file)`.
#[inline]
fn skip_file_name(text: &[u8]) -> &[u8] {
    match text {
        [b'(', ..] => memmem::find(text, b")/").map_or(&[], |at| &text[at + 1..]),
        _ => text,
    }
}
