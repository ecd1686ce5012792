// SPDX-License-Identifier: MIT
#include "spec_rig.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "scratch_dir.h"

struct rig rig;

const char *rig_built(const char *name)
{
	static char path[PATH_MAX];
	char self[PATH_MAX] = "";

	assert_true(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);
	snprintf(path, sizeof(path), "%s/../specs/%s", dirname(self), name);
	return path;
}

const char *rig_path(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", rig.root, name);
	return path;
}

struct asimov_instance *rig_new_instance(void)
{
	static const struct asimov_device device = { .info.id = "0000:03:00.0", .tile_count = 2 };

	return asimov_instance_new(rig.module, rig.root, &device);
}

void rig_open(const char *module)
{
	char error[ASIMOV_DETAIL_SIZE];

	assert_int_equal(asimov_module_load(rig_built(module), &rig.module, error), 0);
	rig.root = scratch_dir_new();
	rig.instance = rig_new_instance();
}

int rig_close(void **state)
{
	(void)state;
	asimov_instance_free(rig.instance);
	asimov_module_unload(rig.module);
	scratch_dir_free(rig.root);
	return 0;
}

void rig_put(const char *name, const char *text)
{
	scratch_dir_write(rig.root, name, text, strlen(text));
}

void rig_sample_after(uint64_t milliseconds)
{
	rig.now_ns += milliseconds * RIG_MS;
	assert_int_equal(asimov_instance_sample(rig.instance, rig.now_ns), 0);
}

static void *sample_until_abandoned(void *instance)
{
	return asimov_instance_sample(instance, rig.now_ns) == -ECANCELED ? instance : NULL;
}

pthread_t rig_sample_or_abandon(void)
{
	pthread_t thread;

	rig.now_ns += 100 * RIG_MS;
	assert_int_equal(pthread_create(&thread, NULL, sample_until_abandoned, rig.instance), 0);
	for (int polls = 0; !asimov_instance_abandon(rig.instance, 300 * RIG_MS); usleep(1000)) {
		assert_true(++polls < RIG_PATIENCE);
		if (!pthread_tryjoin_np(thread, NULL))
			return 0;
	}
	return thread;
}

void rig_assert_cancelled(pthread_t thread)
{
	void *result;

	assert_true(thread);
	assert_int_equal(pthread_join(thread, &result), 0);
	assert_non_null(result);
}

size_t rig_index(const char *metric)
{
	const struct asimov_description *description = asimov_module_describe(rig.module);
	size_t i = 0;

	while (strcmp(description->metrics[i].desc.name, metric) != 0)
		assert_true(++i < description->metric_count + description->tile_metric_count);
	return i;
}

const struct asicmon_record *rig_record(const char *metric)
{
	return &asimov_instance_records(rig.instance)[rig_index(metric)];
}

const char *rig_detail(const char *metric)
{
	return asimov_instance_detail(rig.instance, rig_index(metric));
}
