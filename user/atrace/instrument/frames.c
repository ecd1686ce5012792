// SPDX-License-Identifier: MIT
/* libdw leaves an FDE's encoded pointers to its caller, and knows nothing of exception tables. */
#include "atrace/instrument/frames.h"

#include <dwarf.h>
#include <sys/param.h>

#define MAX_REMEMBERED 16

/* Reading past the end gives zeros and sets @failed. */
struct cursor {
	const uint8_t *bytes;
	size_t left;
	uint64_t address;
	bool failed;
};

struct common_entry {
	struct frame_entry model;
	uint8_t code_encoding, table_encoding;
	bool has_extras;
};

static struct cursor cursor_at(const struct binary *binary, uint64_t address, uint64_t size)
{
	struct cursor cursor = { .address = address };

	cursor.bytes = binary_at(binary, address, &cursor.left);
	cursor.left = MIN(cursor.left, size);
	return cursor;
}

static bool skip(struct cursor *cursor, uint64_t size)
{
	if (size > cursor->left) {
		cursor->failed = true;
		cursor->left = 0;
	} else if (size) {
		cursor->bytes += size;
		cursor->left -= size;
		cursor->address += size;
	}
	return !cursor->failed;
}

static uint64_t take(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	if (skip(cursor, size))
		memcpy(&value, cursor->bytes - size, size);
	return value;
}

