// Numbers grow past 64 bits and come back without a trace.
function factorial(n) { if (n == 0) { return 1; } return n * factorial(n - 1); }

function main() {
  println(factorial(30));
  println(factorial(30) / factorial(28) == 870);
  a = 0; b = 1; i = 0;
  while (i < 300) { next = a + b; a = b; b = next; i = i + 1; }
  println(a);
  while (a > 0) { previous = b - a; b = a; a = previous; i = i - 1; }
  println(i + " " + b);
}
