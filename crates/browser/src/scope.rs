//! Whose data this tab works on. Browsers do not all partition a frame's storage, so every name carries this.

use std::cell::RefCell;

thread_local! {
    static SCOPE: RefCell<(Option<&'static str>, Option<String>)> = const { RefCell::new((None, None)) };
}

/// The origin of the embedding page.
pub fn set_site(site: Option<&'static str>) {
    SCOPE.with_borrow_mut(|scope| scope.0 = site);
}

pub fn set_visitor(visitor: Option<String>) {
    SCOPE.with_borrow_mut(|scope| scope.1 = visitor);
}

pub fn visitor() -> Option<String> {
    SCOPE.with_borrow(|scope| scope.1.clone())
}

pub fn scoped(name: &str) -> String {
    SCOPE.with_borrow(|scope| match scope {
        (None, None) => name.to_owned(),
        scope => format!("{}{name}", super::to_json(scope)),
    })
}
