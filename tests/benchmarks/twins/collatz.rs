fn benchmark(size: i64) -> i64 {
    let (mut best, mut longest) = (1, 0i64);
    for start in 1..size {
        let (mut n, mut steps) = (start, 0);
        while n != 1 {
            n = if n / 2 * 2 == n { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        if steps > longest {
            (longest, best) = (steps, start);
        }
    }
    best
}
