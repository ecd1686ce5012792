// SPDX-License-Identifier: MIT
/* Whatever a driver's file holds, each value is either ok or says in plain text why not. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "asimov/runtime/host.h"

#define SECOND 1000000000ULL

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char root[] = "/dev/shm/fuzz-sysfs-XXXXXX", path[PATH_MAX];
static struct asimov_module *module;

static void remove_root(void)
{
	unlink(path);
	rmdir(root);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	char error[ASIMOV_DETAIL_SIZE];

	(void)argc;
	snprintf(path, sizeof(path), "%s.so", (*argv)[0]);
	if (asimov_module_load(path, &module, error) || !mkdtemp(root) || atexit(remove_root))
		abort();
	snprintf(path, sizeof(path), "%s/file", root);
	return 0;
}

static void sample(struct asimov_instance *instance, const uint8_t *data, size_t size,
		   uint64_t now_ns)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (write(fd, data, size) != (ssize_t)size || close(fd) ||
	    asimov_instance_sample(instance, now_ns))
		abort();
	for (size_t i = 0; i < asimov_module_describe(module)->metric_count; i++) {
		bool ok = asimov_instance_records(instance)[i].status == ASICMON_STATUS_OK;

		if (ok == !!*asimov_instance_detail(instance, i))
			abort();
	}
	for (const char *at = asimov_instance_uuid(instance); *at; at++) {
		if (*at < ' ' || *at > '~')
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct asimov_device device = { .info.id = "0000:03:00.0", .tile_count = 1 };
	struct asimov_instance *instance = asimov_instance_new(module, root, &device);

	/* Two readings, so that rates and wraps are worked out. */
	sample(instance, data, size / 2, SECOND);
	sample(instance, data, size, 2 * SECOND);
	asimov_instance_free(instance);
	return 0;
}
