// One small function is given three different functions to call.
function addSquare(total, n) { return total + n * n / 1024; }
function addHalf(total, n) { return total + n / 2; }
function alternate(total, n) { return n - total; }

function fold(combine, count) {
  total = 0;
  n = 0;
  while (n < count) {
    total = combine(total, n);
    n = n + 1;
  }
  return total;
}

function benchmark(size) {
  sum = 0;
  count = 0;
  while (count < size) {
    sum = sum + fold(addSquare, count) - fold(addHalf, count) + fold(alternate, count);
    count = count + 1;
  }
  return sum;
}
