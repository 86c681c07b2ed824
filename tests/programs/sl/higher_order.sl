// `apply` and `plus` are polymorphic over all their callers, and are split.
function apply(f, x) { return f(x); }
function plus(a, b) { return a + b; }
function double(x) { return plus(x, x); }
function shout(x) { return plus(x, "!"); }
function one(x) { return 1; }
function two(x) { return 2; }
function three(x) { return 3; }

function main() {
  sum = 0; i = 0; last = "";
  while (i < 400) {
    sum = sum + apply(double, i) + apply(one, i) + apply(two, i) + apply(three, i);
    last = apply(shout, i);
    i = i + 1;
  }
  println(sum + " " + last);
}
