// A linked FIFO that never holds more than 2 nodes.
function main() {
  head = new();
  tail = head;
  i = 0;
  while (i < 1000000) {
    n = new();
    n.v = i;
    tail.next = n;
    tail = n;
    head = head.next;
    i = i + 1;
  }
  println(head.v);
}
