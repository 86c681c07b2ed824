// The error comes once `run` is hot.
function run(x) {
  return 100 / x;
}

function main() {
  good = 3; bad = 0;
  i = 0;
  while (i < 300) { run(good); i = i + 1; }
  println("before");
  run(bad);
}
