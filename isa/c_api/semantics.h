/* What hexlane's instructions do, free of time, for C and for DPI. hexlane_semantics_pkg.sv imports the same
 * functions into SystemVerilog, and docs/testbench.md describes them.
 *
 * A state is one vector context, one matrix unit and one DMA engine, with a TCM and all of DRAM. It serves
 * one thread at a time; states share nothing. */
#ifndef HEXLANE_SEMANTICS_H
#define HEXLANE_SEMANTICS_H

#include <stdint.h> /* NOLINT(modernize-deprecated-headers): this is C. */

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-macro-to-enum, modernize-redundant-void-arg): this is C. */
#define HEXLANE_SEMANTICS_VERSION 1

/* What a call returns. After any but the first, hexlane_message() says why. */
#define HEXLANE_OK 0
#define HEXLANE_FAULT 1     /* The machine forbids this. */
#define HEXLANE_BAD_INPUT 2 /* An argument makes no sense, or the host has no room. */
#define HEXLANE_INTERNAL_ERROR 3

/* `data` is DPI's bit [2047:0]: this many bytes, lowest address first. An output is filled up with zeros. */
#define HEXLANE_DATA_BYTES 256

/* The numbers of the registers. */
#define HEXLANE_V0 0         /* 32 vectors. */
#define HEXLANE_Q0 32        /* 4 predicates, with a bit for each byte of a vector. */
#define HEXLANE_EXTRACTED 36 /* The 64 bits that the last vextract gave. */
#define HEXLANE_M0 64        /* The matrix registers, of 64 bits, in the order of mx.set's numbers. */

/* The library's HEXLANE_SEMANTICS_VERSION. */
int hexlane_semantics_version(void);

/* Why this thread's last call failed, or "". It is valid until the thread's next call. */
const char* hexlane_message(void);
/* NOLINTEND(modernize-macro-to-enum, modernize-redundant-void-arg) */

/* `config` is a preset or a YAML file, and `settings` is "" or "KEY=VALUE KEY=VALUE". */
int hexlane_create(const char* config, const char* settings, void** state);
void hexlane_destroy(void* state);

/* From 1 to HEXLANE_DATA_BYTES bytes. */
int hexlane_read_memory(void* state, long long address, int bytes, uint32_t* data);
int hexlane_write_memory(void* state, long long address, int bytes, const uint32_t* data);

int hexlane_read_register(void* state, int number, uint32_t* data);
int hexlane_write_register(void* state, int number, const uint32_t* data);

/* Adds an encoded vector instruction to the packet, and executes the packet if bit 53 of `word` ends it.
 * `s` and `n` are the values of its first and second scalar register, without the immediate. */
int hexlane_execute_vector(void* state, long long word, long long s, long long n);

/* Executes a matrix or DMA command, given as at the block's cmd_* ports. Waits and signals do nothing. */
int hexlane_execute_command(void* state, int opcode, int selector, long long value0, long long value1,
                            long long value2);

/* What the last packet or command wrote to memory, in order, in pieces of up to HEXLANE_DATA_BYTES. */
int hexlane_count_writes(void* state, int* count);
int hexlane_get_write(void* state, int index, long long* address, int* bytes, uint32_t* data);

#ifdef __cplusplus
}
#endif

#endif
