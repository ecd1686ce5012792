/* SPDX-License-Identifier: MIT */
/*
 * The memory that the launcher shares with the programs it traces: a struct session, then a ring of
 * cells for each thread. The launcher drains the rings, so a crash or an exec loses nothing.
 * None of this is stored or public: both sides come from one release, which @layout checks.
 */
#ifndef ATRACE_WIRE_SESSION_H
#define ATRACE_WIRE_SESSION_H

#include "atrace/wire/event.h"

/* "PID:FD:COOKIE": the launcher, its descriptor of the memory, and what ends the memory's name. */
#define SESSION_VARIABLE "ATRACE_SESSION"
#define SESSION_NAME "atrace-"
#define SESSION_LAYOUT 1

/* A free cell is all zeros. A thread writes @tag last, which hands the cell to the launcher. */
struct cell {
	uint64_t time; /* a probe's is the TSC; any other's too if session.use_tsc */
	uint32_t tag; /* enum cell_op, and a label or site in the low bits */
	uint32_t data;
};

enum cell_op {
	CELL_BEGIN = 1 << 28,
	CELL_END = 2 << 28,
	CELL_ENTER = 3 << 28, /* @data is the low half of rsp */
	CELL_EXIT = 4 << 28,
	CELL_EVENT = 5 << 28, /* the next cells hold @data bytes of an encoded struct event */
	CELL_PENDING = 6 << 28, /* a CELL_EVENT that is still being written */
};

#define CELL_LABEL_MASK ((1U << 28) - 1)

/* How far beyond its limit a thread may reserve: room for writers that signals interrupted. */
#define RING_SLACK_BYTES (16 << 10)
#define RING_MIN_BYTES (64 << 10)
#define SESSION_RINGS 4096

enum ring_state {
	RING_FREE,
	RING_CLAIMED,
	RING_LIVE,
};

/* Positions count bytes since the ring was claimed, and never wrap. */
struct ring {
	uint32_t state;
	uint32_t pid, tid;
	uint32_t foreign; /* the ids are of another pid namespace than the launcher's */
	uint64_t serial; /* in the order of claiming */
	char name[16];
	uint64_t stalled_at; /* its head, when it last had to wait */
	uint64_t lost;
	uint64_t tail; /* the launcher has taken and zeroed all before this; a futex */
	uint32_t waiting;
} __attribute__((aligned(128)));

#define SESSION_LABELS (1 << 19)
#define SESSION_LABEL_BYTES (48 << 20)
#define LABEL_MAX_TEXT 4000
#define LABEL_LAST_OFFSET (SESSION_LABEL_BYTES - 2 * LABEL_MAX_TEXT - 8)

/* Only ever added to, without locks. */
struct label_table {
	uint32_t count;
	uint32_t used;
	uint32_t offsets[SESSION_LABELS]; /* in @text; 0 until the label is whole */
	uint32_t slots[2 * SESSION_LABELS];
	char text[SESSION_LABEL_BYTES]; /* for each: the kind, the name, NUL, the category, NUL */
};

struct session {
	uint32_t layout;
	uint32_t launcher;
	uint32_t use_tsc;
	uint32_t paused; /* enum pause_cause */
	uint64_t ring_bytes; /* a power of two */
	uint64_t pid_namespace;
	uint32_t doorbell __attribute__((aligned(64))); /* a futex that wakes the launcher */
	uint32_t rings_used; /* those beyond have never been claimed */
	uint32_t rings_wanted;
	uint64_t serial;
	uint64_t lost; /* by threads that have no ring */
	uint64_t correlation __attribute__((aligned(64)));
	struct ring rings[SESSION_RINGS];
	struct label_table labels;
} __attribute__((aligned(4096)));

enum pause_cause {
	PAUSED_BY_PROGRAM = 1 << 0,
	PAUSED_BY_LAUNCHER = 1 << 1,
	PAUSED_FOR_GOOD = 1 << 2,
};

/* What `atrace record --pid` writes into a running program that has libatrace. */
struct invitation {
	uint32_t gate; /* enum gate */
	char session[60]; /* as SESSION_VARIABLE */
};

enum gate {
	GATE_SHUT,
	GATE_INVITED,
	GATE_JOINING,
	GATE_OPEN,
};

void label_table_init(struct label_table *table);

/* Safe in any thread, process or signal handler. Returns 0 if the table is full. */
uint32_t label_intern(struct label_table *table, enum label_kind kind, const char *category,
		      const char *name);

static inline const char *label_name(const struct label_table *table, uint32_t label)
{
	return table->text + table->offsets[label] + 1;
}

#endif
