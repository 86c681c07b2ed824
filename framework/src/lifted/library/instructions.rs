//! Single instructions, for models. Only twins call them, so they have no native half.

use crate::lifted::shadow::never;
use crate::lifted::{Binary, Unary};
use crate::{Gc, Lift, lift};

macro_rules! instructions {
    ($($name:ident[$($generics:tt)*]($($parameter:ty),*) -> $result:ty = $($intrinsic:ident)::+ $(($operation:path))?;)*) => {$(
        #[lift(intrinsic = $($intrinsic)::+ $(($operation))?)]
        pub(crate) fn $name<$($generics)*>($(_: $parameter),*) -> $result {
            never()
        }
    )*};
}

instructions! {
    reinterpret[A: Lift, B: Lift](A) -> B = Reinterpret;
    convert[A: Lift, B: Lift](A) -> B = Convert;
    index[T](*const T, usize, usize) -> *const T = Index;
    offset[T, U](*const T, usize) -> *const U = Offset;
    allocate[T](usize, usize) -> Gc<T> = Allocate;
    reserve[T](usize) -> *const T = Reserve;
    initialize[T: Lift](*const T, T) -> () = Initialize;
    store[T: Lift](*const T, T) -> () = Store;
    select[T: Lift](bool, T, T) -> T = Select;

    add_overflows[](i64, i64) -> bool = Binary(Binary::AddOverflows);
    subtract_overflows[](i64, i64) -> bool = Binary(Binary::SubOverflows);
    multiply_overflows[](i64, i64) -> bool = Binary(Binary::MulOverflows);
    multiply_high[](u64, u64) -> u64 = Binary(Binary::UMulHigh);

    absolute[](f64) -> f64 = Unary(Unary::FAbs);
    square_root[](f64) -> f64 = Unary(Unary::FSqrt);
    round_down[](f64) -> f64 = Unary(Unary::FFloor);
    round_up[](f64) -> f64 = Unary(Unary::FCeil);
    truncate[](f64) -> f64 = Unary(Unary::FTrunc);
}
