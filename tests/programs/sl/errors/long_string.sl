// The error comes once `run` is hot.
function run(x) {
  s = "0123456789"; while (x > 0) { s = s + s; x = x - 1; }
}

function main() {
  good = 5; bad = 100;
  i = 0;
  while (i < 300) { run(good); i = i + 1; }
  println("before");
  run(bad);
}
