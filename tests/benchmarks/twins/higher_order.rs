fn fold(combine: fn(i64, i64) -> i64, count: i64) -> i64 {
    (0..count).fold(0, combine)
}

fn benchmark(size: i64) -> i64 {
    let mut sum = 0;
    for count in 0..size {
        sum = sum + fold(|total, n| total + n * n / 1024, count)
            - fold(|total, n| total + n / 2, count)
            + fold(|total, n| n - total, count);
    }
    sum
}
