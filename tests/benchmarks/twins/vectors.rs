#[derive(Clone, Copy)]
struct Vector(i64, i64);

fn plus(a: Vector, b: Vector) -> Vector {
    Vector(a.0 + b.0, a.1 + b.1)
}

fn turn(a: Vector) -> Vector {
    Vector(a.1 / 2, 0 - a.0)
}

fn dot(a: Vector, b: Vector) -> i64 {
    a.0 * b.0 + a.1 * b.1
}

fn benchmark(size: i64) -> i64 {
    let (mut position, mut total) = (Vector(0, 0), 0);
    for n in 0..size {
        position = plus(turn(position), Vector(n, 1));
        total += dot(position, Vector(3, 2));
    }
    total
}
