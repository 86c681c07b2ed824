// `scale` is compiled for 64-bit integers. In the second round its product overflows, so the code
// deoptimises in the middle of the expression, and is compiled again to cover big integers:
//
//     perigord run --sync-compile --trace=compile,deopt langs/sl/examples/deoptimize.sl
function scale(n, factor) {
  return n * factor / factor;
}

function round(factor) {
  sum = 0;
  i = 0;
  while (i < 200000) {
    sum = sum + scale(i, factor);
    i = i + 1;
  }
  return sum;
}

function main() {
  println(round(1000));
  println(round(100000000000000));
  println(round(1000));
}
