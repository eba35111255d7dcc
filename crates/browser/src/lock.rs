//! Web Locks: one holder among all tabs, freed when its tab dies.

use futures_channel::oneshot;
use js_sys::Promise;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = ["navigator", "locks"])]
    fn request(name: &str, while_held: &JsValue) -> Promise;
}

/// Dropping it releases the lock.
#[must_use]
pub struct Lock {
    _release: oneshot::Sender<()>,
}

pub async fn acquire(name: &str) -> Lock {
    let ((grant, granted), (release, released)) = (oneshot::channel(), oneshot::channel::<()>());
    let while_held = Closure::once_into_js(move || {
        let _ = grant.send(());
        future_to_promise(async {
            let _ = released.await;
            Ok(JsValue::UNDEFINED)
        })
    });
    // A browser that denies storage denies locks too, and then there is nothing to guard.
    futures_util::future::select(granted, request(&super::scope::scoped(name), &while_held).into_future()).await;
    Lock { _release: release }
}
