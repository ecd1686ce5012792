/* SPDX-License-Identifier: MIT */
/*
 * Metric families that parts of the agent write on its loop, when they change, for
 * the /metrics thread to copy. So a scrape neither waits for the loop nor computes them.
 */
#ifndef AGENT_BULLETIN_H
#define AGENT_BULLETIN_H

#include "common/text.h"

/* List a new page's families in bulletin.c, so that no spec's metric takes their names. */
enum bulletin_page {
	BULLETIN_HEALTH,
	BULLETIN_LEASES,
	BULLETIN_WORKLOADS,
	BULLETIN_COST,
	BULLETIN_PAGE_COUNT,
};

/* Takes over @text, which holds whole families, and leaves it empty. Post an empty one to stop. */
void bulletin_post(enum bulletin_page page, struct text *text);
void bulletin_append(struct text *out);
bool bulletin_has_family(const char *name);

#endif
