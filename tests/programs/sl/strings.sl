function nothing() { }

function main() {
  println("a" + 1 + (0 - 9223372036854775808) + (1 == 1) + nothing() + main + new() + typeOf(1));
  println(1 + 2 + "é\n" + 1 + 2);
  forwards = ""; backwards = ""; i = 0;
  while (i < 2000) {
    forwards = forwards + i;
    backwards = (1999 - i) + backwards;
    i = i + 1;
  }
  println(forwards == backwards);
  println(forwards + "a" == backwards + "b");
  o = new();
  o[forwards] = "found by contents";
  println(o[backwards]);
  line = "ab"; i = 0;
  while (i < 7) { line = line + line; i = i + 1; }
  println(line + "!");
  println(typeOf(line));
}
