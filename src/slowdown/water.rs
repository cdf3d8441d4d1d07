//! Warped-Slicer's partition.

/// Finds the blocks per kernel that make the worst-off kernel as fast as it can be.
///
/// `curves` has each kernel's progress with 1, 2, ... blocks, and `fits` says whether an SM holds a
/// mix. Returns `None` if it does not hold one block of each, or for more than 64 kernels.
pub fn water_fill(
    curves: &[&[u32]],
    blocks: &mut [u8],
    fits: impl Fn(&[u8]) -> bool,
) -> Option<()> {
    blocks.fill(1);
    (blocks.len() <= 64 && fits(blocks)).then_some(())?;
    let mut full = 0u64;
    loop {
        let open = curves.iter().zip(&*blocks).enumerate().filter(|(id, _)| full >> id & 1 == 0);
        let standings = open.filter_map(|(id, (curve, &count))| {
            Some((*curve.get(usize::from(count) - 1)?, id, curve, count))
        });
        let Some((progress, id, curve, count)) = standings.min_by_key(|s| (s.0, s.1)) else {
            return Some(());
        };
        let better = (1..=u8::MAX).zip(*curve).find(|&(more, &p)| more > count && p > progress);
        *blocks.get_mut(id)? = better.map_or(count, |(more, _)| more);
        if better.is_none() || !fits(blocks) {
            *blocks.get_mut(id)? = count;
            full |= 1 << id;
        }
    }
}
