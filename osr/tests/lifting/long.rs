//! Functions that are long in ways that nest their syntax deeply.

use crate::harness::{below, input, see};

/// Passes the numbers from 0 to 299 to a macro, each as its tens and its units.
macro_rules! three_hundred {
    ($then:ident) => {
        three_hundred!($then: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14
            15 16 17 18 19 20 21 22 23 24 25 26 27 28 29);
    };
    ($then:ident: $($tens:literal)*) => {
        $then!($($tens 0 $tens 1 $tens 2 $tens 3 $tens 4 $tens 5 $tens 6 $tens 7 $tens 8 $tens 9)*);
    };
}

macro_rules! long_cases {
    ($($tens:literal $units:literal)*) => {
        case!(a_sum_of_300_terms => "1351", {
            let number = input::<i64>();
            see(number $(+ number.wrapping_mul($units))*);
        });

        case!(a_chain_of_300_conditions => "1", {
            let number = below(310);
            see($(if number == $tens * 10 + $units { $units } else)* { -1 });
        });
    };
}

three_hundred!(long_cases);
