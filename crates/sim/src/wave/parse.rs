//! From an expression's text to its tree, with Verilog's precedence.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::expr::{Binary, Expr, Node, Unary, mask};
use super::lexer::{Token, tokens};
use super::map::Source;
use super::signals::Signals;
use crate::input::unknown;

/// The most operands in an expression, with its defines spelled out.
const MAX_OPERANDS: u32 = 512;
/// The deepest that brackets and defines nest.
const MAX_DEPTH: u32 = 48;

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

const FUNCTIONS: [&str; 6] = ["onehot", "countones", "past", "rose", "fell", "changed"];

pub(super) struct Parser<'a> {
    pub signals: Signals<'a>,
    /// The arguments of `past`, by the index of their node.
    pub delayed: Vec<Expr>,
    defines: &'a BTreeMap<String, String>,
    /// The value of `i`.
    copy: Option<u64>,
    tokens: Vec<Token<'a>>,
    operands: u32,
    depth: u32,
}

impl<'a> Parser<'a> {
    pub fn new(signals: Signals<'a>, defines: &'a BTreeMap<String, String>) -> Self {
        Self {
            signals,
            delayed: vec![],
            defines,
            copy: None,
            tokens: vec![],
            operands: 0,
            depth: 0,
        }
    }

    /// Parses an expression for one `copy` of a repeated event. Errors start with its origin.
    pub fn parse(&mut self, source: &'a Source, copy: Option<u64>) -> Result<Expr> {
        (self.copy, self.operands, self.depth) = (copy, 0, 0);
        self.whole(&source.text).context(source.origin.clone())
    }

    fn whole(&mut self, text: &'a str) -> Result<Expr> {
        let outer = std::mem::replace(&mut self.tokens, tokens(text)?);
        let expr = self.choice()?;
        ensure!(self.tokens.is_empty(), "expected an operator, {}", self.found());
        self.tokens = outer;
        Ok(expr)
    }

    fn choice(&mut self) -> Result<Expr> {
        let condition = self.binary(0)?;
        if !self.accept("?") {
            return Ok(condition);
        }
        let (then, otherwise) = (self.until(":")?, self.nested(Self::choice)?);
        let width = then.width.max(otherwise.width);
        Ok(Expr { node: Node::Choice(Box::new([condition.truth(), then, otherwise])), width })
    }

