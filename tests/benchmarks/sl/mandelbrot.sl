// Counts iterations over the Mandelbrot set, in fixed point with 4096 for one.
function benchmark(size) {
  total = 0;
  row = 0;
  while (row < size) {
    column = 0;
    while (column < size) {
      real = column * 12288 / size - 8192;
      imaginary = row * 8192 / size - 4096;
      x = 0;
      y = 0;
      steps = 0;
      while (steps < 100 && x * x + y * y <= 67108864) {
        next = (x * x - y * y) / 4096 + real;
        y = x * y / 2048 + imaginary;
        x = next;
        steps = steps + 1;
      }
      total = total + steps;
      column = column + 1;
    }
    row = row + 1;
  }
  return total;
}
