// Finds the start of the longest Collatz chain: division by a constant, and unpredictable branches.
function benchmark(size) {
  best = 1;
  longest = 0;
  start = 1;
  while (start < size) {
    n = start;
    steps = 0;
    while (n != 1) {
      if (n / 2 * 2 == n) {
        n = n / 2;
      } else {
        n = 3 * n + 1;
      }
      steps = steps + 1;
    }
    if (steps > longest) {
      longest = steps;
      best = start;
    }
    start = start + 1;
  }
  return best;
}
