// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guest.h"
#include "pages.h"

int open_asicmon(void)
{
	int fd = open("/dev/asicmon", O_RDONLY | O_CLOEXEC);

	require(fd >= 0, "/dev/asicmon");
	return fd;
}

int call(int fd, unsigned long command, void *argument)
{
	int result = ioctl(fd, command, argument);

	return result < 0 ? -errno : result;
}

int create_section(int fd, uint64_t handle, const struct asicmon_metric_desc *descs,
		   uint32_t metric_count, uint32_t tile_metric_count)
{
	struct asicmon_section_create create = {
		.size = sizeof(create),
		.handle = handle,
		.descs = (uintptr_t)descs,
		.metric_count = metric_count,
		.tile_metric_count = tile_metric_count,
	};

	return call(fd, ASICMON_SECTION_CREATE, &create);
}

int publish(int fd, uint64_t handle, const struct asicmon_record *records, uint32_t count)
{
	struct asicmon_section_publish args = {
		.size = sizeof(args),
		.record_count = count,
		.handle = handle,
		.records = (uintptr_t)records,
	};

	return call(fd, ASICMON_SECTION_PUBLISH, &args);
}

uint64_t adopt(const char *bus, const char *name)
{
	struct asicmon_device_adopt args = { .size = sizeof(args) };
	int fd = open_asicmon();

	snprintf(args.bus, sizeof(args.bus), "%s", bus);
	snprintf(args.name, sizeof(args.name), "%s", name);
	call(fd, ASICMON_DEVICE_ADOPT, &args);
	close(fd);
	return args.out_handle;
}

struct asicmon_record fresh_record(int64_t value)
{
	return (struct asicmon_record) {
		.value = value,
		.time_ns = now_ns(),
		.status = ASICMON_STATUS_OK,
	};
}

const struct asicmon_section_header *map_section(uint64_t handle, enum asicmon_section_kind kind)
{
	struct asicmon_section_find find = { .size = sizeof(find), .kind = kind, .handle = handle };
	void *pages = MAP_FAILED;
	int fd = open_asicmon();

	if (!call(fd, ASICMON_SECTION_FIND, &find))
		pages = mmap(NULL, find.out_length, PROT_READ, MAP_SHARED, fd,
			     (off_t)find.out_offset);
	close(fd);
	return pages == MAP_FAILED ? NULL : pages;
}

void unmap_section(const struct asicmon_section_header *section)
{
	if (section)
		munmap((void *)section, section->size);
}

uint32_t section_state(const struct asicmon_section_header *section)
{
	return __atomic_load_n(&section->state, __ATOMIC_ACQUIRE);
}

static void copy_whole(void *to, const void *from, size_t size, const uint32_t *sequence)
{
	uint32_t before;

	do {
		before = __atomic_load_n(sequence, __ATOMIC_ACQUIRE);
		memcpy(to, from, size);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (before % 2 || before != __atomic_load_n(sequence, __ATOMIC_RELAXED));
}

struct asicmon_device_info read_info(const struct asicmon_section_header *section)
{
	const struct asicmon_device_info *shared = (const void *)section + section->info_offset;
	struct asicmon_device_info info;

	copy_whole(&info, shared, sizeof(info), &shared->sequence);
	return info;
}

static uint32_t row_count(const struct asicmon_section_header *section, int tile)
{
	return tile < 0 ? section->metric_count : section->tile_metric_count;
}

void read_row(const struct asicmon_section_header *section, int tile,
	      struct asicmon_record *records)
{
	size_t offset = tile < 0 ? section->row_offset :
				   section->tile_row_offset + tile * section->tile_row_size;
	const struct asicmon_row *row = (const void *)section + offset;

	copy_whole(records, row->records, row_count(section, tile) * sizeof(*records),
		   &row->sequence);
}

static const struct asicmon_metric_desc *row_descs(const struct asicmon_section_header *section,
						   int tile)
{
	const struct asicmon_metric_desc *descs = (const void *)section + section->desc_offset;

	return tile < 0 ? descs : descs + section->metric_count;
}

const struct asicmon_metric_desc *find_desc(const struct asicmon_section_header *section, int tile,
					    const char *name)
{
	for (uint32_t i = 0; i < row_count(section, tile); i++)
		if (!strcmp(row_descs(section, tile)[i].name, name))
			return &row_descs(section, tile)[i];
	return NULL;
}

struct asicmon_record read_record(const struct asicmon_section_header *section, int tile,
				  const char *name)
{
	const struct asicmon_metric_desc *desc = find_desc(section, tile, name);
	struct asicmon_record records[ASICMON_MAX_METRICS];

	require(desc, name);
	read_row(section, tile, records);
	return records[desc - row_descs(section, tile)];
}