    fn binary(&mut self, loosest: usize) -> Result<Expr> {
        let mut left = self.nested(Self::operand)?;
        while let Some(&Token::Symbol(symbol)) = self.tokens.last()
            && let Some(level) = (loosest..LEVELS.len()).find(|&at| LEVELS[at].contains(&symbol))
        {
            self.tokens.pop();
            left = combine(symbol, left, self.binary(level + 1)?);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr> {
        self.spend(1)?;
        let found = self.found();
        let mut expr = match self.tokens.pop() {
            Some(Token::Number(value, width)) => Expr { node: Node::Constant(value), width },
            Some(Token::Symbol(symbol @ ("!" | "~" | "-" | "|" | "&"))) => {
                return Ok(prefixed(symbol, self.nested(Self::operand)?));
            }
            Some(Token::Symbol("(")) => self.until(")")?,
            Some(Token::Symbol("{")) => self.concatenation()?,
            Some(Token::Name(name)) if self.accept("(") => self.call(name)?,
            Some(Token::Name("i")) if let Some(copy) = self.copy => Expr::constant(copy),
            Some(Token::Name(name)) if let Some(text) = self.defines.get(name) => {
                let is_outermost = self.depth == 1;
                let expr = self.whole(text);
                if is_outermost { expr.with_context(|| format!("in `{name}`")) } else { expr }?
            }
            Some(Token::Name(name)) => self.signal(name)?,
            _ => bail!("expected a signal or a number, {found}"),
        };
        while self.accept("[") {
            let (low, width) = self.slice()?;
            self.spend(1)?;
            expr = expr.binary(Binary::ShiftRight, low, width);
        }
        Ok(expr)
    }

    /// A path, in which `[3]` may pick a generate block, an array's element or a signal's bit.
    fn signal(&mut self, first: &str) -> Result<Expr> {
        let mut name = first.to_owned();
        loop {
            if self.accept(".") {
                let found = self.found();
                let Some(Token::Name(part)) = self.tokens.pop() else {
                    bail!("expected a name, {found}")
                };
                name = format!("{name}.{part}");
            } else if self.accept("[") {
                let (low, width) = self.slice()?;
                match low.as_constant() {
                    Some(index)
                        if width == 1 && self.signals.has_path(&format!("{name}[{index}]")) =>
                    {
                        name = format!("{name}[{index}]");
                    }
                    Some(low) => {
                        let high = low.saturating_add(u64::from(width) - 1);
                        return self.signals.probe(&name, Some((low, high)));
                    }
                    None => {
                        let first = Expr::constant(self.signals.lowest_index(&name)?);
                        let offset = low.binary(Binary::Subtract, first, 64);
                        return Ok(self.signals.probe(&name, None)?.binary(
                            Binary::ShiftRight,
                            offset,
                            width,
                        ));
                    }
                }
            } else {
                ensure!(name != "i", "`i` needs a `repeat`");
                return self.signals.probe(&name, None);
            }
        }
    }

    /// What follows a `[`: `bit]`, `high:low]` or `low +: width]`. Gives the low end and the width.
    fn slice(&mut self) -> Result<(Expr, u32)> {
        let first = self.nested(Self::choice)?;
        let constant = |expr: Expr| expr.as_constant().context("a slice needs a constant width");
        let (low, width) = if self.accept("+:") {
            (first, constant(self.until("]")?)?)
        } else if self.accept(":") {
            let (one, other) = (constant(first)?, constant(self.until("]")?)?);
            (Expr::constant(one.min(other)), one.abs_diff(other).saturating_add(1))
        } else {
            self.expect("]")?;
            (first, 1)
        };
        ensure!((1..=64).contains(&width), "a slice has from 1 to 64 bits, not {width}");
        Ok((low, width as u32))
    }

    fn concatenation(&mut self) -> Result<Expr> {
        let mut whole = self.choice()?;
        while self.accept(",") {
            let part = self.choice()?;
            let (shift, width) = (Expr::constant(part.width.into()), whole.width + part.width);
            ensure!(
                width <= 64,
                "a concatenation has over 64 bits; give numbers a width, as in `2'd1`"
            );
            whole = whole.binary(Binary::ShiftLeft, shift, width).binary(Binary::Or, part, width);
        }
        self.expect("}").map(|()| whole)
    }

    fn call(&mut self, name: &str) -> Result<Expr> {
        let name = name.trim_start_matches('$');
        ensure!(FUNCTIONS.contains(&name), unknown("function", name, FUNCTIONS));
        let before = self.operands;
        let now = self.until(")")?;
        match name {
            "onehot" => return Ok(now.unary(Unary::OneHot, 64)),
            "countones" => return Ok(now.unary(Unary::CountOnes, 64)),
            _ => self.spend(self.operands - before)?,
        }
        let past = Expr { node: Node::Past(self.delayed.len()), width: now.width };
        self.delayed.push(now.clone());
        Ok(match name {
            "rose" => combine("&&", now, past.not()),
            "fell" => combine("&&", now.not(), past),
            "changed" => combine("!=", now, past),
            _ => past,
        })
    }

    fn spend(&mut self, operands: u32) -> Result<()> {
        self.operands += operands;
        ensure!(self.operands <= MAX_OPERANDS, "the expression has over {MAX_OPERANDS} operands");
        Ok(())
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        self.depth += 1;
        ensure!(
            self.depth <= MAX_DEPTH,
            "the expression nests too deeply, or a define uses itself"
        );
        let expr = parse(self);
        self.depth -= 1;
        expr
    }

    fn until(&mut self, close: &'static str) -> Result<Expr> {
        let expr = self.nested(Self::choice)?;
        self.expect(close).map(|()| expr)
    }

    fn expect(&mut self, symbol: &'static str) -> Result<()> {
        ensure!(self.accept(symbol), "expected `{symbol}`, {}", self.found());
        Ok(())
    }

    fn accept(&mut self, symbol: &'static str) -> bool {
        self.tokens.pop_if(|token| *token == Token::Symbol(symbol)).is_some()
    }

    fn found(&self) -> String {
        match self.tokens.last() {
            Some(Token::Name(text) | Token::Symbol(text)) => format!("but found `{text}`"),
            Some(Token::Number(value, _)) => format!("but found `{value}`"),
            None => "but the expression ends".to_owned(),
        }
    }
}

fn prefixed(symbol: &str, operand: Expr) -> Expr {
    let width = operand.width;
    match symbol {
        "!" => operand.not(),
        "~" => operand.unary(Unary::Invert, width),
        "|" => operand.truth(),
        "&" => combine("==", operand, Expr::constant(mask(width))),
        _ => combine("-", Expr::constant(0), operand),
    }
}

/// Arithmetic is 64 bits wide, so nothing is lost to a narrow operand.
fn combine(symbol: &str, left: Expr, right: Expr) -> Expr {
    use Binary::*;
    let wider = left.width.max(right.width);
    let (operator, width) = match symbol {
        "||" => return left.not().binary(And, right.not(), 1).not(),
        "&&" => return left.truth().binary(And, right.truth(), 1),
        "!=" => return combine("==", left, right).not(),
        ">" => return combine("<", right, left),
        "<=" => return combine("<", right, left).not(),
        ">=" => return combine("<", left, right).not(),
        "|" => (Or, wider),
        "^" => (Xor, wider),
        "&" => (And, wider),
        "==" => (Equal, 1),
        "<" => (Less, 1),
        "<<" => (ShiftLeft, 64),
        ">>" => (ShiftRight, left.width),
        "+" => (Add, 64),
        "-" => (Subtract, 64),
        "*" => (Multiply, 64),
        "/" => (Divide, 64),
        _ => (Remainder, 64),
    };
    left.binary(operator, right, width)
}
