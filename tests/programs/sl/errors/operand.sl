// The error comes once `run` is hot.
function run(x) {
  return (x) * 2;
}

function main() {
  good = 3; bad = "2";
  i = 0;
  while (i < 300) { run(good); i = i + 1; }
  println("before");
  run(bad);
}
