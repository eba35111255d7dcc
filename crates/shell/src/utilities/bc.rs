//! `bc`'s expressions and variables, exactly. It has no loops, and no function but `sqrt`.

use std::collections::HashMap;

use clap::Parser;
use num_bigint::{BigInt, Sign};

use super::{Job, Result};

const MAX_DIGITS: u32 = 100_000;
const MAX_DEPTH: usize = 200;
/// From the loosest to the tightest.
const LEVELS: [&[&str]; 5] = [&["||"], &["&&"], &["<=", ">=", "==", "!=", "<", ">"], &["+", "-"], &["*", "/", "%"]];

#[derive(Parser)]
pub struct Options {
    #[arg(short = 'l', long)]
    mathlib: bool,
    #[arg(short, long)]
    quiet: bool,
}

/// Digits, and how many of them follow the point.
#[derive(Clone, Default)]
struct Number(BigInt, u32);

struct Calculator<'a> {
    rest: &'a str,
    variables: HashMap<&'a str, Number>,
    depth: usize,
}

pub fn run(options: Options, job: &mut Job) -> Result {
    let text = String::from_utf8_lossy(&job.call.stdin);
    let scale = Number(if options.mathlib { 20 } else { 0 }.into(), 0);
    let mut calculator = Calculator { rest: "", variables: [("scale", scale)].into(), depth: 0 };
    for statement in text.split([';', '\n']).map(str::trim).filter(|statement| !["", "quit"].contains(statement)) {
        let assigned = statement
            .split_once('=')
            .filter(|(name, value)| !value.starts_with('=') && is_name(name.trim()) && !name.contains("base"));
        calculator.rest = assigned.map_or(statement, |(_, value)| value);
        let value = calculator.level(0).filter(|_| calculator.rest.trim().is_empty());
        let value = value.ok_or(format!(
            "cannot work out {statement:.100?}. Only arithmetic and sqrt are here: use awk or python."
        ))?;
        match assigned {
            Some((name, _)) => drop(calculator.variables.insert(name.trim(), value)),
            None => job.out.extend(format!("{value}\n").bytes()),
        }
    }
    Ok(())
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase()) && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Number {
    /// With so many digits after the point. The rest are cut off.
    fn at(&self, scale: u32) -> BigInt {
        let power = BigInt::from(10).pow(scale.abs_diff(self.1));
        if scale >= self.1 { &self.0 * power } else { &self.0 / power }
    }

    fn cut_to(self, scale: u32) -> Self {
        Self(self.at(scale.min(self.1)), scale.min(self.1))
    }

    fn divided(&self, by: &Self, scale: u32) -> Option<Self> {
        Some(Self(self.at(scale + by.1).checked_div(&by.0)?, scale))
    }

    fn is_true(&self) -> bool {
        self.0.sign() != Sign::NoSign
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.1 == 0 || !self.is_true() {
            return self.0.fmt(formatter);
        }
        let digits = self.0.magnitude().to_string();
        let digits = "0".repeat((self.1 as usize).saturating_sub(digits.len())) + &digits;
        let (whole, fraction) = digits.split_at(digits.len() - self.1 as usize);
        write!(formatter, "{}{whole}.{fraction}", if self.0.sign() == Sign::Minus { "-" } else { "" })
    }
}

impl Calculator<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn scale(&self) -> Option<u32> {
        u32::try_from(self.variables["scale"].at(0)).ok().filter(|&scale| scale <= MAX_DIGITS)
    }

    fn level(&mut self, level: usize) -> Option<Number> {
        let Some(operators) = LEVELS.get(level) else { return self.power() };
        let mut left = self.level(level + 1)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let (right, scale) = (self.level(level + 1)?, self.scale()?);
            let finest = left.1.max(right.1);
            let (order, truth) =
                (left.at(finest).cmp(&right.at(finest)), |holds: bool| Number(u8::from(holds).into(), 0));
            left = match operator {
                "+" => Number(left.at(finest) + right.at(finest), finest),
                "-" => Number(left.at(finest) - right.at(finest), finest),
                "*" => Number(&left.0 * &right.0, left.1 + right.1).cut_to(finest.max(scale)),
                "/" => left.divided(&right, scale)?,
                "%" => {
                    let taken = Number(left.divided(&right, scale)?.0 * &right.0, scale + right.1);
                    let finest = taken.1.max(left.1);
                    Number(left.at(finest) - taken.at(finest), finest)
                }
                "||" => truth(left.is_true() || right.is_true()),
                "&&" => truth(left.is_true() && right.is_true()),
                "!=" => truth(order.is_ne()),
                _ => truth(operator.contains(["<", "=", ">"][(order as i8 + 1) as usize])),
            };
        }
        Some(left)
    }

    fn power(&mut self) -> Option<Number> {
        self.depth += 1;
        let base = if self.depth < MAX_DEPTH { self.atom()? } else { return None };
        let exponent = if self.eat("^") { Some(self.power()?) } else { None };
        self.depth -= 1;
        let Some(exponent) = exponent else { return Some(base) };
        let whole =
            i32::try_from(exponent.at(0)).ok().filter(|&whole| Number(whole.into(), 0).at(exponent.1) == exponent.0)?;
        let times = Some(whole.unsigned_abs())
            .filter(|&times| u64::from(times) * (base.0.bits() + u64::from(base.1)) <= 4 * u64::from(MAX_DIGITS))?;
        let raised = Number(base.0.pow(times), base.1 * times);
        if whole < 0 {
            Number(1.into(), 0).divided(&raised, self.scale()?)
        } else {
            Some(raised.cut_to(base.1.max(self.scale()?)))
        }
    }

    fn atom(&mut self) -> Option<Number> {
        let mut is_negative = false;
        while self.eat("-") {
            is_negative = !is_negative;
        }
        let rest = self.rest.trim_start();
        let (word, rest) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c)).unwrap_or(rest.len()));
        self.rest = rest;
        let Number(digits, scale) = if self.eat("(") {
            let inner = self.level(0).filter(|_| self.eat(")"))?;
            let scale = inner.1.max(self.scale()?);
            match word {
                "" => inner,
                "sqrt" if inner.0.sign() != Sign::Minus => Number(inner.at(2 * scale).sqrt(), scale),
                _ => return None,
            }
        } else if is_name(word) {
            self.variables.get(word).cloned().unwrap_or_default()
        } else {
            let (whole, fraction) = word.split_once('.').unwrap_or((word, ""));
            Number([whole, fraction].concat().parse().ok()?, fraction.len() as u32)
        };
        Some(Number(if is_negative { -digits } else { digits }, scale))
    }
}
