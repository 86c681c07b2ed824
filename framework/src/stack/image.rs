//! The frames of an evicted stack.
//!
//! A program with many coroutines has most of them wait at the same few places, where their frames
//! differ in a handful of words. So an image is stored as the changes to another, which it shares.

use perigord_platform::processor::prefetch;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// How many images of a home later ones are compared with.
const MODELS: usize = 4;

/// The most words in a model: an image that others are stored as changes to. Deeper stacks are seldom
/// alike, and a model keeps its memory after its own stack has gone.
const LONGEST_MODEL: usize = 4096;

/// Words are compared this many at a time.
const GROUP: usize = 8;

const CACHE_LINE_BYTES: usize = 64;

/// The latest images of one home that were like no other.
#[derive(Default)]
pub(super) struct Models {
    images: RefCell<[Option<Rc<[usize]>>; MODELS]>,
    next: Cell<usize>,
    /// Room for changes while they are being found.
    changes: RefCell<Vec<Change>>,
}

#[derive(Clone, Copy)]
struct Change {
    index: usize,
    word: usize,
}

#[derive(Default)]
pub(super) struct Image {
    model: Option<Rc<[usize]>>,
    /// At most one for each index.
    changes: Vec<Change>,
    /// Whether the model was made for this image.
    is_original: bool,
}

impl Image {
    /// Makes it an image of `words`. Returns whether it has overwritten them with its model.
    #[inline]
    pub fn record(&mut self, words: &mut [usize], models: &Models) -> bool {
        let is_updated = self.update_known_changes(words);
        if !is_updated {
            self.record_afresh(words, models);
        }
        is_updated
    }

    #[inline(never)]
    fn record_afresh(&mut self, words: &[usize], models: &Models) {
        self.changes.clear();
        if let Some(own) = self.model.as_mut().and_then(Rc::get_mut)
            && own.len() == words.len()
        {
            return own.copy_from_slice(words);
        }
        let (images, changes) = (
            &mut *models.images.borrow_mut(),
            &mut *models.changes.borrow_mut(),
        );
        if self
            .model
            .as_ref()
            .is_some_and(|own| find_changes(own, words, changes))
        {
            // Its present model still fits.
        } else if let Some(model) = images
            .iter()
            .flatten()
            .find(|it| find_changes(it, words, changes))
        {
            (self.model, self.is_original) = (Some(model.clone()), false);
        } else {
            (self.model, self.is_original) = (Some(words.into()), true);
            if words.len() <= LONGEST_MODEL {
                images[models.next.replace((models.next.get() + 1) % MODELS)] = self.model.clone();
            }
            return;
        }
        self.changes.reserve_exact(changes.len());
        self.changes.extend_from_slice(changes);
    }

    /// A coroutine that waits at the same place again differs from its model in the same words. So
    /// this exchanges those for the model's, and compares the whole at once.
    #[inline(always)]
    fn update_known_changes(&mut self, words: &mut [usize]) -> bool {
        let Some(model) = self.model.as_deref().filter(|it| it.len() == words.len()) else {
            return false;
        };
        for change in &mut self.changes {
            change.word = std::mem::replace(&mut words[change.index], model[change.index]);
        }
        let is_complete = words == model;
        if !is_complete {
            self.apply_changes(words);
        }
        is_complete
    }

    /// Starts to fetch its changes, which a coroutine that has waited long has lost from the cache.
    #[inline]
    pub fn prefetch(&self) {
        let (first, bytes) = (
            self.changes.as_ptr() as usize,
            size_of_val(&self.changes[..]),
        );
        let lines = (first..first + bytes).step_by(CACHE_LINE_BYTES);
        lines.for_each(prefetch);
    }

    pub fn shares_model_with(&self, other: &Image) -> bool {
        matches!((&self.model, &other.model), (Some(own), Some(other)) if Rc::ptr_eq(own, other))
    }

    /// Writes the words out over a copy of its model.
    #[inline]
    pub fn apply_changes(&self, words: &mut [usize]) {
        for change in &self.changes {
            words[change.index] = change.word;
        }
    }

    /// Writes the words out.
    #[inline]
    pub fn restore(&self, words: &mut [usize]) {
        words.copy_from_slice(self.model.as_deref().unwrap_or_default());
        self.apply_changes(words);
    }

