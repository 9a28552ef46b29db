# tiny, with vectors of two lines, and fewer banks.
version: 1
extends: tiny
vector:
  bytes: 64
tcm:
  banks: 4
