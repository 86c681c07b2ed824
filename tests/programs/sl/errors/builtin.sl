// The error comes once `run` is hot.
function run(x) {
  return isInstance(x, 1);
}

function main() {
  good = typeOf(1); bad = 2;
  i = 0;
  while (i < 300) { run(good); i = i + 1; }
  println("before");
  run(bad);
}
