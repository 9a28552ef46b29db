# This compiler at its best.
#
# Every number and switch is 0. Every other profile extends this one; docs/toolchains.md explains each key.
version: 1
