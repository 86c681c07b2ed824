fn benchmark(size: i64) -> i64 {
    let mut total = 0;
    for row in 0..size {
        for column in 0..size {
            let (real, imaginary) = (column * 12288 / size - 8192, row * 8192 / size - 4096);
            let (mut x, mut y, mut steps) = (0i64, 0i64, 0);
            while steps < 100 && x * x + y * y <= 67108864 {
                (x, y) = ((x * x - y * y) / 4096 + real, x * y / 2048 + imaginary);
                steps += 1;
            }
            total += steps;
        }
    }
    total
}
