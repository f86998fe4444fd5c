// Prints the probe's two heap figures at the start, with 5 GiB allocated, with most of it freed, and at the
// end.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

extern "C" void torchleak_heap(uint64_t figures[2]);

static void print_figures() {
  uint64_t figures[2];
  torchleak_heap(figures);
  printf("%lu %lu\n", figures[0], figures[1]);
}

int main(int, char** arguments) {
  static void* blocks[1 << 17];
  const size_t size = strtoul(arguments[1], nullptr, 10);
  const size_t count = (size_t{5} << 30) / size;
  print_figures();
  for (size_t index = 0; index < count; ++index) blocks[index] = malloc(size);
  print_figures();
  for (size_t index = 0; index < count; ++index) {
    if (index % 10 != 9) free(blocks[index]);
  }
  print_figures();
  for (size_t index = 9; index < count; index += 10) free(blocks[index]);
  print_figures();
}
