//! LLVM's text format.
//!
//! ```text
//! main:700:1                  name:total:head, or [main:3 @ parse]:total:head for a context
//!  1.2: 100 parse:90 lex:10   line.discriminator: count, then call targets
//!  2: square:600              an inlined callee and its total
//!   1: 600                    a line of that callee
//!  !CFGChecksum: 4711         metadata of main
//! ```

mod parse;
mod read;
mod write;

use memchr::memmem;
pub(super) use read::read;
pub(super) use write::write;

use super::{Format, Header};
use crate::{Attributes, ReadError};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const CHECKSUM: &[u8] = b"!CFGChecksum:";
const ATTRIBUTES: &[u8] = b"!Attributes:";
const FLAT: &[u8] = b"!Flat";
const VTABLES: &[u8] = b"vtables ";
const FRAME_SEPARATOR: &[u8] = b" @ ";

/// The lines that are neither blank nor comments, without their indentation.
fn content_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && !line.starts_with(b"#"))
}

/// Rules out what is plainly not a text profile. The parser has better words for the rest.
pub(super) fn recognise(bytes: &[u8]) -> Result<(), ReadError> {
    if memchr::memchr(0, &bytes[..bytes.len().min(1024)]).is_some() {
        return Err(ReadError::Foreign("binary data of an unknown kind"));
    }
    let mut lines = content_lines(bytes);
    let first = lines.next().ok_or(ReadError::Empty)?;
    // These start with a kind such as `:ir`, or with a name and then a comment on its hash.
    let instrumented = first.starts_with(b":") && first.get(1).is_some_and(u8::is_ascii_alphabetic)
        || !first.contains(&b':') && memmem::find(bytes, b"\n# Func Hash:").is_some();
    if instrumented {
        return Err(ReadError::Instrumented);
    }
    Ok(())
}

pub(super) fn header(bytes: &[u8]) -> Header {
    let mut header = Header::plain(Format::Text);
    let first = content_lines(bytes).next().unwrap_or_default();
    header.flavour.contexts = first.starts_with(b"[");
    let name = first.strip_prefix(b"[").unwrap_or(first);
    let mut name = name.split(|byte| b":]".contains(byte));
    header.md5 = name.next().and_then(parse::number).is_some();

    for mark in memchr::memchr_iter(b'!', bytes) {
        let before = bytes[..mark].iter().rfind(|&&byte| byte != b' ');
        if before != Some(&b'\n') {
            continue;
        }
        let line = content_lines(&bytes[mark..]).next().unwrap_or_default();
        match parse::metadata(line) {
            Some(parse::Metadata::Checksum(checksum)) => header.flavour.probes |= checksum != 0,
            Some(parse::Metadata::Attributes(attributes)) => {
                header.flavour.pre_inlined |= attributes.contains(Attributes::SHOULD_INLINE);
            }
            Some(parse::Metadata::Flat) => header.split = true,
            None => {}
        }
    }
    header
}
