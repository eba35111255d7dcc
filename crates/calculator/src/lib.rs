//! Evaluates Python's expressions and its `math` module, because that is what models write.
//!
//! It departs from Python in two ways: `^` is a power, and numbers are exact fractions for as long as they can be.

mod budget;
mod eval;
mod format;
mod functions;
mod lexer;
mod math;
mod number;
mod parser;
mod value;

const MAX_EXPRESSION_BYTES: usize = 100_000;

type Result<T> = std::result::Result<T, String>;

/// The value of `expression`, saying so if it is not exact, or what is wrong with it.
pub fn evaluate(expression: &str) -> Result<String> {
    if expression.len() > MAX_EXPRESSION_BYTES {
        return Err(format!("The expression is longer than {MAX_EXPRESSION_BYTES} bytes. Calculate it in parts."));
    }
    let tree = parser::parse(&lexer::tokens(expression)?)?;
    let mut scope = eval::Scope::default();
    let value = scope.eval(&tree)?;
    format::result(&value, scope.leaned_on_approximation)
}
