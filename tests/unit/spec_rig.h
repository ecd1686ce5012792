/* SPDX-License-Identifier: MIT */
/* One instance of a spec from tests/specs, on a scratch folder and a clock of its own. */
#ifndef TESTS_SPEC_RIG_H
#define TESTS_SPEC_RIG_H

#include <pthread.h>

#include "asimov/runtime/host.h"

#define RIG_MS 1000000ULL
#define RIG_PATIENCE 30000 /* polls, a millisecond apart */

struct rig {
	struct asimov_module *module;
	struct asimov_instance *instance;
	char *root;
	uint64_t now_ns;
};

extern struct rig rig;

/* These two return a buffer that the next call reuses. */
const char *rig_built(const char *name);
const char *rig_path(const char *name);

void rig_open(const char *module);
int rig_close(void **state);
/* Of a device 0000:03:00.0 with two tiles, whose directory is the root. */
struct asimov_instance *rig_new_instance(void);
void rig_put(const char *name, const char *text);
void rig_sample_after(uint64_t milliseconds);
/* Returns the thread that was left behind, or 0 if the sample finished. */
pthread_t rig_sample_or_abandon(void);
void rig_assert_cancelled(pthread_t thread);

size_t rig_index(const char *metric);
const struct asicmon_record *rig_record(const char *metric);
const char *rig_detail(const char *metric);

#define assert_value(name, expected) \
	do { \
		assert_string_equal(rig_detail(name), ""); \
		assert_int_equal(rig_record(name)->status, ASICMON_STATUS_OK); \
		assert_int_equal(rig_record(name)->value, expected); \
	} while (0)

#define assert_missing(name, status_name, reason_name) \
	do { \
		assert_int_equal(rig_record(name)->status, ASICMON_STATUS_##status_name); \
		assert_int_equal(rig_record(name)->reason, ASICMON_REASON_##reason_name); \
	} while (0)

#endif
