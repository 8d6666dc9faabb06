//! Tokens, cost, context and allowance.

use cc_bro_core::transport::jiff::Timestamp;
use cc_bro_core::transport::{Live, QuotaWindow, Usage};

use crate::wire::{Message, RateLimit, RateWindow, Tokens, TurnResult};

#[derive(Default)]
pub(crate) struct Meters {
    /// When the spent allowance is renewed.
    pub resets_at: Option<Timestamp>,
    /// The model of the conversation's last request, and the tokens that this took up.
    last_request: Option<(String, u64)>,
}

impl Meters {
    /// The message must not be a sub-agent's, which has a context of its own.
    pub fn on_message(&mut self, message: &Message) {
        if let Some(usage) = message.usage.as_ref().map(usage) {
            let used = usage.input.saturating_add(usage.output);
            self.last_request = Some((message.model.clone(), used));
        }
    }

    /// Only a subscription has these, and only when a figure has changed.
    pub fn on_rate_limit(&mut self, mut limit: RateLimit, live: &mut Live) {
        let name = limit.rate_limit_type.unwrap_or_else(|| "allowance".into());
        if limit.status == "rejected" {
            self.resets_at = renewal(&limit.window);
            limit.window.utilization = Some(1.0);
            limit.unified_windows.insert(name, limit.window);
        } else {
            limit.unified_windows.entry(name).or_insert(limit.window);
        }
        for (name, window) in &limit.unified_windows {
            let minutes = match name.as_str() {
                "five_hour" => Some(5 * 60),
                "seven_day" => Some(7 * 24 * 60),
                _ => None,
            };
            // A hundredth in binary may fall just short of itself.
            let percent = window
                .utilization
                .map(|share| (share * 1e4).round() / 100.0);
            let quota = QuotaWindow::new(name).with_used_percent(percent);
            live.emit(quota.with_minutes(minutes).with_reset(renewal(window)));
        }
    }

    /// Reports this turn alone. The result's other counts are running totals.
    pub fn on_result(&self, result: &TurnResult, live: &mut Live) {
        let by_model = result.model_usage_since_last_result.as_ref();
        let total = match by_model {
            Some(models) => models.values().map(usage).reduce(Usage::plus),
            None => result.usage.as_ref().map(usage),
        };
        // A request that failed is counted as zero.
        if let Some(total) = total.filter(|total| total.input > 0 || total.output > 0) {
            live.emit(total);
        }
        // A count is named with the model's options, such as `[1m]`, and a message without.
        if let Some((model, used)) = &self.last_request
            && let Some((_, tokens)) = by_model
                .into_iter()
                .flatten()
                .find(|(name, _)| name.contains(model))
            && let Some(size) = tokens.context_window
        {
            live.report_context(*used, size);
        }
    }
}

fn usage(tokens: &Tokens) -> Usage {
    let usage = Usage::from_parts(
        tokens.input_tokens,
        tokens.cache_read_input_tokens,
        tokens.cache_creation_input_tokens,
        tokens.output_tokens,
    );
    usage.with_cost(tokens.cost)
}

fn renewal(window: &RateWindow) -> Option<Timestamp> {
    Timestamp::from_second(window.resets_at?).ok()
}
