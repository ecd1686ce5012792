/* SPDX-License-Identifier: MIT */
/* The functions and loops that have probes, numbered from 1 across all processes. */
#ifndef ATRACE_INSTRUMENT_SITES_H
#define ATRACE_INSTRUMENT_SITES_H

#include "atrace/instrument/loadable.h"
#include "atrace/model/strings.h"
#include "atrace/record/recorder.h"

struct site {
	uint32_t rank; /* among those that were called, from 1; most never are */
	uint32_t label; /* once it has a rank */
	uint32_t parent; /* of a loop, the loop or function around it; 0 for a function */
	uint32_t address;
	uint32_t module, symbol; /* in sites.names; @symbol is 0 if there is none */
};

struct sites {
	struct recorder *recorder;
	const struct choice *choice;
	VECTOR(struct site) list;
	struct strings names;
	uint32_t called;
	size_t too_small;
	pattern_list unmatched; /* those of --include that have fitted no function so far */
};

void sites_init(struct sites *sites, struct recorder *recorder, const struct choice *choice);
void sites_free(struct sites *sites);

/*
 * Numbers what is chosen in a module that was planned, or could not be for @problem. Returns the
 * site of each function, as trampolines_make() takes them; or NULL if none has one. Says what the
 * user will miss.
 */
uint32_t *sites_add(struct sites *sites, const struct loadable *module, const char *problem);

/* Gives the site its label and rank. */
void site_name(struct sites *sites, struct site *site);

#endif
