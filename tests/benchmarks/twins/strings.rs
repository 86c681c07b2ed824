fn label(n: i64) -> String {
    format!("item {}:{}", n / 10, n - n / 10 * 10)
}

fn benchmark(size: i64) -> i64 {
    let mut matches = 0;
    for n in 0..size {
        if label(n) + "!" == format!("item {}:7!", n / 10) {
            matches += 1;
        }
    }
    matches
}
