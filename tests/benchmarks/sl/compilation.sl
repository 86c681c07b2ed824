// Defines a function of `size` branching statements, and calls it just often enough to have it compiled.
function benchmark(size) {
  body = "";
  k = 1;
  while (k <= size) {
    body = body + "if (n < " + k + ") { a = a + n; } else { a = a - " + k + "; }";
    k = k + 1;
  }
  defineFunction("function generated(n) { a = 0; " + body + " return a; }");
  total = 0;
  n = 0;
  while (n < 2100) {
    total = total + generated(n);
    n = n + 1;
  }
  return total;
}
