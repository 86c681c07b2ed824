function nothing() { }
function goodbye() { println("first hook"); registerShutdownHook(last); }
function last() { println("last hook"); }

function main() {
  println(readln() + "|" + readln() + "|" + readln() + "|");
  println(nanoTime() <= nanoTime());
  println(typeOf(typeOf(1)));
  println(isInstance(typeOf(""), "a") + " " + isInstance(typeOf(1), "a") + " " + isInstance(typeOf(1), typeOf(1)));
  println(isNull(nothing()) + " " + isNull(0) + " " + isExecutable(main) + " " + isExecutable("main"));
  println(hasSize(new()) + " " + inNativeImage() + " " + import("anything"));
  println();
  registerShutdownHook(goodbye);
  exit(0);
  println("not reached");
}
