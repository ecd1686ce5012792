/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_SECTION_H
#define ASICMON_SECTION_H

#include <linux/asicmon.h>

struct vm_area_struct;

/* In place of a tile's index. */
#define ASICMON_WHOLE_DEVICE (-1)

/* @descs holds the device's descriptors, then the tiles'. */
struct asicmon_layout {
	const struct asicmon_metric_desc *descs;
	u32 metric_count;
	u32 tile_metric_count;
	u32 tile_count;
};

/* Pages that user space maps. The device's lock serialises the kernel's accesses. */
struct asicmon_section {
	struct asicmon_section_header *header;
	/* Its descriptors are those in the pages. */
	struct asicmon_layout layout;
	/* Every record as it really is; only if some are restricted. */
	struct asicmon_record *uncensored;
	/* The page offset that mmap() finds it by; never reused. */
	unsigned long pgoff;
};

static inline u32 asicmon_layout_count(const struct asicmon_layout *layout, int tile)
{
	return tile == ASICMON_WHOLE_DEVICE ? layout->metric_count : layout->tile_metric_count;
}

static inline const struct asicmon_metric_desc *
asicmon_layout_descs(const struct asicmon_layout *layout, int tile)
{
	return layout->descs + (tile == ASICMON_WHOLE_DEVICE ? 0 : layout->metric_count);
}

/* Where a row starts in an array of the device's records, then each tile's. */
static inline u32 asicmon_layout_row_start(const struct asicmon_layout *layout, int tile)
{
	if (tile == ASICMON_WHOLE_DEVICE)
		return 0;
	return layout->metric_count + tile * layout->tile_metric_count;
}

static inline u32 asicmon_layout_record_count(const struct asicmon_layout *layout)
{
	return asicmon_layout_row_start(layout, layout->tile_count);
}

/* A word for each tile of a kernel section. These alone are written under the ledger's lock. */
static inline u64 *asicmon_section_status(const struct asicmon_section *section)
{
	return (void *)section->header + section->header->tile_status_offset;
}

struct asicmon_section *asicmon_section_new(enum asicmon_section_kind kind,
					    const struct asicmon_layout *layout);
void asicmon_section_retire(struct asicmon_section *section, enum asicmon_section_state state);
void asicmon_section_set_state(struct asicmon_section *section, enum asicmon_section_state state);
void asicmon_section_write(struct asicmon_section *section, int tile, u32 first,
			   const struct asicmon_record *records, u32 count);
void asicmon_section_write_info(struct asicmon_section *section,
				const struct asicmon_device_info *info);
const struct asicmon_record *asicmon_section_record(const struct asicmon_section *section,
						    int tile, u32 index, bool privileged);
int asicmon_section_mmap(struct vm_area_struct *vma);

#endif
