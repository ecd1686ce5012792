// SPDX-License-Identifier: MIT
/* A copy of the model on a simulated tile. For a real device, this is the file to write again. */
#include <setjmp.h>
#include <signal.h>
#include <string.h>

#include "balance.h"

struct tile_memory {
	int32_t weights[FEATURES];
	int32_t features[DEPTH][FEATURES];
	int32_t answers[DEPTH];
};

/* A tile that fails loses its window at once, so any touch may come here. */
static sigjmp_buf window_lost;

static void on_sigbus(int number)
{
	siglongjmp(window_lost, number);
}

static void load_model(struct copy *copy, const struct model *model)
{
	sigaction(SIGBUS, &(struct sigaction){ .sa_handler = on_sigbus, .sa_flags = SA_NODEFER },
		  NULL);
	if (sigsetjmp(window_lost, false))
		copy->lost = true;
	else
		memcpy(copy->memory->weights, model->weights, sizeof(model->weights));
}

const char *copy_start(struct copy *copy, struct asicmon *host, const struct model *model)
{
	static struct asicmon_request request = {
		.size = sizeof(request), .count = 1, .kind = "sim", .job = "balance"
	};
	struct asicmon_lease_info *info;
	void *window;
	size_t size;

	*copy = (struct copy){ .version = model->version };
	if (asicmon_lease_request(host, &request, &copy->lease))
		return request.out_reason;
	if (asicmon_lease_map(copy->lease, 0, &window, &size) ||
	    asicmon_lease_query(copy->lease, &info)) {
		asicmon_lease_close(copy->lease);
		return "the tile cannot be mapped";
	}
	memcpy(copy->device, info->tiles[0]->id, sizeof(copy->device));
	copy->tile = info->tiles[0]->tile;
	asicmon_lease_info_free(info);
	copy->ring = window;
	copy->memory = (void *)((char *)window + ASICMON_SIM_MEMORY_OFFSET);
	load_model(copy, model);
	return NULL;
}

void copy_stop(struct copy *copy, struct requests *waiting)
{
	while (copy->submitted != copy->answered) {
		struct request *request = copy->running[--copy->submitted % DEPTH];

		STAILQ_INSERT_HEAD(waiting, request, link);
	}
	asicmon_lease_close(copy->lease);
}

void copy_submit(struct copy *copy, struct request *request)
{
	uint32_t number = copy->submitted++, slot = number % DEPTH;

	copy->running[slot] = request;
	if (sigsetjmp(window_lost, false)) {
		copy->lost = true;
		return;
	}
	memcpy(copy->memory->features[slot], request->features, sizeof(request->features));
	copy->memory->answers[slot] = 0;
	copy->ring->jobs[number % ASICMON_RING_JOBS] = (struct asicmon_job){
		.opcode = ASICMON_JOB_MATMUL,
		.repeat = 1,
		.rows = 1,
		.count = FEATURES,
		.columns = 1,
		.a = offsetof(struct tile_memory, features[slot]),
		.b = offsetof(struct tile_memory, weights),
		.out = offsetof(struct tile_memory, answers[slot]),
	};
	__atomic_store_n(&copy->ring->submitted, copy->submitted, __ATOMIC_RELEASE);
}

struct request *copy_collect(struct copy *copy, int32_t *answer)
{
	if (sigsetjmp(window_lost, false))
		copy->lost = true;
	if (copy->lost ||
	    __atomic_load_n(&copy->ring->completed, __ATOMIC_ACQUIRE) == copy->answered)
		return NULL;
	*answer = copy->memory->answers[copy->answered % DEPTH];
	copy->lost =
		copy->ring->jobs[copy->answered % ASICMON_RING_JOBS].out_status != ASICMON_JOB_DONE;
	/* The count must not move before the reads that can fault. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return copy->lost ? NULL : copy->running[copy->answered++ % DEPTH];
}

void copy_hear_news(struct copy *copy)
{
	struct asicmon_lease_info *info;

	if (asicmon_lease_query(copy->lease, &info))
		return;
	copy->lost |= info->state != ASICMON_LEASE_ACTIVE;
	/* It still works, but the agent or an operator wants it back. */
	copy->retiring |= info->tiles[0]->flags & ASICMON_HELD_WITHDRAWN;
	asicmon_lease_info_free(info);
}
