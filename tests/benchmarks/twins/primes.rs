fn is_prime(n: i64) -> bool {
    let mut divisor = 2;
    while divisor * divisor <= n {
        if n / divisor * divisor == n {
            return false;
        }
        divisor += 1;
    }
    true
}

fn benchmark(size: i64) -> i64 {
    let mut count = 0;
    for n in 2..size {
        if is_prime(n) {
            count += 1;
        }
    }
    count
}
