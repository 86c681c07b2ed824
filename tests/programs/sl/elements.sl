function total(o, from, to, step) {
  sum = 0;
  while (from < to) { sum = sum + o[from]; from = from + step; }
  return sum;
}

function main() {
  up = new(); i = 0;
  while (i < 500) { up[i] = i; i = i + 1; }
  up["7"] = 1000; up["07"] = 1; up["7x"] = 2; up["+7"] = 3; up[0 - 7] = 4;
  println(total(up, 0, 500, 1));
  println(up[7] + " " + up["07"] + up["7x"] + up["+7"] + up["-7"] + " " + up["4" + 99]);

  // The first keys come before the array reaches them, and are then overwritten in it.
  down = new(); i = 400;
  while (i >= 0) { down[i] = i; i = i - 1; }
  down[1000] = 0; i = 401;
  while (i < 1100) { down[i] = 1; i = i + 1; }
  down[400] = 0;
  println(total(down, 0, 1100, 1));

  powers = new(); i = 1;
  while (i < 100000000000000000000) { powers[i] = i; powers[i] = powers[i] + 1; i = i * 2; }
  println(powers["4611686018427387904"] + " " + powers["9223372036854775808"]);

  holes = new(); i = 0;
  while (i < 600) { holes[i] = 1; i = i + 2; }
  println(total(holes, 0, 600, 2));
  println(total(holes, 0, 600, 1));
}
