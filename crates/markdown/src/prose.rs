//! Keeps ordinary prose from being read as markup.
//!
//! Before parsing, each character that only looks like markup is swapped for a Unicode noncharacter, and afterwards
//! it is swapped back. So a wrong guess inside code or math changes nothing.

const HIDDEN: [char; 8] = ['~', '*', '_', '<', '>', '$', ':', '.'];
const FIRST_MASK: u32 = 0xfdd0;
/// Put in to end a bare address, and taken out again.
const ADDRESS_END: &str = " \u{fddf}";
pub const MAX_INLINE_MATH_BYTES: usize = 400;

/// Removes what would be confused with our masks, or would make lines hard to count.
pub fn clean(text: &str) -> String {
    text.replace('\r', "").replace(|c| matches!(c, '\0' | '\u{feff}' | '\u{fdd0}'..='\u{fddf}'), "")
}

pub fn unmask(text: &str) -> String {
    let restore = |c: char| *(c as usize).checked_sub(FIRST_MASK as usize).and_then(|at| HIDDEN.get(at)).unwrap_or(&c);
    text.replace(ADDRESS_END, "").chars().map(restore).collect()
}

pub fn mask(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let (mut math_end, mut in_address) = (0, false);
        for (at, c) in line.char_indices() {
            if c.is_ascii_alphanumeric() {
                masked.push(c);
                continue;
            }
            let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
            if in_address && ends_address(before, c) {
                masked.push_str(ADDRESS_END);
                in_address = false;
            }
            in_address = (in_address && !c.is_whitespace()) || (c == ':' && starts_bare_address(before, after));
            if c == '$' && at >= math_end {
                math_end = inline_math(before, after).map_or(0, |length| at + length + 2);
            }
            let hidden = HIDDEN.iter().position(|&hidden| hidden == c);
            let hidden = hidden.filter(|_| at >= math_end && !before.ends_with('\\') && is_prose(before, c, after));
            masked.push(hidden.and_then(|index| char::from_u32(FIRST_MASK + index as u32)).unwrap_or(c));
        }
    }
    masked
}

fn is_prose(before: &str, c: char, after: &str) -> bool {
    let alone = !before.ends_with(c) && !after.starts_with(c);
    let operand_before = |text: &str| text.ends_with(|c: char| c.is_ascii_alphanumeric() || c == ')');
    let digit_first = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    match c {
        // 3~5日, $5
        '~' | '$' => alone,
        // 2*3*4
        '*' if alone => operand_before(before) && after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '('),
        // x**2
        '*' => match before.strip_suffix('*') {
            Some(before) => operand_before(before) && digit_first(after),
            None => operand_before(before) && digit_first(&after[1..]),
        },
        '_' => !alone && in_dunder(before, after),
        // Raw HTML is shown as it was written.
        '<' => !["http://", "https://", "mailto:"].iter().any(|scheme| after.starts_with(scheme)),
        // >50%
        '>' => before.is_empty() && (digit_first(after) || after.starts_with('=')),
        // A link definition would change text far above it, and hide its address.
        ':' => before.ends_with(']'),
        // 2027. 1. 4.
        '.' => before.len() == 4 && before.bytes().all(|byte| byte.is_ascii_digit()),
        _ => false,
    }
}

/// Whether the `_` between these is part of a name such as `__init__`.
fn in_dunder(before: &str, after: &str) -> bool {
    const MAX_NAME: usize = 32;
    let in_name = |byte: &u8| byte.is_ascii_lowercase() || *byte == b'_';
    let start = before.len() - before.bytes().rev().take(MAX_NAME).take_while(in_name).count();
    let end = after.bytes().take(MAX_NAME).take_while(in_name).count();
    let name = format!("{}_{}", &before[start..], &after[..end]);
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).is_some_and(|name| name.contains(|c| c != '_'))
}

/// The length of the formula that the `$` between these opens, if it is not a price or a shell variable.
fn inline_math(before: &str, after: &str) -> Option<usize> {
    let length = after[..after.floor_char_boundary(MAX_INLINE_MATH_BYTES)].find('$')?;
    let (formula, rest) = (&after[..length], &after[length + 1..]);
    let has_words =
        formula.split([' ', ',']).any(|word| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_lowercase()));
    let unbalanced = formula.matches(['(', '[']).count() != formula.matches([')', ']']).count();
    let is_price = formula.starts_with(|c: char| c.is_ascii_digit()) && (has_words || unbalanced);
    let reads_as_prose = is_price || formula.contains(is_cjk);
    let is_math = !before.ends_with(['\\', '$'])
        && !formula.is_empty()
        && formula.trim() == formula
        && !formula.contains('`')
        && !formula.starts_with([')', ',', '/'])
        && !formula.ends_with(['\\', '(', '/'])
        && !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '{' || c == '$')
        && (!reads_as_prose || formula.contains('\\'));
    is_math.then_some(length)
}

fn starts_bare_address(before: &str, after: &str) -> bool {
    let lead = before.strip_suffix("https").or(before.strip_suffix("http"));
    after.starts_with("//") && lead.is_some_and(|lead| !lead.ends_with("](") && !lead.ends_with(['<', '[']))
}

/// Chinese, Japanese and Korean put no space after an address, though its path may hold their letters.
fn ends_address(before: &str, c: char) -> bool {
    is_cjk(c) && (!c.is_alphanumeric() || before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '*' || c == ')'))
}

fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3000}'..='\u{9fff}' | '가'..='힣' | '\u{ff00}'..='\u{ffef}')
}
