//! LLVM's tools take `-flag` for `--flag`, and `--flag=false` for no flag. Scripts rely on both.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The subcommands that stand in for one of LLVM's tools.
const STAND_INS: [&str; 4] = ["merge", "show", "diff", "generate"];

/// Rewrites a command line for `command` in the spelling that clap understands.
pub fn respell(
    command: &clap::Command,
    words: impl IntoIterator<Item = OsString>,
) -> Vec<OsString> {
    let mut words = words.into_iter();
    let mut respelled: Vec<OsString> = words.by_ref().take(2).collect();
    let subcommand = respelled
        .get(1)
        .and_then(|name| command.find_subcommand(name));
    if let Some(subcommand) = subcommand.filter(|found| STAND_INS.contains(&found.get_name())) {
        for word in words.by_ref() {
            if word == "--" {
                respelled.push(word);
                break;
            }
            respelled.extend(respell_word(subcommand, word));
        }
    }
    respelled.extend(words);
    respelled
}

fn respell_word(command: &clap::Command, word: OsString) -> Option<OsString> {
    let ([b'-', b'-', flag @ ..] | [b'-', flag @ ..]) = word.as_bytes() else {
        return Some(word);
    };
    let (name, value) = flag.split_at(
        flag.iter()
            .position(|&byte| byte == b'=')
            .unwrap_or(flag.len()),
    );
    // `-o`, `-j4` and `-1` stay. Anything longer is one flag, so an unknown one is refused whole.
    if name.iter().skip(1).all(u8::is_ascii_digit) {
        return Some(word);
    }
    let is_switch = command.get_arguments().any(|argument| {
        let mut names = argument
            .get_long()
            .into_iter()
            .chain(argument.get_all_aliases().into_iter().flatten());
        !argument.get_action().takes_values() && names.any(|long| long.as_bytes() == name)
    });
    let value = match value {
        b"=0" | b"=false" if is_switch => return None,
        b"=1" | b"=true" if is_switch => b"",
        _ => value,
    };
    Some(OsString::from_vec([b"--", name, value].concat()))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    fn respell(line: &str) -> String {
        let words = super::respell(&crate::Command::command(), line.split(' ').map(Into::into));
        words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn respells_only_the_flags_of_stand_ins() {
        assert_eq!(
            respell("reheat merge -sample -use-md5=0 -text=true -output=1 -j4 -o - -- -text"),
            "reheat merge --sample --text --output=1 -j4 -o - -- -text"
        );
        assert_eq!(
            respell("reheat overlap -unknown"),
            "reheat overlap --unknown"
        );
        assert_eq!(respell("reheat record ls -la"), "reheat record ls -la");
    }
}
