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
