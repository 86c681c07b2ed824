fn takeuchi(x: i64, y: i64, z: i64) -> i64 {
    if y >= x {
        return z;
    }
    takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y))
}

fn benchmark(size: i64) -> i64 {
    takeuchi(3 * size, 2 * size, size)
}
