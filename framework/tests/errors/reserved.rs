//! What only Perigord's own crates may do, and what takes `unsafe`.

use perigord::lift;

fn model(number: i64) -> i64 {
    number + 1
}

#[lift(model = model)]
fn differs_from_its_model(number: i64) -> i64 {
    number
}

#[lift(intrinsic = Deoptimize)]
fn poses_as_an_intrinsic() {}

fn main() {}
