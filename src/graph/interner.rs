//! Finding an item again in a list that only grows.

use std::{hash::BuildHasher, sync::Arc};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::snapshot::LayoutId;
use crate::layout::Layout;

/// Most walks are short, so a list of up to this many items is searched one by one.
const FEW: usize = 8;

/// The positions of a list's items, by a key of each.
#[derive(Default)]
pub(super) struct Index(FxHashMap<u64, u32>);

impl Index {
    pub(super) fn reserve(&mut self, items: usize) {
        self.0.reserve(if items > 2 * FEW { items } else { 0 });
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    /// Where among `len` items the wanted one is. If it is absent, the caller must add it at the end.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        len: usize,
        is_wanted: impl Fn(usize) -> bool,
        key_at: impl Fn(usize) -> u64,
        wanted_key: impl Fn() -> u64,
    ) -> Option<usize> {
        if len <= FEW {
            return (0..len).find(|&position| is_wanted(position));
        }
        if self.0.is_empty() {
            self.0.extend((0..len).map(|position| (key_at(position), position as u32)));
        }
        let known = *self.0.entry(wanted_key()).or_insert(len as u32) as usize;
        (known < len && is_wanted(known)).then_some(known)
    }
}

/// Each layout once.
#[derive(Default)]
pub(super) struct Layouts {
    pub list: SmallVec<[Arc<Layout>; 4]>,
    index: Index,
    latest: usize,
}

impl Layouts {
    /// The position of `layout`, which is added if it is new.
    #[inline]
    pub(super) fn intern(&mut self, layout: &Arc<Layout>) -> LayoutId {
        // Neighbouring nodes most often have the same.
        if self.list.get(self.latest) != Some(layout) {
            self.latest = self.find_or_push(layout);
        }
        self.latest as LayoutId
    }

    fn find_or_push(&mut self, layout: &Arc<Layout>) -> usize {
        let Self { list, index, .. } = self;
        let key = |layout: &Layout| FxBuildHasher.hash_one(layout);
        index
            .find(
                list.len(),
                |known| list[known] == *layout,
                |known| key(&list[known]),
                || key(layout),
            )
            .unwrap_or_else(|| {
                list.push(layout.clone());
                list.len() - 1
            })
    }
}
