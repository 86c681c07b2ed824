// Nested recursion with three arguments.
function takeuchi(x, y, z) {
  if (y >= x) {
    return z;
  }
  return takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
}

function benchmark(size) {
  return takeuchi(3 * size, 2 * size, size);
}
