//! The words of an expression.

use anyhow::{Context, Result, ensure};

/// Longer ones come first, so that each is matched whole.
const SYMBOLS: [&str; 31] = [
    "+:", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "!", "~", "*", "/", "%", "+", "-", "<",
    ">", "&", "^", "|", "?", ":", "(", ")", "[", "]", "{", "}", ",", ".",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    /// A value and its width.
    Number(u64, u32),
    Symbol(&'static str),
}

/// The tokens of `text`, last first.
pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '\'');
        let word = &rest[..rest.find(|c| !is_in_word(c)).unwrap_or(rest.len())];
        let (token, length) = if first.is_ascii_digit() || first == '\'' {
            (number(word).with_context(|| format!("`{word}` is not a number"))?, word.len())
        } else if word.is_empty() {
            let symbol = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
            let symbol = symbol.with_context(|| format!("unexpected `{first}`"))?;
            (Token::Symbol(symbol), symbol.len())
        } else {
            (Token::Name(word), word.len())
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    ensure!(!tokens.is_empty(), "the expression is empty");
    tokens.reverse();
    Ok(tokens)
}

/// Reads `12`, `0x1f`, `0b101`, `4'b1010`, `8'hff` or `'d7`.
fn number(word: &str) -> Option<Token<'static>> {
    let word = word.replace('_', "").to_ascii_lowercase();
    let (width, digits) = match word.split_once('\'') {
        Some(("", digits)) => (64, digits),
        Some((width, digits)) => (width.parse().ok().filter(|w| (1..=64).contains(w))?, digits),
        None if word.starts_with("0x") || word.starts_with("0b") => (64, &word[1..]),
        None => return Some(Token::Number(word.parse().ok()?, 64)),
    };
    let (base, digits) = digits.split_at_checked(1)?;
    let radix =
        [("b", 2), ("o", 8), ("d", 10), ("h", 16), ("x", 16)].into_iter().find(|r| r.0 == base)?.1;
    let value = u64::from_str_radix(digits, radix).ok()?;
    (value.checked_shr(width).unwrap_or(0) == 0).then_some(Token::Number(value, width))
}
