//! Positions in something that is longer than its window.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    Start,
    End,
}

/// The position in a text. Drawing tells it how much there is and how much fits.
#[derive(Clone, Default)]
pub struct Scroll {
    top: usize,
    height: usize,
    last_top: usize,
    /// It stays at the end as the text grows.
    pub follows: bool,
}

/// The selected row of a list.
#[derive(Clone, Default)]
pub struct Cursor {
    pub index: usize,
    top: usize,
    height: usize,
}

impl Motion {
    fn applied_to(self, position: usize, page: usize, last: usize) -> usize {
        let page = page.saturating_sub(1).max(1);
        let moved = match self {
            Self::Up => position.saturating_sub(1),
            Self::Down => position + 1,
            Self::PageUp => position.saturating_sub(page),
            Self::PageDown => position + page,
            Self::Start => 0,
            Self::End => last,
        };
        moved.min(last)
    }
}

impl Scroll {
    pub fn following() -> Self {
        Self { follows: true, ..Self::default() }
    }

    pub fn go(&mut self, motion: Motion) {
        self.top = motion.applied_to(self.top, self.height, self.last_top);
        self.follows = motion == Motion::End;
    }

    pub fn window(&mut self, length: usize, height: usize) -> Range<usize> {
        (self.height, self.last_top) = (height, length.saturating_sub(height));
        self.top = if self.follows { self.last_top } else { self.top.min(self.last_top) };
        self.top..length.min(self.top + height)
    }
}

impl Cursor {
    pub fn go(&mut self, motion: Motion, length: usize) {
        self.index = motion.applied_to(self.index, self.height, length.saturating_sub(1));
    }

    pub fn window(&mut self, length: usize, height: usize) -> Range<usize> {
        (self.height, self.index) = (height, self.index.min(length.saturating_sub(1)));
        self.top = self
            .top
            .min(self.index)
            .max((self.index + 1).saturating_sub(height))
            .min(length.saturating_sub(height));
        self.top..length.min(self.top + height)
    }
}
