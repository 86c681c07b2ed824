function inner() { if (1 == 1) { x = 1; } return x; }
function hoisted() { if (1 == 1) { x = 1; } println(x); x = 2; }
function early() { y = x; x = 1; return y; }
function skipped(c) { if (c && (x = 1) == 1) { } return x; }

function main() {
  println(inner());
  hoisted();
  println(early());
  println(skipped(1 == 2) + " " + skipped(1 == 1));
  i = 0;
  while (i < 3) { println(kept); kept = i; i = i + 1; }
}
