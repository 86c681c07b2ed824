// Two recursive calls and almost nothing else.
function fibonacci(n) {
  if (n < 2) {
    return n;
  }
  return fibonacci(n - 1) + fibonacci(n - 2);
}

function benchmark(size) {
  return fibonacci(size);
}
