function step(n) { return n + 1; }
function old() { defineFunction("function old() { return 2; }"); return 1; }

function main() {
  taken = step; n = 0; i = 0;
  while (i < 600) {
    if (i / 100 * 100 == i) { defineFunction("function step(n) { return n + " + i + "; }"); }
    n = taken(n);
    i = i + 1;
  }
  println(n);
  println(old() + " " + old());
  println(later);
  println(eval("sl", "function later() { return 5; }"));
  println(later());
  println(eval("sl", "function main() { return later() + 1; }"));
  defineFunction("function isNull(x) { return 42; }");
  println(isNull(1));
}
