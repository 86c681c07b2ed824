fn benchmark(size: i64) -> i64 {
    let mut sum = 0;
    for i in 0..size {
        for j in 0..size {
            sum = sum + i * j + 1;
        }
    }
    sum
}
