//! gzip, with as much effort as the input deserves.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

use libdeflater::{CompressionLvl, Compressor};

/// The sizes of a node's files together that can still fit in Nova's user data. There, room counts more than time.
const WORTH_SQUEEZING: Range<usize> = 12 * 1024..512 * 1024;
const QUICK_LEVEL: i32 = 9;
const BEST_LEVEL: i32 = 12;
const SQUEEZED_KEPT: usize = 8;

thread_local! {
    /// Setting one up takes longer than compressing a small file.
    static QUICK: RefCell<Compressor> = RefCell::new(compressor(QUICK_LEVEL));
    /// The latest inputs and results. Masters have the same scripts, and squeezing them takes as long as a whole render.
    static SQUEEZED: RefCell<VecDeque<(Vec<u8>, Vec<u8>)>> = RefCell::default();
}

/// The header holds no time and no name, so equal input gives equal bytes.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    if !WORTH_SQUEEZING.contains(&bytes.len()) {
        return quick_gzip(bytes);
    }
    SQUEEZED.with_borrow_mut(|recent| {
        if let Some((_, packed)) = recent.iter().find(|(input, _)| input == bytes) {
            return packed.clone();
        }
        let packed = compress(&mut compressor(BEST_LEVEL), bytes);
        recent.truncate(SQUEEZED_KEPT - 1);
        recent.push_front((bytes.to_vec(), packed.clone()));
        packed
    })
}

/// For where there is room to spare.
pub fn quick_gzip(bytes: &[u8]) -> Vec<u8> {
    QUICK.with_borrow_mut(|compressor| compress(compressor, bytes))
}

fn compressor(level: i32) -> Compressor {
    Compressor::new(CompressionLvl::new(level).unwrap_or_default())
}

fn compress(compressor: &mut Compressor, bytes: &[u8]) -> Vec<u8> {
    let mut packed = vec![0; compressor.gzip_compress_bound(bytes.len())];
    // It fails only for lack of room.
    let size = compressor.gzip_compress(bytes, &mut packed).unwrap_or_default();
    packed.truncate(size);
    packed
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn texts_that_differ_in_one_byte_each_come_back_as_themselves() {
        let texts = (0..=SQUEEZED_KEPT).map(|last| format!("{}{last}", "x".repeat(WORTH_SQUEEZING.start)));
        for text in texts.clone().chain(texts.rev()) {
            let mut unpacked = String::new();
            flate2::read::GzDecoder::new(&gzip(text.as_bytes())[..]).read_to_string(&mut unpacked).unwrap();
            assert_eq!(unpacked, text);
        }
    }
}
