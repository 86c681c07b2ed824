// Two counting loops around a multiplication and two additions.
function benchmark(size) {
  sum = 0;
  i = 0;
  while (i < size) {
    j = 0;
    while (j < size) {
      sum = sum + i * j + 1;
      j = j + 1;
    }
    i = i + 1;
  }
  return sum;
}
