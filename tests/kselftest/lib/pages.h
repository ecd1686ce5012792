/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/asicmon, used as the uapi header says and without the library. */
#ifndef KSELFTEST_PAGES_H
#define KSELFTEST_PAGES_H

#include <linux/asicmon.h>
#include <stdint.h>

int open_asicmon(void);
/* These return the ioctl's result, or a negative errno. */
int call(int fd, unsigned long command, void *argument);
int create_section(int fd, uint64_t handle, const struct asicmon_metric_desc *descs,
		   uint32_t metric_count, uint32_t tile_metric_count);
int publish(int fd, uint64_t handle, const struct asicmon_record *records, uint32_t count);
/* The device's handle, or 0. */
uint64_t adopt(const char *bus, const char *name);
struct asicmon_record fresh_record(int64_t value);

/* Keeps no descriptor open. NULL if there is no such section. */
const struct asicmon_section_header *map_section(uint64_t handle, enum asicmon_section_kind kind);
void unmap_section(const struct asicmon_section_header *section);
uint32_t section_state(const struct asicmon_section_header *section);
struct asicmon_device_info read_info(const struct asicmon_section_header *section);
/* A negative @tile means the device's row. */
void read_row(const struct asicmon_section_header *section, int tile,
	      struct asicmon_record *records);
/* NULL if the row has no such metric. */
const struct asicmon_metric_desc *find_desc(const struct asicmon_section_header *section, int tile,
					    const char *name);
struct asicmon_record read_record(const struct asicmon_section_header *section, int tile,
				  const char *name);

#endif
