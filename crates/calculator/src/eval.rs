//! Walks the tree.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::f64::consts;

use dashu_int::IBig;

use crate::Result;
use crate::budget::Budget;
use crate::functions::{self, Arguments};
use crate::number::Number;
use crate::parser::{Clause, Expr};
use crate::value::Value;

#[derive(Default)]
pub struct Scope<'a> {
    variables: Vec<(&'a str, Value)>,
    budget: Budget,
    /// Whether an approximation decided something, such as a comparison or a rounding, that looks exact.
    pub leaned_on_approximation: bool,
}

impl<'a> Scope<'a> {
    pub fn eval(&mut self, expression: &Expr<'a>) -> Result<Value> {
        let value = self.value_of(expression)?;
        let bits = if let Value::Number(number) = &value { number.bits() } else { 0 };
        self.budget.steps(1 + bits / 512)?;
        self.leaned_on_approximation |= matches!(value, Value::Number(Number::Approximate(float)) if float.is_finite());
        Ok(value)
    }

    fn value_of(&mut self, expression: &Expr<'a>) -> Result<Value> {
        match expression {
            Expr::Number(number) => Ok(Number::Exact(number.clone()).into()),
            Expr::Name(name) => self.look_up(name),
            Expr::Unary("not", operand) => Ok(Value::Bool(!self.eval(operand)?.is_true())),
            Expr::Unary("-", operand) => Ok(self.number(operand)?.negated().into()),
            Expr::Unary("~", operand) => Ok((!self.number(operand)?.whole()?).into()),
            Expr::Unary(_, operand) => Ok(self.number(operand)?.into()),
            Expr::Chain(first, rest) => {
                rest.iter().try_fold(self.eval(first)?, |left, (operator, right)| match *operator {
                    "and" | "or" if left.is_true() == (*operator == "or") => Ok(left),
                    "and" | "or" => self.eval(right),
                    _ => Ok(left.number()?.apply(operator, &self.number(right)?, &mut self.budget)?.into()),
                })
            }
            Expr::Comparison(first, rest) => self.compare(first, rest).map(Value::Bool),
            Expr::If { condition, then, otherwise } => {
                let holds = self.eval(condition)?.is_true();
                self.eval(if holds { then } else { otherwise })
            }
            Expr::Call { name, arguments, named } => {
                let values = arguments.iter().map(|argument| self.eval(argument)).collect::<Result<_>>()?;
                let named = named.iter().map(|(key, value)| Ok((*key, self.eval(value)?))).collect::<Result<_>>()?;
                functions::call(Arguments { name, values, named }, &mut self.budget)
            }
            Expr::List(items) => items.iter().map(|item| self.eval(item)).collect::<Result<_>>().map(Value::List),
            Expr::Index(list, index) => {
                let (list, index) = (self.eval(list)?, self.number(index)?.whole()?);
                let items = list.list()?;
                let index = usize::try_from(if index < IBig::ZERO { index + items.len() } else { index }).ok();
                index.and_then(|index| items.get(index)).cloned().ok_or("The index is out of range.".into())
            }
            Expr::Comprehension(element, clauses) => {
                let mut items = Vec::new();
                self.comprehend(element, clauses, &mut items)?;
                Ok(Value::List(items.into()))
            }
        }
    }

    fn number(&mut self, expression: &Expr<'a>) -> Result<Number> {
        self.eval(expression)?.number()
    }

    fn look_up(&self, name: &str) -> Result<Value> {
        if let Some((_, value)) = self.variables.iter().rfind(|(known, _)| *known == name) {
            return Ok(value.clone());
        }
        let constant = match name {
            "True" | "False" => return Ok(Value::Bool(name == "True")),
            "pi" | "π" => consts::PI,
            "e" => consts::E,
            "tau" => consts::TAU,
            "inf" => f64::INFINITY,
            "nan" => f64::NAN,
            _ => return Err(format!("Unknown name {name:?}. There are no variables: write the number in its place.")),
        };
        Ok(Number::Approximate(constant).into())
    }

    fn compare(&mut self, first: &Expr<'a>, rest: &[(&str, Expr<'a>)]) -> Result<bool> {
        let mut left = self.number(first)?;
        for (operator, right) in rest {
            let right = self.number(right)?;
            self.budget.arithmetic(left.bits(), right.bits())?;
            let holds = match left.compare(&right) {
                Some(Less) => ["<", "<=", "!="].contains(operator),
                Some(Equal) => ["==", "<=", ">="].contains(operator),
                Some(Greater) => [">", ">=", "!="].contains(operator),
                None => *operator == "!=",
            };
            if !holds {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    fn comprehend(&mut self, element: &Expr<'a>, clauses: &[Clause<'a>], items: &mut Vec<Value>) -> Result<()> {
        match clauses {
            [] => items.push(self.eval(element)?),
            [Clause::If(condition), rest @ ..] => {
                if self.eval(condition)?.is_true() {
                    self.comprehend(element, rest, items)?;
                }
            }
            [Clause::For(name, source), rest @ ..] => {
                for value in self.eval(source)?.list()? {
                    self.variables.push((name, value.clone()));
                    self.comprehend(element, rest, items)?;
                    self.variables.pop();
                }
            }
        }
        Ok(())
    }
}
