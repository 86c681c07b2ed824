// One long loop in a function that is called once. It starts in the interpreter, and moves into
// native code in mid-run by on-stack replacement:
//
//     perigord run --trace=compile langs/sl/examples/hot_loop.sl
function main() {
  sum = 0;
  i = 0;
  while (i < 300000000) {
    sum = sum + i - i / 7 * 7;
    i = i + 1;
  }
  println(sum);
}
