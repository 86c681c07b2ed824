function even(n) { return n / 2 * 2 == n; }

function firstDivisor(n) {
  d = 2;
  while (d * d <= n) {
    if (n / d * d == n) { return d; }
    d = d + 1;
  }
  return n;
}

// Returns in and out of tail position, and falling off the end.
function classify(n) {
  if (n < 10) {
    if (even(n)) { return "small even"; }
  } else {
    if (n > 100) { return; }
  }
  if (n == 3) { return "three"; }
  if (n < 50) { n = n + 1000; } else { return "large"; }
}

function main() {
  sum = 0; i = 0;
  while (1 == 1) {
    i = i + 1;
    if (i > 200) { break; }
    if (i / 3 * 3 == i) { continue; }
    j = 0;
    while (1 == 1) {
      if (j * j > i) { break; }
      sum = sum + j;
      j = j + 1;
    }
  }
  println(sum);
  println(firstDivisor(10403) + " " + firstDivisor(10007));
  println(classify(2) + ", " + classify(3) + ", " + classify(5) + ", " + classify(60) + ", " + classify(200));
  debugger;
  return "the result of main";
}
