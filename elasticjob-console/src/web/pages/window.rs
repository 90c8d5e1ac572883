//! The part of a long list that the query's `from` selects.

use std::ops::Range;

use maud::{Markup, html};

use super::Visit;
use crate::words;

pub(super) struct Window {
    pub range: Range<usize>,
    size: usize,
    total: usize,
}

impl Window {
    pub fn new(visit: &Visit, size: usize, total: usize) -> Self {
        let from: usize = visit.query.get("from").and_then(|from| from.parse().ok()).unwrap_or(0);
        let start = from.min(total.saturating_sub(1)) / size * size;
        Self { range: start..total.min(start + size), size, total }
    }

    pub fn pager(&self, visit: &Visit, noun: &str) -> Markup {
        let Range { start, end } = self.range;
        html! {
            @if self.total > self.size {
                nav.pager aria-label="Pages" {
                    span.muted { (start + 1) " to " (end) " of " (words::count(self.total, noun)) }
                    @if start > 0 {
                        a.button href=(visit.varied("from", start - self.size)) { "Previous" }
                    }
                    @if end < self.total { a.button href=(visit.varied("from", end)) { "Next" } }
                }
            }
        }
    }
}
