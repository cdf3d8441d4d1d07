//! Sorting without a panic path, which `core`'s own sorts have.

/// Shell sort: an insertion sort for the few items of most cycles, and not quadratic for many.
pub(super) fn by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    for gap in [8859, 1750, 301, 57, 23, 10, 4, 1] {
        for mut later in gap..items.len() {
            while let Some(earlier) = later.checked_sub(gap)
                && let Ok([first, second]) = items.get_disjoint_mut([earlier, later])
                && key(first) > key(second)
            {
                core::mem::swap(first, second);
                later = earlier;
            }
        }
    }
}

/// Counting sort, for items that each fall in one of a few classes. It is stable.
pub(super) fn by_class<const N: usize, const CLASSES: usize>(
    items: &mut heapless::Vec<u16, N>,
    class: impl Fn(&u16) -> usize,
) {
    let (mut next, mut given) = ([0usize; CLASSES], heapless::Vec::<u16, N>::new());
    for item in items.iter() {
        next.get_mut(class(item)).into_iter().for_each(|count| *count += 1);
        // It has the same capacity as `items`.
        let _ = given.push(*item);
    }
    let mut before = 0;
    for count in &mut next {
        before += core::mem::replace(count, before);
    }
    for item in &given {
        if let Some(at) = next.get_mut(class(item)) {
            items.get_mut(*at).into_iter().for_each(|place| *place = *item);
            *at += 1;
        }
    }
}
