// Short-lived objects, made by helper functions on every iteration.
function vector(x, y) {
  self = new();
  self.x = x;
  self.y = y;
  return self;
}

function plus(a, b) { return vector(a.x + b.x, a.y + b.y); }
function turn(a) { return vector(a.y / 2, 0 - a.x); }
function dot(a, b) { return a.x * b.x + a.y * b.y; }

function benchmark(size) {
  position = vector(0, 0);
  total = 0;
  n = 0;
  while (n < size) {
    position = plus(turn(position), vector(n, 1));
    total = total + dot(position, vector(3, 2));
    n = n + 1;
  }
  return total;
}
