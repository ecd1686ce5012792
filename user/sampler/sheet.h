/* SPDX-License-Identifier: MIT */
/* What a spec has found out about one device or child, and the section that shows it. */
#ifndef SAMPLER_SHEET_H
#define SAMPLER_SHEET_H

#include "lib/publish.h"
#include "protocol.h"
#include "sampler.h"

struct sheet {
	/* Set by the owner. These three must outlive the sheet. */
	const struct asimov_description *description;
	const struct asimov_device *device;
	struct publication *publication;
	enum asicmon_section_kind kind;
	bool of_child;

	uint32_t tile_metric_count;
	uint32_t record_count;
	struct asicmon_record *records;
	char **details; /* for each record, or NULL */
	struct asimov_fact *facts;
	size_t fact_count;
	int last_error; /* of publishing, which is logged once */
};

/* Starts the section. Says why it fails; the sheet needs closing even then. */
int sheet_open(struct sheet *sheet, unsigned int interval_ms);
void sheet_close(struct sheet *sheet);

void sheet_receive(struct sheet *sheet, const struct message *message);
/* Gives every value the same bad status. */
void sheet_fail(struct sheet *sheet, enum asicmon_status status, enum asicmon_reason reason,
		const char *detail);
void sheet_forget_details(struct sheet *sheet);

void sheet_visit_values(const struct sheet *sheet, sampler_visitor *visit, void *context);
const char *sheet_detail(const struct sheet *sheet, int tile, const char *metric);

#endif
