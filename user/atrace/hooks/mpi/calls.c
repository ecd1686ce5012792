// SPDX-License-Identifier: MIT
/*
 * Preloaded over MPI's C functions. A call is described only after it has succeeded, when its
 * handles are known to be good.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "atrace/hooks/hook.h"
#include "atrace/hooks/mpi/library.h"

#define MAX_PARAMETERS 12

/* Where a function has which argument, counted from 1. */
struct signature {
	uint8_t comm;
	uint8_t count, type;
	uint8_t counts; /* instead of @count: one for each rank */
	uint8_t in_place; /* @count and @type mean nothing if this buffer is MPI_IN_PLACE */
	uint8_t peer, tag, root;
	uint8_t status, status_type; /* of what was received */
	bool is_collective; /* and blocks, so that the last to come holds up others */
};

struct description {
	struct event_arg args[8];
	uint32_t count;
};

#define ADD(description, key, value) \
	((description)->args[(description)->count++] = (struct event_arg)RT_NUMBER(key, value))

static bool is_open;

/* Negative for MPI_ANY_SOURCE, MPI_PROC_NULL and the processes of another world. */
static int world_rank(const struct communicator *communicator, int rank)
{
	return rank >= 0 && rank < communicator->peer_count ? communicator->peers[rank] : -1;
}

static int64_t bytes_of(int64_t count, word type)
{
	return count > 0 ? count * mpi_type_size(type) : 0;
}

static void describe_size(struct description *out, const struct signature *at, const word *args,
			  const struct communicator *communicator)
{
	int64_t count = at->count ? (int)args[at->count] : 0;

	if (!at->type || (at->in_place && mpi_is_in_place(args[at->in_place])))
		return;
	/* Between two groups, most of a collective's arguments count in only one. */
	if (communicator->is_inter && !at->peer)
		return;
	for (int i = 0; at->counts && i < communicator->peer_count; i++)
		count += ((const int *)args[at->counts])[i];
	ADD(out, "bytes", bytes_of(count, args[at->type]));
}

static void describe_receipt(struct description *out, const struct signature *at, const word *args,
			     const struct communicator *communicator)
{
	word type = args[at->status_type];
	int source, tag, count;

	mpi_read_status((const void *)args[at->status], type, &source, &tag, &count);
	source = world_rank(communicator, source);
	if (source < 0)
		return;
	if (at->peer) {
		ADD(out, "source", source);
		if (count >= 0)
			ADD(out, "received_bytes", bytes_of(count, type));
		return;
	}
	if (count >= 0)
		ADD(out, "bytes", bytes_of(count, type));
	ADD(out, "peer", source);
	ADD(out, "tag", tag);
}

static void describe(struct description *out, const struct signature *at, const word *args,
		     struct communicator *communicator)
{
	describe_size(out, at, args, communicator);
	if (at->peer && world_rank(communicator, args[at->peer]) >= 0)
		ADD(out, "peer", world_rank(communicator, args[at->peer]));
	if (at->tag && (int)args[at->tag] >= 0)
		ADD(out, "tag", (int)args[at->tag]);
	if (at->root && world_rank(communicator, args[at->root]) >= 0)
		ADD(out, "root", world_rank(communicator, args[at->root]));
	if (at->status)
		describe_receipt(out, at, args, communicator);
	if (at->is_collective && !communicator->is_inter) {
		ADD(out, "ranks", communicator->peer_count);
		ADD(out, "group", communicator->group);
		ADD(out, "sequence", communicator->collectives++);
	}
}

/* A function ignores the arguments beyond its own. */
static int pass_on(void *next, const char *name, const word *args)
{
	int (*function)(word, word, word, word, word, word, word, word, word, word, word, word) =
		next;

	if (!function) {
		fprintf(stderr, "atrace: %s was called, but no MPI library is loaded\n", name);
		_Exit(127);
	}
	return function(args[1], args[2], args[3], args[4], args[5], args[6], args[7], args[8],
			args[9], args[10], args[11], args[12]);
}

static int record(void *next, const char *name, uint32_t label, const struct signature *at,
		  const word *given)
{
	word args[1 + MAX_PARAMETERS];
	struct description description = { .count = 0 };
	struct communicator *communicator;
	struct mpi_status status;
	int64_t end;
	int result;

	memcpy(args, given, sizeof(args));
	if (at->status && mpi_status_is_ignored(args[at->status]))
		args[at->status] = (word)&status;
	EMIT(.type = EVENT_BEGIN, .label = label, .time = atrace_rt_now());
	result = pass_on(next, name, args);
	end = atrace_rt_now();
	communicator = !result && at->comm ? mpi_communicator(args[at->comm]) : NULL;
	if (communicator)
		describe(&description, at, args, communicator);
	EMIT(.type = EVENT_END, .label = label, .time = end, .args = description.args,
	     .arg_count = description.count);
	return result;
}

/* The slice goes to the rank's own file, which begins only when the rank is known. */
static int initialize(void *next, const char *name, const word *args)
{
	int64_t start = atrace_rt_now();
	int result = pass_on(next, name, args);

	is_open = !result && atrace_rt_attached() && mpi_open();
	if (is_open)
		EMIT(.type = EVENT_SLICE,
		     .label = atrace_rt_label(LABEL_FUNCTION, "mpi_setup", name), .time = start,
		     .end = atrace_rt_now());
	return result;
}

