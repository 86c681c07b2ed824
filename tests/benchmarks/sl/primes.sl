// Counts primes by trial division.
function isPrime(n) {
  divisor = 2;
  while (divisor * divisor <= n) {
    if (n / divisor * divisor == n) {
      return 1 == 0;
    }
    divisor = divisor + 1;
  }
  return 1 == 1;
}

function benchmark(size) {
  count = 0;
  n = 2;
  while (n < size) {
    if (isPrime(n)) {
      count = count + 1;
    }
    n = n + 1;
  }
  return count;
}
