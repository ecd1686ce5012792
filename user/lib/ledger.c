// SPDX-License-Identifier: MIT
/* What is asked of the ledger as a whole: lists, quotas and the agent's duties. */
#include "ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "module.h"

/* Enough for most leases to be described in one call. */
#define USUAL_TILES 8

/* One allocation, in which pointers to the tiles follow the tiles. */
struct description {
	struct asicmon_lease_info info;
	struct asicmon_lease_get get;
	struct asicmon_lease_tile tiles[];
};

static int call(int fd, unsigned long request, void *argument)
{
	int ret = ioctl(fd, request, argument);

	return ret < 0 ? -errno : ret;
}

static int shared_fd(struct asicmon *host)
{
	struct module_link *module;

	pthread_mutex_lock(&host->lock);
	module = host_module_locked(host);
	pthread_mutex_unlock(&host->lock);
	return module ? module_fd(module) : -ENOSYS;
}

int ledger_call(struct asicmon *host, unsigned long request, void *argument)
{
	int fd = shared_fd(host);

	return fd < 0 ? fd : call(fd, request, argument);
}

static void fill_info(struct description *description)
{
	const struct asicmon_lease_get *get = &description->get;
	const struct asicmon_lease_tile **tiles = (void *)&description->tiles[get->tile_room];

	for (uint32_t i = 0; i < get->out_tile_count; i++)
		tiles[i] = &description->tiles[i];
	description->info = (struct asicmon_lease_info){
		.id = get->out_id,
		.state = get->out_state,
		.end = get->out_end,
		.level = get->out_level,
		.flags = get->out_flags,
		.count = get->out_count,
		.tile_count = get->out_tile_count,
		.tiles = tiles,
		.job = get->out_job,
		.cgroup = get->out_cgroup,
		.cgroup_id = get->out_cgroup_id,
		.uid = get->out_uid,
		.pid = get->out_pid,
		.start_realtime_ns = get->out_start_realtime_ns,
		.duration_ns = get->out_duration_ns,
		.held_ns = get->out_held_ns,
		.busy_ns = get->out_busy_ns,
		.errors = get->out_errors,
	};
}

int ledger_describe(int fd, uint32_t flags, uint64_t key, struct asicmon_lease_info **info)
{
	size_t each = sizeof(struct asicmon_lease_tile) + sizeof(void *);
	uint32_t room = USUAL_TILES;

	*info = NULL;
	for (;;) {
		struct description *description =
			calloc(1, sizeof(*description) + (room + 1) * each);
		int ret;

		if (!description)
			return -ENOMEM;
		description->get = (struct asicmon_lease_get){
			.size = sizeof(description->get),
			.flags = flags,
			.key = key,
			.tiles = (uintptr_t)description->tiles,
			.tile_room = room,
			.tile_size = sizeof(description->tiles[0]),
		};
		ret = call(fd, ASICMON_LEASE_GET, &description->get);
		if (!ret && description->get.out_tile_count <= room) {
			fill_info(description);
			*info = &description->info;
			return 0;
		}
		room = description->get.out_tile_count;
		free(description);
		if (ret)
			return ret;
	}
}

void asicmon_lease_info_free(struct asicmon_lease_info *info)
{
	free(info);
}

int asicmon_lease_find(struct asicmon *host, uint64_t id, struct asicmon_lease_info **info)
{
	int fd = shared_fd(host);

	*info = NULL;
	return fd < 0 ? fd : ledger_describe(fd, 0, id, info);
}

int asicmon_lease_list(struct asicmon *host, struct asicmon_lease_info ***list)
{
	struct asicmon_lease_info **items = NULL, **grown;
	int fd = shared_fd(host), count = 0, capacity = 0, err;

	*list = NULL;
	if (fd < 0)
		return fd;
	do {
		if (count == capacity) {
			capacity = capacity * 2 + 16;
			grown = reallocarray(items, capacity, sizeof(*items));
			if (!grown) {
				err = -ENOMEM;
				break;
			}
			items = grown;
		}
		err = ledger_describe(fd, ASICMON_GET_NEXT, count ? items[count - 1]->id : 0,
				      &items[count]);
		count += !err;
	} while (!err);

	if (err == -ENOENT) {
		*list = items;
		return count;
	}
	while (count--)
		asicmon_lease_info_free(items[count]);
	free(items);
	return err;
}

void asicmon_lease_list_free(struct asicmon_lease_info **list)
{
	for (size_t i = 0; list && list[i]; i++)
		asicmon_lease_info_free(list[i]);
	free(list);
}

int asicmon_lease_revoke(struct asicmon *host, uint64_t id)
{
	struct asicmon_lease_ref ref = { .size = sizeof(ref), .id = id };

	return ledger_call(host, ASICMON_LEASE_REVOKE, &ref);
}

int asicmon_quota_set(struct asicmon *host, enum asicmon_quota_kind kind, uint64_t id,
		      uint32_t max_tiles)
{
	struct asicmon_quota quota = { sizeof(quota), .kind = kind, .max_tiles = max_tiles,
				       .id = id };

	return ledger_call(host, ASICMON_QUOTA_SET, &quota);
}

int asicmon_quota_get(struct asicmon *host, enum asicmon_quota_kind kind, uint64_t id,
		      uint32_t *max_tiles, uint32_t *held_tiles)
{
	struct asicmon_quota quota = { sizeof(quota), .kind = kind, .id = id };
	int err = ledger_call(host, ASICMON_QUOTA_GET, &quota);

	if (err)
		return err;
	*max_tiles = quota.max_tiles;
	*held_tiles = quota.out_tiles;
	return 0;
}

int asicmon_quota_next(struct asicmon *host, enum asicmon_quota_kind *kind, uint64_t *id)
{
	struct asicmon_quota quota = { sizeof(quota), ASICMON_GET_NEXT, .kind = *kind, .id = *id };
	int err = ledger_call(host, ASICMON_QUOTA_GET, &quota);

	if (err)
		return err == -ENOENT ? 0 : err;
	*kind = quota.kind;
	*id = quota.id;
	return 1;
}

int ledger_open(struct asicmon *host)
{
	int fd = shared_fd(host);

	if (fd < 0)
		return fd;
	fd = open(MODULE_DEVICE_PATH, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int ledger_get(int ledger, struct asicmon_ledger_get *totals)
{
	*totals = (struct asicmon_ledger_get){ .size = sizeof(*totals) };
	return call(ledger, ASICMON_LEDGER_GET, totals);
}

int ledger_next_ended(int ledger, uint64_t *sequence, struct asicmon_lease_info **info)
{
	int err = ledger_describe(ledger, ASICMON_GET_ENDED, *sequence, info);

	if (*info)
		*sequence = ((const struct description *)*info)->get.out_sequence;
	return err;
}

int ledger_acknowledge(int ledger, uint64_t sequence)
{
	struct asicmon_ledger_ack ack = { .size = sizeof(ack), .sequence = sequence };

	return call(ledger, ASICMON_LEDGER_ACK, &ack);
}

int ledger_set_gate(int ledger, uint64_t handle, uint32_t flags)
{
	struct asicmon_gate_set set = { .size = sizeof(set), .flags = flags, .handle = handle };

	return call(ledger, ASICMON_GATE_SET, &set);
}

int ledger_answer(int ledger, const struct asicmon_lease_info *info, enum asicmon_refusal refusal)
{
	struct asicmon_gate_answer answer = {
		.size = sizeof(answer),
		.id = info->id,
		.state = info->state,
		.refusal = refusal,
	};

	return call(ledger, ASICMON_GATE_ANSWER, &answer);
}
