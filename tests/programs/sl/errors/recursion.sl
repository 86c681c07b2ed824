// The error comes once `run` is hot.
function run(x) {
  if (x == 0) { return 0; } return run(x - 1) + 1;
}

function main() {
  good = 3; bad = 0 - 1;
  i = 0;
  while (i < 300) { run(good); i = i + 1; }
  println("before");
  run(bad);
}
