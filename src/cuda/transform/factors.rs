//! How a transform's length is cut into factors. They alone decide its bits.

use std::cmp::Reverse;

use smallvec::{SmallVec, smallvec};

pub(super) type Factors = SmallVec<[usize; 4]>;

/// The points that a thread should hold. Only a prime has a larger butterfly.
const USUAL_SLOTS: usize = 16;
/// Those that `butterflies.cuh` takes. For such short ones Bluestein's algorithm is both slower and less accurate.
const PRIMES: [usize; 11] = [31, 29, 23, 19, 17, 13, 11, 7, 5, 3, 2];

/// The prime factors, falling, if there is a butterfly for each.
pub(super) fn small_primes(mut len: usize) -> Option<Vec<usize>> {
    let mut primes = Vec::new();
    for prime in PRIMES {
        while len.is_multiple_of(prime) {
            primes.push(prime);
            len /= prime;
        }
    }
    (len == 1).then_some(primes)
}

/// The radices of the fewest passes within a block, and of those the ones that leave the fewest threads idle.
pub(super) fn radices(len: usize) -> Factors {
    let cost = |radices: &Factors| {
        let team = team(radices);
        let slots: usize = radices.iter().map(|&radix| team * slots(len, radix, team)).sum();
        (radices.len(), slots, radices[0])
    };
    let choices = falling_factors(len, PRIMES[0]).into_iter().filter(|it| !it.is_empty());
    choices.min_by_key(cost).unwrap_or(smallvec![1])
}

/// Every way to write `len` as a product of falling radices, none over `most`.
fn falling_factors(len: usize, most: usize) -> Vec<Factors> {
    if len == 1 {
        return vec![Factors::new()];
    }
    let starting_with = |first: usize| {
        let rests = falling_factors(len / first, first).into_iter();
        rests.map(move |rest| [first].into_iter().chain(rest).collect())
    };
    let is_radix = |it: &usize| *it <= USUAL_SLOTS || PRIMES.contains(it);
    (2..=most)
        .filter(is_radix)
        .filter(|&it| len.is_multiple_of(it))
        .flat_map(starting_with)
        .collect()
}

/// The fewest threads that can take a line with at most [`USUAL_SLOTS`] points each, or one butterfly.
pub(super) fn team(radices: &[usize]) -> usize {
    let len: usize = radices.iter().product();
    radices
        .iter()
        .fold(1, |most, radix| (len / radix).div_ceil((USUAL_SLOTS / radix).max(1)).max(most))
}

/// The points that each thread of a team holds in a pass.
pub(super) fn slots(len: usize, radix: usize, team: usize) -> usize {
    radix * (len / radix).div_ceil(team)
}

/// The lengths of the columns in each of the fewest passes over a long line: two or more, about equal, and none
/// over `longest`.
pub(super) fn columns(len: usize, longest: usize) -> Factors {
    let primes = small_primes(len).expect("a length with a large factor has been padded");
    let dealt = |count: usize| {
        let mut lens: Factors = smallvec![1; count];
        for prime in &primes {
            lens[count - 1] *= prime;
            lens.sort_by_key(|&len| Reverse(len));
        }
        lens
    };
    (2..).map(dealt).find(|lens| lens[0] <= longest).expect("each prime is short enough")
}
