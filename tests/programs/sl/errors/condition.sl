// The error comes once `run` is hot.
function run(x) {
  return 1 == 1 && x;
}

function main() {
  good = 1 == 1; bad = typeOf(typeOf(1));
  i = 0;
  while (i < 300) { run(good); i = i + 1; }
  println("before");
  run(bad);
}
