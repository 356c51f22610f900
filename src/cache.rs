//! A bounded map, for what is costly to make and can be made again.

use std::{hash::Hash, mem};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// It has two generations. When the young one is full the old one is dropped, so what is used now and then stays.
pub(crate) struct Cache<K, V> {
    /// Each value with its size.
    young: FxHashMap<K, (V, usize)>,
    old: FxHashMap<K, (V, usize)>,
    young_size: usize,
    generation: usize,
}

impl<K: Clone + Eq + Hash, V: Clone> Cache<K, V> {
    /// The sizes of the values in each generation add up to at most `generation`, in any unit.
    pub(crate) const fn new(generation: usize) -> Self {
        let young = FxHashMap::with_hasher(FxBuildHasher);
        Self { young, old: FxHashMap::with_hasher(FxBuildHasher), young_size: 0, generation }
    }

    pub(crate) fn get(&mut self, key: &K) -> Option<V> {
        if let Some((value, _)) = self.young.get(key) {
            return Some(value.clone());
        }
        let (value, size) = self.old.remove(key)?;
        self.insert(key, value.clone(), size);
        Some(value)
    }

    /// A value that is larger than a generation is not kept.
    pub(crate) fn insert(&mut self, key: &K, value: V, size: usize) {
        if size > self.generation {
            return;
        }
        if self.young_size + size > self.generation {
            (self.old, self.young_size) = (mem::take(&mut self.young), 0);
        }
        self.young_size += size;
        self.young.insert(key.clone(), (value, size));
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::new(self.generation);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_bounded_and_keeps_what_is_used() {
        let mut cache = Cache::new(1000);
        for key in 0..200 {
            cache.insert(&key, key, 100);
            assert_eq!(cache.get(&0), Some(0));
        }
        cache.insert(&200, 200, 1001);
        assert_eq!([1, 199, 200].map(|key| cache.get(&key)), [None, Some(199), None]);
    }
}
