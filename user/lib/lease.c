// SPDX-License-Identifier: MIT
/* A lease in the hands of one of its holders. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ledger.h"

#define FIRST_REQUEST_SIZE \
	(offsetof(struct asicmon_request, out_reason) + \
	 sizeof(((struct asicmon_request *)0)->out_reason))

struct asicmon_lease {
	int fd;
	struct asicmon_lease_info *granted; /* for what never changes */
	void *windows[];
};

/* Takes over @fd, which may be a -errno. */
static int lease_new(int fd, struct asicmon_lease **lease)
{
	struct asicmon_lease_info *granted;
	int err;

	*lease = NULL;
	if (fd < 0)
		return fd;
	err = ledger_describe(fd, 0, 0, &granted);
	if (!err)
		*lease = calloc(1, sizeof(**lease) + granted->tile_count * sizeof(void *));
	if (!*lease) {
		asicmon_lease_info_free(granted);
		close(fd);
		return err ?: -ENOMEM;
	}
	(*lease)->fd = fd;
	(*lease)->granted = granted;
	return 0;
}

static bool parse_number(const char *text, uint64_t max, uint64_t *number)
{
	if (!*text || text[strspn(text, "0123456789")])
		return false;
	*number = strtoull(text, NULL, 10);
	return *number <= max;
}

static bool parse_name(const char *text, struct asicmon_lease_name *name)
{
	size_t length = strcspn(text, "/");
	uint64_t tile = 0;

	if (!length || length >= sizeof(name->id) ||
	    (text[length] && !parse_number(text + length + 1, INT32_MAX, &tile)))
		return false;
	memcpy(name->id, text, length);
	name->tile = text[length] ? (int32_t)tile : ASICMON_ALL_TILES;
	return true;
}

static bool copy_text(char *field, size_t size, const char *text)
{
	return !text || memccpy(field, text, '\0', size);
}

/* Returns the lease's descriptor. */
static int acquire_named(struct asicmon *host, const char *const *texts,
			 struct asicmon_lease_acquire *acquire)
{
	struct asicmon_lease_name *names;
	int ret = 0;

	while (texts[acquire->name_count])
		acquire->name_count++;
	names = calloc(acquire->name_count, sizeof(*names));
	if (!names)
		return -ENOMEM;
	for (uint32_t i = 0; !ret && i < acquire->name_count; i++) {
		if (parse_name(texts[i], &names[i]))
			continue;
		acquire->out_refusal = ASICMON_REFUSAL_UNKNOWN_NAME;
		acquire->out_available = i;
		ret = -ENODEV;
	}
	acquire->names = (uintptr_t)names;
	if (!ret)
		ret = ledger_call(host, ASICMON_LEASE_ACQUIRE, acquire);
	free(names);
	return ret;
}

/* A program that is newer than this library may not use the fields that are new. */
static bool tail_is_zero(const struct asicmon_request *request)
{
	for (size_t i = sizeof(*request); i < request->size; i++) {
		if (((const char *)request)[i])
			return false;
	}
	return true;
}

int asicmon_lease_request(struct asicmon *host, struct asicmon_request *request,
			  struct asicmon_lease **lease)
{
	struct asicmon_lease_acquire acquire = { .size = sizeof(acquire) };
	int ret;

	*lease = NULL;
	if (request->size < FIRST_REQUEST_SIZE)
		return -EINVAL;
	acquire.flags = request->flags;
	acquire.count = request->count;
	acquire.timeout_ms = request->timeout_ms;
	acquire.min_level = request->min_level;
	acquire.min_free_memory = request->min_free_memory;
	acquire.cgroup_id = request->cgroup_id;
	acquire.uid = request->uid;

	if (!tail_is_zero(request))
		ret = -E2BIG;
	else if (!copy_text(acquire.kind, sizeof(acquire.kind), request->kind) ||
		 !copy_text(acquire.job, sizeof(acquire.job), request->job))
		ret = -ENAMETOOLONG;
	else if (request->names && request->names[0])
		ret = acquire_named(host, request->names, &acquire);
	else
		ret = ledger_call(host, ASICMON_LEASE_ACQUIRE, &acquire);

	ret = lease_new(ret, lease);
	if (ret == -EINTR)
		request->timeout_ms = acquire.timeout_ms;
	request->out_refusal = ret ? acquire.out_refusal : ASICMON_REFUSAL_NONE;
	refusal_explain(request, ret, acquire.out_available);
	return ret;
}

int asicmon_lease_open(struct asicmon *host, uint64_t id, struct asicmon_lease **lease)
{
	struct asicmon_lease_ref ref = { .size = sizeof(ref) };

	*lease = NULL;
	if (!id && !parse_number(secure_getenv("ASICMON_LEASE") ?: "", INT64_MAX, &id))
		return -ENOENT;
	ref.id = id;
	return lease_new(ledger_call(host, ASICMON_LEASE_OPEN, &ref), lease);
}

int asicmon_lease_from_fd(int fd, struct asicmon_lease **lease)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	return lease_new(copy < 0 ? -errno : copy, lease);
}

int asicmon_lease_release(struct asicmon_lease *lease)
{
	struct asicmon_lease_ref ref = { .size = sizeof(ref) };

	return ioctl(lease->fd, ASICMON_LEASE_RELEASE, &ref) ? -errno : 0;
}

void asicmon_lease_close(struct asicmon_lease *lease)
{
	if (!lease)
		return;
	for (size_t i = 0; i < lease->granted->tile_count; i++) {
		if (lease->windows[i])
			munmap(lease->windows[i], lease->granted->tiles[i]->window_size);
	}
	close(lease->fd);
	asicmon_lease_info_free(lease->granted);
	free(lease);
}

uint64_t asicmon_lease_id(const struct asicmon_lease *lease)
{
	return lease->granted->id;
}

int asicmon_lease_fd(const struct asicmon_lease *lease)
{
	return lease->fd;
}

int asicmon_lease_map(struct asicmon_lease *lease, size_t index, void **window, size_t *size)
{
	const struct asicmon_lease_tile *tile;

	if (index >= lease->granted->tile_count)
		return -EINVAL;
	tile = lease->granted->tiles[index];
	if (!tile->window_size)
		return -ENXIO;
	if (!lease->windows[index]) {
		void *mapped = mmap(NULL, tile->window_size, PROT_READ | PROT_WRITE, MAP_SHARED,
				    lease->fd, (off_t)tile->window_offset);

		if (mapped == MAP_FAILED)
			return -errno;
		lease->windows[index] = mapped;
	}
	*window = lease->windows[index];
	*size = tile->window_size;
	return 0;
}

int asicmon_lease_query(struct asicmon_lease *lease, struct asicmon_lease_info **info)
{
	return ledger_describe(lease->fd, 0, 0, info);
}
