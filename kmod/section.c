// SPDX-License-Identifier: GPL-2.0-only
/* The self-describing pages that hold a device's latest values. */
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/xarray.h>

#include "compat.h"
#include "section.h"

/* Keeps a section from being freed while it is being mapped. Nests inside mmap_lock. */
static DEFINE_MUTEX(mappable_lock);
static DEFINE_XARRAY(mappable);
static unsigned long last_pgoff;

static struct asicmon_row *row_of(const struct asicmon_section *section, int tile)
{
	struct asicmon_section_header *header = section->header;

	if (tile == ASICMON_WHOLE_DEVICE)
		return (void *)header + header->row_offset;
	return (void *)header + header->tile_row_offset + tile * header->tile_row_size;
}

static u32 row_size(u32 count)
{
	return sizeof(struct asicmon_row) + count * sizeof(struct asicmon_record);
}

static void plan_header(struct asicmon_section_header *header, enum asicmon_section_kind kind,
			const struct asicmon_layout *layout)
{
	*header = (struct asicmon_section_header) {
		.magic = ASICMON_SECTION_MAGIC,
		.version = ASICMON_SECTION_VERSION,
		.oldest_version = 1,
		.header_size = sizeof(*header),
		.state = ASICMON_SECTION_LIVE,
		.desc_size = sizeof(struct asicmon_metric_desc),
		.record_size = sizeof(struct asicmon_record),
		.metric_count = layout->metric_count,
		.tile_metric_count = layout->tile_metric_count,
		.tile_count = layout->tile_count,
		.tile_row_size = row_size(layout->tile_metric_count),
	};
	if (kind == ASICMON_SECTION_KERNEL) {
		header->info_offset = header->header_size;
		header->info_size = sizeof(struct asicmon_device_info);
	}
	header->desc_offset = header->header_size + header->info_size;
	header->row_offset = header->desc_offset +
			     (layout->metric_count + layout->tile_metric_count) * header->desc_size;
	header->tile_row_offset = header->row_offset + row_size(layout->metric_count);
	header->size = header->tile_row_offset + layout->tile_count * header->tile_row_size;
	if (kind == ASICMON_SECTION_KERNEL) {
		header->tile_status_offset = header->size;
		header->size += layout->tile_count * sizeof(u64);
	}
}

static bool has_restricted(const struct asicmon_layout *layout)
{
	for (u32 i = 0; i < layout->metric_count + layout->tile_metric_count; i++)
		if (layout->descs[i].flags & ASICMON_METRIC_RESTRICTED)
			return true;
	return false;
}

static void store_record(struct asicmon_section *section, int tile, u32 index,
			 const struct asicmon_record *record)
{
	static const struct asicmon_record denied = {
		.status = ASICMON_STATUS_DENIED,
		.reason = ASICMON_REASON_RESTRICTED,
	};
	const struct asicmon_layout *layout = &section->layout;

	if (section->uncensored) {
		section->uncensored[asicmon_layout_row_start(layout, tile) + index] = *record;
		if (asicmon_layout_descs(layout, tile)[index].flags & ASICMON_METRIC_RESTRICTED)
			record = &denied;
	}
	row_of(section, tile)->records[index] = *record;
}

static void mark_unsampled(struct asicmon_section *section)
{
	static const struct asicmon_record unsampled = {
		.status = ASICMON_STATUS_STALE,
		.reason = ASICMON_REASON_NOT_SAMPLED,
	};

	for (int tile = ASICMON_WHOLE_DEVICE; tile < (int)section->layout.tile_count; tile++)
		for (u32 i = 0; i < asicmon_layout_count(&section->layout, tile); i++)
			store_record(section, tile, i, &unsampled);
}

static int make_mappable(struct asicmon_section *section)
{
	int err;

	mutex_lock(&mappable_lock);
	section->pgoff = ++last_pgoff;
	err = xa_insert(&mappable, section->pgoff, section, GFP_KERNEL);
	mutex_unlock(&mappable_lock);
	return err;
}

