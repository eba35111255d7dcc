//! Tokens and dollars, in words.

use agent::Body;
use claude::Usage;
use leptos::prelude::*;

use crate::chat::Chat;

#[derive(Default, PartialEq)]
pub struct Spent {
    usage: Usage,
    usd: f64,
}

impl Spent {
    pub fn on<'a>(bodies: impl Iterator<Item = &'a Body>) -> Self {
        bodies.filter_map(Body::reply).fold(Self::default(), |mut spent, reply| {
            spent.usage += reply.message.usage;
            spent.usd += reply.usd;
            spent
        })
    }

    pub fn in_detail(&self) -> String {
        let Usage { input, output, cache_read, cache_write, .. } = self.usage;
        let counts = [(input, "in"), (cache_read, "cache read"), (cache_write, "cache write"), (output, "out")];
        let mut words: Vec<_> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, kind)| format!("{} {kind}", grouped(*count)))
            .collect();
        words.extend((self.usage.total() > 0).then(|| dollars(self.usd)));
        words.join(" · ")
    }
}

/// With the digits that a small sum needs.
pub fn dollars(usd: f64) -> String {
    let decimals = if usd >= 1.0 {
        2
    } else if usd >= 0.01 {
        4
    } else {
        6
    };
    let text = format!("${usd:.decimals$}");
    let (cents, rest) = text.split_at(text.len() + 2 - decimals);
    format!("{cents}{}", rest.trim_end_matches('0'))
}

fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// What every branch of the chat has cost, and how full this one's context is.
#[component]
pub fn ChatUsage(chat: Chat) -> impl IntoView {
    let text = move || {
        chat.read(|log| {
            let spent = Spent::on(log.entries().iter().map(|entry| &entry.body));
            let context = log
                .backwards()
                .filter_map(|(_, body)| Some(body.reply()?.message.context_tokens))
                .find(|&tokens| tokens > 0)?;
            let fullness =
                match log.setup().and_then(|setup| setup.abilities.context_window).filter(|&window| window > 0) {
                    Some(window) if context.saturating_mul(100) < window => "under 1% full".into(),
                    Some(window) => format!("{}% full", context.saturating_mul(100) / window),
                    None => format!("{} tokens", grouped(context)),
                };
            Some(format!(
                "This chat: {} tokens, {} · Context {fullness}",
                grouped(spent.usage.total()),
                dollars(spent.usd)
            ))
        })
    };
    view! { <p class="chat-usage">{text}</p> }
}
