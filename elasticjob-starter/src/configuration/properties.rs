//! Java's `.properties` format, with Spring's `#---` between documents.

use std::{collections::HashMap, mem, sync::Arc};

use super::{
    Origin, Problem,
    document::{Document, check_depth, steps},
};

struct Pair {
    key: String,
    text: Arc<str>,
    origin: Origin,
}

pub(super) fn parse(file: &Arc<str>, text: &str) -> Result<Vec<Document>, Problem> {
    let mut documents = Vec::new();
    let mut pairs = Vec::new();
    let text = text.replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).map(str::trim_start).zip(1..);
    while let Some((first, line)) = lines.next() {
        if matches!(first.trim_end(), "#---" | "!---") {
            documents.push(last_of_each_key(&mem::take(&mut pairs))?);
        }
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let mut whole = first.to_owned();
        while ends_in_escape(&whole) {
            whole.pop();
            whole.extend(lines.next().map(|(more, _)| more));
        }
        let origin = Origin::Line { file: file.clone(), line };
        let (key, value) = split(&whole);
        let (Some(key), Some(value)) = (unescape(key), unescape(value)) else {
            let message = r"`\u` must start an escape such as \u4e2d; write a backslash as `\\`";
            return Err(Problem::new(&origin, message));
        };
        pairs.push(Pair { key, text: value.into(), origin });
    }
    documents.push(last_of_each_key(&pairs)?);
    Ok(documents)
}

/// In this format a repeated key is legal, and the last one counts.
fn last_of_each_key(pairs: &[Pair]) -> Result<Document, Problem> {
    let last: HashMap<_, _> = pairs.iter().map(|pair| (&pair.key, &pair.origin)).collect();
    let mut document = Document::new();
    for Pair { key, text, origin } in pairs.iter().filter(|pair| *last[&pair.key] == pair.origin) {
        let path = steps(key);
        check_depth(path.len(), origin)?;
        document.add_at(path, text.clone(), origin);
    }
    Ok(document)
}

fn ends_in_escape(text: &str) -> bool {
    text.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}

/// Splits at the first `=`, `:` or space that is not escaped. Unlike Java it drops spaces after the
/// value: nobody can see them, and `\ ` keeps one.
fn split(line: &str) -> (&str, &str) {
    let is_separator = |c: char| matches!(c, '=' | ':') || c.is_whitespace();
    let mut separators = line.match_indices(is_separator).map(|(at, _)| at);
    let at = separators.find(|&at| !ends_in_escape(&line[..at])).unwrap_or(line.len());
    let (key, rest) = line.split_at(at);
    let rest = rest.trim_start();
    let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start();
    (key, value.trim_end())
}

/// Escapes are UTF-16 units, so that a pair of them can spell one character.
fn unescape(text: &str) -> Option<String> {
    if !text.contains('\\') {
        return Some(text.to_owned());
    }
    let mut units = Vec::new();
    let mut chars = text.chars();
    while let Some(written) = chars.next() {
        let meant = match (written == '\\').then(|| chars.next()) {
            None => written,
            Some(Some('u')) => {
                let digits: String = chars.by_ref().take(4).collect();
                units.push(u16::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 4)?);
                continue;
            }
            Some(Some('t')) => '\t',
            Some(Some('n')) => '\n',
            Some(Some('r')) => '\r',
            Some(Some('f')) => '\u{c}',
            Some(Some(other)) => other,
            // What remains of a final `\ ` after trimming.
            Some(None) => ' ',
        };
        units.extend_from_slice(meant.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok()
}
