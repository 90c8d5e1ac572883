//! The random choices that scenarios and handlers make.

use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::time::{Ms, SECOND};

pub const MAX_SHARDS: u32 = 5;
const YEAR: Ms = 365 * 86_400 * SECOND;

pub struct Dice(pub Rng);

impl Dice {
    pub fn one_in(&mut self, cases: u32) -> bool {
        self.0.u32(..cases) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    pub fn span(&mut self, range: RangeInclusive<Ms>) -> Ms {
        self.0.i64(range)
    }

    pub fn count(&mut self) -> u32 {
        self.0.u32(1..=MAX_SHARDS)
    }

    pub fn cron(&mut self) -> String {
        let period = self.pick(&[1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 10]);
        format!("{}/{period} * * * * ?", self.span(0..=period - 1))
    }

    pub fn clock_offset(&mut self) -> Ms {
        match self.pick(&[0, 0, 1, 1, 2, 3]) {
            0 => self.span(-50..=50),
            1 => self.span(-2500..=2500),
            2 => self.span(-4 * SECOND..=20 * SECOND),
            _ => YEAR,
        }
    }
}