static uint64_t take_leb(struct cursor *cursor, bool is_signed)
{
	unsigned int shift = 0;
	uint64_t value = 0, byte;

	do {
		byte = take(cursor, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	return is_signed && shift < 64 && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

static uint64_t take_number(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return take(cursor, 8);
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return take_leb(cursor, encoding & DW_EH_PE_signed);
	case DW_EH_PE_udata2:
		return take(cursor, 2);
	case DW_EH_PE_sdata2:
		return (int16_t)take(cursor, 2);
	case DW_EH_PE_udata4:
		return take(cursor, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)take(cursor, 4);
	default:
		cursor->failed = true;
		return 0;
	}
}

static uint64_t take_pointer(struct cursor *cursor, uint8_t encoding)
{
	uint64_t here = cursor->address, value = take_number(cursor, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return value ? here + value : 0;
	cursor->failed |= encoding & 0xf0;
	return value;
}

static struct extent rest_of(const struct cursor *cursor)
{
	return (struct extent){ cursor->address, cursor->address + cursor->left };
}

uint32_t frames_locate(const struct binary *binary, uint64_t index)
{
	struct cursor cursor = cursor_at(binary, index, UINT32_MAX);
	uint32_t head = take(&cursor, 4);
	uint64_t address = take_pointer(&cursor, head >> 8);

	return index && (head & 0xff) == 1 && !cursor.failed ? address : 0;
}

/* The body of the CIE or FDE that @list is at, which moves on. */
static struct cursor take_record(struct cursor *list)
{
	uint64_t size = take(list, 4);
	struct cursor record = *list;

	record.left = skip(list, size) ? size : 0;
	return record;
}

static bool read_common(const struct binary *binary, uint64_t address, struct common_entry *common)
{
	struct cursor list = cursor_at(binary, address, UINT32_MAX), in = take_record(&list),
		      extras;
	const char *letters;

	*common = (struct common_entry){ .table_encoding = DW_EH_PE_omit };
	if (take(&in, 4) != 0 || !take(&in, 1))
		return false;
	letters = (const char *)in.bytes;
	if (!skip(&in, strnlen(letters, in.left) + 1))
		return false;
	common->model.code_factor = take_leb(&in, false);
	common->model.data_factor = take_leb(&in, true);
	take_leb(&in, false);
	common->has_extras = *letters == 'z';
	if (*letters && !common->has_extras)
		return false;
	extras = in;
	if (common->has_extras)
		skip(&in, take_leb(&in, false));
	take_leb(&extras, false);
	for (; *letters; letters++) {
		if (*letters == 'R')
			common->code_encoding = take(&extras, 1);
		else if (*letters == 'L')
			common->table_encoding = take(&extras, 1);
		else if (*letters == 'P')
			take_number(&extras, take(&extras, 1));
		else if (*letters == 'S')
			common->model.is_signal_frame = true;
	}
	common->model.common_program = rest_of(&in);
	return !in.failed;
}

static bool read_entry(const struct binary *binary, struct cursor *in,
		       const struct common_entry *common, struct frame_entry *entry)
{
	uint64_t start = take_pointer(in, common->code_encoding);
	uint64_t size = take_number(in, common->code_encoding);
	const struct segment *segment = binary_segment(binary, start);

	*entry = common->model;
	if (common->has_extras) {
		uint64_t length = take_leb(in, false);
		struct cursor extras = *in;

		if (length && common->table_encoding != DW_EH_PE_omit)
			entry->exception_table = take_pointer(&extras, common->table_encoding);
		in->failed |= extras.failed;
		skip(in, length);
	}
	entry->code = (struct extent){ start, start + size };
	entry->program = rest_of(in);
	return !in->failed && size && segment && segment->flags & PF_X &&
	       size <= segment->address + segment->size - start;
}

static int compare_entries(const void *first, const void *second)
{
	const struct frame_entry *a = first, *b = second;

	return (a->code.start > b->code.start) - (a->code.start < b->code.start);
}

void frames_read(const struct binary *binary, frame_entries *entries)
{
	struct cursor list = cursor_at(binary, binary->eh_frame, binary->eh_frame ? UINT32_MAX : 0);
	struct common_entry common;
	struct frame_entry entry;
	size_t kept = 0;

	for (struct cursor in = take_record(&list); in.left; in = take_record(&list)) {
		uint64_t here = in.address, back = take(&in, 4);

		if (back && read_common(binary, here - back, &common) &&
		    read_entry(binary, &in, &common, &entry))
			*vector_add(entries) = entry;
	}
	if (entries->count)
		qsort(entries->at, entries->count, sizeof(*entries->at), compare_entries);
	vector_for_each(next, entries) {
		if (!kept || entries->at[kept - 1].code.end <= next->code.start)
			entries->at[kept++] = *next;
	}
	entries->count = kept;
}

struct machine {
	const struct frame_entry *entry;
	frame_rows *rows;
	uint32_t remembered[MAX_REMEMBERED];
	size_t depth;
};

static void advance(struct machine *machine, uint64_t distance)
{
	struct frame_row row = machine->rows->at[machine->rows->count - 1];

	row.address += distance * machine->entry->code_factor;
	if (distance)
		*vector_add(machine->rows) = row;
}

/* Steps over an instruction that says where a register is saved. Returns false for any other. */
static bool skip_register_rule(struct cursor *in, uint8_t op)
{
	switch (op & 0xc0 ?: op) {
	case DW_CFA_nop:
	case DW_CFA_restore:
		return true;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
	case DW_CFA_GNU_negative_offset_extended:
		take_leb(in, false);
		/* fallthrough */
	case DW_CFA_offset:
	case DW_CFA_restore_extended:
	case DW_CFA_undefined:
	case DW_CFA_same_value:
	case DW_CFA_GNU_args_size:
		take_leb(in, false);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		take_leb(in, false);
		skip(in, take_leb(in, false));
		return true;
	default:
		return false;
	}
}

static void step(struct machine *machine, struct cursor *in)
{
	uint32_t *cfa = &machine->rows->at[machine->rows->count - 1].cfa;
	uint8_t op = take(in, 1);
	uint64_t base = *cfa >> 24;

	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_register)
		base = take_leb(in, false);
	switch (op & 0xc0 ?: op) {
	case DW_CFA_advance_loc:
		advance(machine, op & 0x3f);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(machine, take(in, 1 << (op - DW_CFA_advance_loc1)));
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_offset:
		*cfa = CFA(base, take_leb(in, false));
		break;
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		*cfa = CFA(base, take_leb(in, true) * machine->entry->data_factor);
		break;
	case DW_CFA_def_cfa_register:
		*cfa = CFA(base, *cfa);
		break;
	case DW_CFA_def_cfa_expression:
		skip(in, take_leb(in, false));
		*cfa = CFA_UNKNOWN;
		break;
	case DW_CFA_remember_state:
		machine->remembered[machine->depth++ % MAX_REMEMBERED] = *cfa;
		break;
	case DW_CFA_restore_state:
		*cfa = machine->remembered[--machine->depth % MAX_REMEMBERED];
		break;
	default:
		if (!skip_register_rule(in, op)) {
			*cfa = CFA_UNKNOWN;
			in->left = 0;
		}
	}
}

void frames_rows(const struct binary *binary, const struct frame_entry *entry, frame_rows *rows)
{
	const struct extent programs[] = { entry->common_program, entry->program };
	struct machine machine = { .entry = entry, .rows = rows };

	rows->count = 0;
	*vector_add(rows) = (struct frame_row){ entry->code.start, CFA_UNKNOWN };
	for (int i = 0; i < 2; i++) {
		struct cursor in =
			cursor_at(binary, programs[i].start, programs[i].end - programs[i].start);

		while (in.left)
			step(&machine, &in);
	}
}

bool frames_landing_pads(const struct binary *binary, const struct frame_entry *entry,
			 number_list *pads)
{
	struct cursor in = cursor_at(binary, entry->exception_table, UINT32_MAX);
	uint64_t base = entry->code.start, size;
	uint8_t encoding = take(&in, 1);

	pads->count = 0;
	if (!entry->exception_table)
		return true;
	if (encoding != DW_EH_PE_omit)
		base = take_pointer(&in, encoding);
	if (take(&in, 1) != DW_EH_PE_omit)
		take_leb(&in, false);
	encoding = take(&in, 1);
	size = take_leb(&in, false);
	if (size > in.left)
		return false;
	for (in.left = size; in.left && !in.failed;) {
		uint64_t from = take_number(&in, encoding), pad;

		take_number(&in, encoding);
		pad = take_number(&in, encoding);
		take_leb(&in, false);
		/* With a section for each block, clang's table runs on into the next part's. */
		if (from > entry->code.end - entry->code.start)
			return false;
		if (pad)
			*vector_add(pads) = base + pad;
	}
	return !in.failed;
}