    pub fn set(&mut self, index: usize, word: usize) {
        match self.changes.iter_mut().find(|change| change.index == index) {
            Some(change) => change.word = word,
            None => self.changes.push(Change { index, word }),
        }
    }

    /// The words, in memory that no other image shares.
    pub fn unshared(&mut self) -> &mut [usize] {
        self.is_original = true;
        let words = Rc::make_mut(self.model.get_or_insert_default());
        for change in self.changes.drain(..) {
            words[change.index] = change.word;
        }
        words
    }

    /// How much memory it has added.
    pub fn bytes(&self) -> usize {
        let model = self.model.as_deref().filter(|_| self.is_original);
        model.map_or(0, size_of_val) + self.changes.capacity() * size_of::<Change>()
    }
}

/// Lists how `words` differ from `model`, unless that would save less than half of their size.
fn find_changes(model: &[usize], words: &[usize], changes: &mut Vec<Change>) -> bool {
    if model.len() != words.len() {
        return false;
    }
    changes.clear();
    let mut compare = |first: usize, old: &[usize], new: &[usize]| {
        for (index, (&old, &word)) in (first..).zip(old.iter().zip(new)) {
            if old != word {
                changes.push(Change { index, word });
            }
        }
        changes.len() <= words.len() / 4
    };
    let ((old, old_rest), (new, new_rest)) =
        (model.as_chunks::<GROUP>(), words.as_chunks::<GROUP>());
    for (group, (old, new)) in old.iter().zip(new).enumerate() {
        let differences = (0..GROUP).fold(0, |all, index| all | old[index] ^ new[index]);
        if differences != 0 && !compare(group * GROUP, old, new) {
            return false;
        }
    }
    compare(old.len() * GROUP, old_rest, new_rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words_of(image: &Image, len: usize) -> Vec<usize> {
        let mut words = vec![0; len];
        image.restore(&mut words);
        words
    }

    #[test]
    fn similar_images_share_their_words_and_stay_apart() {
        let (models, first): (_, Vec<_>) = (Models::default(), (0..99).collect());
        let mut second = first.clone();
        (second[3], second[98]) = (7, 7);
        let [mut one, mut other] = [Image::default(), Image::default()];
        one.record(&mut first.clone(), &models);
        other.record(&mut second.clone(), &models);
        assert_eq!((one.bytes(), other.bytes()), (99 * 8, 32));
        for (index, word) in [(98, 6), (50, 1), (98, 98)] {
            second[index] = word;
            other.record(&mut second.clone(), &models);
            assert_eq!(words_of(&other, 99), second);
        }

        other.set(3, 8);
        other.unshared()[4] = 9;
        (second[3], second[4]) = (8, 9);
        assert_eq!((words_of(&one, 99), words_of(&other, 99)), (first, second));
    }

    #[test]
    fn one_image_takes_the_place_of_another_by_its_changes_alone() {
        let (models, first): (_, Vec<_>) = (Models::default(), (0..99).collect());
        let [mut second, mut third] = [first.clone(), first.clone()];
        (second[3], third[50]) = (7, 7);
        let [mut original, mut leaving, mut coming, mut unlike] =
            [(); 4].map(|()| Image::default());
        original.record(&mut first.clone(), &models);
        assert!(!leaving.record(&mut second.clone(), &models));
        coming.record(&mut third.clone(), &models);
        unlike.record(&mut [1000; 99], &models);
        assert!(leaving.shares_model_with(&coming) && !leaving.shares_model_with(&unlike));

        second[3] = 8;
        let mut stack = second.clone();
        assert!(leaving.record(&mut stack, &models));
        coming.apply_changes(&mut stack);
        assert_eq!((words_of(&leaving, 99), stack), (second, third));
    }

    #[test]
    fn an_image_that_has_changed_much_starts_afresh() {
        let (models, mut image) = (Models::default(), Image::default());
        for words in [
            vec![1; 40],
            vec![2; 40],
            vec![2; 41],
            vec![3; 5000],
            vec![4; 5000],
        ] {
            image.record(&mut words.clone(), &models);
            assert_eq!(words_of(&image, words.len()), words);
            assert_eq!(image.bytes(), words.len() * 8);
        }
    }
}