static void free_section(struct asicmon_section *section)
{
	kvfree(section->uncensored);
	vfree(section->header);
	kfree(section);
}

/* The layout must have passed asicmon_metric_check_layout(). NULL if out of memory. */
struct asicmon_section *asicmon_section_new(enum asicmon_section_kind kind,
					    const struct asicmon_layout *layout)
{
	struct asicmon_section_header header;
	struct asicmon_section *section;

	section = kzalloc(sizeof(*section), GFP_KERNEL);
	if (!section)
		return NULL;

	plan_header(&header, kind, layout);
	section->header = vmalloc_user(header.size);
	if (!section->header)
		goto err_free;
	*section->header = header;
	section->layout = *layout;
	section->layout.descs = memcpy((void *)section->header + header.desc_offset, layout->descs,
				       header.row_offset - header.desc_offset);

	if (has_restricted(layout)) {
		section->uncensored = kvcalloc(asicmon_layout_record_count(layout),
					       sizeof(*section->uncensored), GFP_KERNEL);
		if (!section->uncensored)
			goto err_free;
	}
	mark_unsampled(section);
	if (make_mappable(section))
		goto err_free;
	return section;

err_free:
	free_section(section);
	return NULL;
}

void asicmon_section_set_state(struct asicmon_section *section, enum asicmon_section_state state)
{
	/* A reader that acquires the state also sees what led to it. */
	smp_store_release(&section->header->state, state);
}

/* Each mapping holds its own references to the pages, which go on showing @state. */
void asicmon_section_retire(struct asicmon_section *section, enum asicmon_section_state state)
{
	if (!section)
		return;

	mutex_lock(&mappable_lock);
	xa_erase(&mappable, section->pgoff);
	mutex_unlock(&mappable_lock);

	asicmon_section_set_state(section, state);
	free_section(section);
}

/* Readers spin while the sequence is odd, so the writer must not be preempted. */
static void write_begin(u32 *sequence)
{
	preempt_disable();
	WRITE_ONCE(*sequence, *sequence + 1);
	/* Pairs with the reader's barrier between its copy and its second look. */
	smp_wmb();
}

static void write_end(u32 *sequence)
{
	/* Pairs with the reader's barrier between its first look and its copy. */
	smp_wmb();
	WRITE_ONCE(*sequence, *sequence + 1);
	preempt_enable();
}

/* Readers see all @count records change at once. */
void asicmon_section_write(struct asicmon_section *section, int tile, u32 first,
			   const struct asicmon_record *records, u32 count)
{
	struct asicmon_row *row = row_of(section, tile);

	write_begin(&row->sequence);
	for (u32 i = 0; i < count; i++)
		store_record(section, tile, first + i, &records[i]);
	write_end(&row->sequence);
}

void asicmon_section_write_info(struct asicmon_section *section,
				const struct asicmon_device_info *info)
{
	void *shared = (void *)section->header + section->header->info_offset;
	const size_t skip = offsetofend(struct asicmon_device_info, sequence);

	write_begin(shared);
	memcpy(shared + skip, (const void *)info + skip, sizeof(*info) - skip);
	write_end(shared);
}

const struct asicmon_record *asicmon_section_record(const struct asicmon_section *section,
						    int tile, u32 index, bool privileged)
{
	u32 start = asicmon_layout_row_start(&section->layout, tile);

	if (privileged && section->uncensored)
		return &section->uncensored[start + index];
	return &row_of(section, tile)->records[index];
}

int asicmon_section_mmap(struct vm_area_struct *vma)
{
	struct asicmon_section *section;
	int err = -ENOENT;

	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EACCES;
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	vm_flags_clear(vma, VM_MAYWRITE | VM_MAYEXEC);

	mutex_lock(&mappable_lock);
	section = xa_load(&mappable, vma->vm_pgoff);
	if (section)
		err = remap_vmalloc_range(vma, section->header, 0);
	mutex_unlock(&mappable_lock);
	return err;
}
