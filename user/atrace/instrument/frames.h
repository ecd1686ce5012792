/* SPDX-License-Identifier: MIT */
/* What .eh_frame and the exception tables say of the code. They survive stripping. */
#ifndef ATRACE_INSTRUMENT_FRAMES_H
#define ATRACE_INSTRUMENT_FRAMES_H

#include "atrace/instrument/binary.h"

/* A rule for the canonical frame address, which is a register in the top byte plus an offset. */
#define CFA(dwarf_register, offset) ((uint32_t)(dwarf_register) << 24 | ((offset)&0xffffff))
/* As a call leaves it: nothing on the stack but the return address. */
#define CFA_BARE CFA(7, 8)
#define CFA_UNKNOWN UINT32_MAX

/* One FDE. */
struct frame_entry {
	struct extent code;
	struct extent common_program, program;
	uint32_t exception_table; /* 0 for none */
	uint32_t code_factor;
	int32_t data_factor;
	bool is_signal_frame;
};

struct frame_row {
	uint32_t address;
	uint32_t cfa;
};

typedef VECTOR(struct frame_entry) frame_entries;
typedef VECTOR(struct frame_row) frame_rows;
typedef VECTOR(uint32_t) number_list;

/* The address of .eh_frame, by the .eh_frame_hdr at @index; or 0. */
uint32_t frames_locate(const struct binary *binary, uint64_t index);

/* By address, none overlapping another, and each wholly within executable bytes of the file. */
void frames_read(const struct binary *binary, frame_entries *entries);

/* Replaces @rows with at least one. The first is at the entry's start. */
void frames_rows(const struct binary *binary, const struct frame_entry *entry, frame_rows *rows);

/* Replaces @pads. Returns false if the table cannot be read. */
bool frames_landing_pads(const struct binary *binary, const struct frame_entry *entry,
			 number_list *pads);

#endif
