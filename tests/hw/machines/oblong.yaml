# tiny, with an array that is not square.
version: 1
extends: tiny
matrix:
  m: 4
  n: 16
