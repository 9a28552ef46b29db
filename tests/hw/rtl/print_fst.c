// Prints an FST file's changes as lines of "TIME SCOPE.NAME VALUE", with the reader that Verilator ships.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "fstapi.h"

static void print_change(void* names, uint64_t time, fstHandle signal, const unsigned char* value) {
  printf("%" PRIu64 " %s %s\n", time, ((char**)names)[signal], value);
}

int main(int argc, char** argv) {
  void* reader = argc == 2 ? fstReaderOpen(argv[1]) : NULL;
  if (reader == NULL) return EXIT_FAILURE;
  char** names = calloc(fstReaderGetMaxHandle(reader) + 1, sizeof *names);
  const char* scope = "";
  for (struct fstHier* item; (item = fstReaderIterateHier(reader)) != NULL;) {
    if (item->htyp == FST_HT_SCOPE) scope = fstReaderPushScope(reader, item->u.scope.name, NULL);
    if (item->htyp == FST_HT_UPSCOPE) scope = fstReaderPopScope(reader);
    if (item->htyp != FST_HT_VAR || item->u.var.is_alias) continue;
    if (asprintf(&names[item->u.var.handle], "%s.%s", scope, item->u.var.name) < 0) return EXIT_FAILURE;
  }
  fstReaderSetFacProcessMaskAll(reader);
  return fstReaderIterBlocks(reader, print_change, names, NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
}
