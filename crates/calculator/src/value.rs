//! What an expression evaluates to.

use std::rc::Rc;

use crate::Result;
use crate::number::Number;

#[derive(Clone, Debug)]
pub enum Value {
    Number(Number),
    Bool(bool),
    List(Rc<[Value]>),
}

impl<T: Into<Number>> From<T> for Value {
    fn from(number: T) -> Self {
        Self::Number(number.into())
    }
}

impl Value {
    pub fn number(&self) -> Result<Number> {
        match self {
            Self::Number(number) => Ok(number.clone()),
            Self::Bool(truth) => Ok(usize::from(*truth).into()),
            Self::List(_) => Err("A number is needed here, not a list. Write 1000, not 1,000.".into()),
        }
    }

    pub fn list(&self) -> Result<&[Value]> {
        if let Self::List(items) = self { Ok(items) } else { Err("A list is needed here, such as [1, 2, 3].".into()) }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Number(number) => !number.is_zero(),
            Self::Bool(truth) => *truth,
            Self::List(items) => !items.is_empty(),
        }
    }
}
