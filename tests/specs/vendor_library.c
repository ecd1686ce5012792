// SPDX-License-Identifier: MIT
/* A vendor's library in miniature, with a function for each way of passing values. */
#include "vendor_library.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define BAD_ARGUMENT 2

struct memory {
	uint32_t version;
	uint64_t total, used;
};

struct job {
	uint32_t pid;
	uint64_t memory;
};

struct query {
	uint32_t count;
	struct {
		int sensor;
		double value;
	} * readings;
};

/* Nothing else in C calls these. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

struct vendor_state vendor_state;

int vendor_init(unsigned int flags)
{
	vendor_state.inits++;
	return flags == 7 ? vendor_state.init_status : BAD_ARGUMENT;
}

int vendor_shutdown(void)
{
	vendor_state.shutdowns++;
	return 0;
}

int vendor_open(const char *address, struct vendor_state **card)
{
	vendor_state.opens++;
	*card = &vendor_state;
	return strcmp(address, "0000:03:00.0") ? BAD_ARGUMENT : 0;
}

int vendor_power(const struct vendor_state *card, unsigned int *power)
{
	*power = card->power_mw;
	return card->power_status;
}

int vendor_memory(const struct vendor_state *card, struct memory *memory)
{
	memory->used = (1ULL << 53) + 1;
	return card && memory->version == (sizeof(*memory) | 2 << 24) ? 0 : BAD_ARGUMENT;
}

int vendor_name(const struct vendor_state *card, char *name, unsigned int size)
{
	return snprintf(name, size, "CARD-%u", size) > 0 && card ? 0 : BAD_ARGUMENT;
}

int vendor_jobs(const struct vendor_state *card, struct job *jobs, unsigned int *count)
{
	if (!card || *count != 400)
		return BAD_ARGUMENT;
	jobs[0] = (struct job){ 30, 100 };
	jobs[1] = (struct job){ 20, UINT64_MAX };
	jobs[2] = (struct job){ 30, 11 };
	jobs[399] = (struct job){ 99, 1 };
	*count = 3;
	return 0;
}

int vendor_query(const struct vendor_state *card, struct query *query)
{
	for (uint32_t i = 0; i < query->count; i++)
		query->readings[i].value = query->readings[i].sensor * 10.5;
	return card ? 0 : BAD_ARGUMENT;
}

int vendor_split(int8_t a, uint64_t b, int c, uint16_t d, int e, int f, int64_t g, int64_t *sum,
		 int16_t *last)
{
	*sum = a + (int64_t)b + c + d + e + f + g;
	*last = (int16_t)g;
	return 0;
}

int vendor_offset(const struct vendor_state *card)
{
	return card ? -500 : 0;
}

int vendor_wait(struct vendor_state *card, unsigned int lane)
{
	(void)lane;
	card->waiting++;
	sem_wait(&card->wait);
	card->waiting--;
	return 0;
}

int vendor_reset(struct vendor_state *card)
{
	card->resets++;
	return 0;
}