#define LIST_1(type) type a1
#define LIST_2(type) LIST_1(type), type a2
#define LIST_3(type) LIST_2(type), type a3
#define LIST_4(type) LIST_3(type), type a4
#define LIST_5(type) LIST_4(type), type a5
#define LIST_6(type) LIST_5(type), type a6
#define LIST_7(type) LIST_6(type), type a7
#define LIST_8(type) LIST_7(type), type a8
#define LIST_9(type) LIST_8(type), type a9
#define LIST_12(type) LIST_9(type), type a10, type a11, type a12

#define DEFINE_INIT(name, parameters) \
	EXPORT int name(LIST_##parameters(word)) \
	{ \
		const word args[1 + MAX_PARAMETERS] = { 0, LIST_##parameters() }; \
		return initialize(HOOK_NEXT(#name), #name, args); \
	}

#define DEFINE(name, parameters, category, ...) \
	EXPORT int name(LIST_##parameters(word)) \
	{ \
		static const struct signature at = { __VA_ARGS__ }; \
		const word args[1 + MAX_PARAMETERS] = { 0, LIST_##parameters() }; \
		void *next = HOOK_NEXT(#name); \
		if (!is_open) \
			return pass_on(next, #name, args); \
		return record(next, #name, RT_LABEL(LABEL_FUNCTION, category, #name), &at, args); \
	}

#define CALL(name, parameters, ...) DEFINE(name, parameters, "mpi", __VA_ARGS__)
#define SEND(name, parameters) \
	CALL(name, parameters, .count = 2, .type = 3, .peer = 4, .tag = 5, .comm = 6)
#define COLLECTIVE(name, parameters, ...) \
	DEFINE(name, parameters, "mpi_collective", .is_collective = true, .comm = parameters, \
	       __VA_ARGS__)

DEFINE_INIT(MPI_Init, 2)
DEFINE_INIT(MPI_Init_thread, 4)

SEND(MPI_Send, 6)
SEND(MPI_Bsend, 6)
SEND(MPI_Rsend, 6)
SEND(MPI_Ssend, 6)
SEND(MPI_Isend, 7)
SEND(MPI_Ibsend, 7)
SEND(MPI_Irsend, 7)
SEND(MPI_Issend, 7)
SEND(MPI_Irecv, 7)
CALL(MPI_Recv, 7, .status_type = 3, .comm = 6, .status = 7)
CALL(MPI_Sendrecv, 12, .count = 2, .type = 3, .peer = 4, .tag = 5, .status_type = 8, .comm = 11,
     .status = 12)
CALL(MPI_Sendrecv_replace, 9, .count = 2, .type = 3, .peer = 4, .tag = 5, .status_type = 3,
     .comm = 8, .status = 9)
CALL(MPI_Probe, 4, .peer = 1, .tag = 2, .comm = 3)
CALL(MPI_Mprobe, 5, .peer = 1, .tag = 2, .comm = 3)
CALL(MPI_Mrecv, 5)
CALL(MPI_Wait, 2)
CALL(MPI_Waitall, 3)
CALL(MPI_Waitany, 4)
CALL(MPI_Waitsome, 5)

COLLECTIVE(MPI_Barrier, 1)
COLLECTIVE(MPI_Bcast, 5, .count = 2, .type = 3, .root = 4)
COLLECTIVE(MPI_Reduce, 7, .count = 3, .type = 4, .root = 6)
COLLECTIVE(MPI_Allreduce, 6, .count = 3, .type = 4)
COLLECTIVE(MPI_Scan, 6, .count = 3, .type = 4)
COLLECTIVE(MPI_Exscan, 6, .count = 3, .type = 4)
COLLECTIVE(MPI_Reduce_scatter, 6, .counts = 3, .type = 4)
COLLECTIVE(MPI_Reduce_scatter_block, 6, .count = 3, .type = 4)
COLLECTIVE(MPI_Gather, 8, .in_place = 1, .count = 2, .type = 3, .root = 7)
COLLECTIVE(MPI_Gatherv, 9, .in_place = 1, .count = 2, .type = 3, .root = 8)
COLLECTIVE(MPI_Scatter, 8, .in_place = 4, .count = 5, .type = 6, .root = 7)
COLLECTIVE(MPI_Scatterv, 9, .in_place = 5, .count = 6, .type = 7, .root = 8)
COLLECTIVE(MPI_Allgather, 7, .count = 5, .type = 6)
COLLECTIVE(MPI_Allgatherv, 8, .counts = 5, .type = 7)
COLLECTIVE(MPI_Alltoall, 7, .count = 5, .type = 6)
COLLECTIVE(MPI_Alltoallv, 9, .counts = 6, .type = 8)
COLLECTIVE(MPI_Alltoallw, 9)

CALL(MPI_Ibarrier, 2)
CALL(MPI_Ibcast, 6, .count = 2, .type = 3, .root = 4, .comm = 5)
CALL(MPI_Ireduce, 8, .count = 3, .type = 4, .root = 6, .comm = 7)
CALL(MPI_Iallreduce, 7, .count = 3, .type = 4, .comm = 6)
CALL(MPI_Iallgather, 8, .count = 5, .type = 6, .comm = 7)
CALL(MPI_Ialltoall, 8, .count = 5, .type = 6, .comm = 7)

EXPORT int MPI_Finalize(void)
{
	static const struct signature at;
	const word args[1 + MAX_PARAMETERS] = { 0 };
	void *next = HOOK_NEXT("MPI_Finalize");

	if (!is_open)
		return pass_on(next, __func__, args);
	return record(next, __func__, RT_LABEL(LABEL_FUNCTION, "mpi_setup", __func__), &at, args);
}
