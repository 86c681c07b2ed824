function say(x) { println(x); return x; }
function pick(name) { println(name); return say; }
function first(a) { return a; }
function twice(a, a) { return a; }

function main() {
  x = 1;
  println(x + (x = 10) + x);
  println(1 + x = 2 * 5);
  pick("callee")(say("argument"), say("extra"));
  println(first());
  println(twice(1, 2));
  println(say(1 == 2) && say("never"));
  println(say(1 == 1) || say("never"));
  o = new();
  first(o, say("receiver"))[say("key")] = say("value");
  println(a = b = 3);
  println(first(7, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, new(), 19));
}
