// SPDX-License-Identifier: MIT
/* Any file is refused, or gets a plan whose jumps overwrite nothing that is still needed. */
#include <assert.h>

#include "atrace/instrument/trampoline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void claim(uint8_t *taken, const struct binary *binary, uint32_t address, unsigned int count)
{
	for (; count--; address++) {
		assert(extent_has(binary->code, address) && binary_segment(binary, address));
		assert(!taken[address - binary->code.start]++);
	}
}

static void check_image(const struct binary *binary, const struct image *image)
{
	uint8_t *taken = allocate(binary->code.end - binary->code.start, 1);

	for (uint32_t i = 0; i < image->patch_count; i++) {
		const struct image_patch *patch = &image_patches(image)[i];
		int64_t distance = (int64_t)patch->jump_at - patch->address - SHORT_JUMP_BYTES;

		assert(patch->to < image->code_size);
		assert(distance >= INT8_MIN && distance <= INT8_MAX);
		claim(taken, binary, patch->jump_at, JUMP_BYTES);
		if (patch->jump_at != patch->address)
			claim(taken, binary, patch->address, SHORT_JUMP_BYTES);
	}
	for (uint32_t i = 0; i < image->link_count; i++)
		assert((image_links(image)[i] & ~LINK_ABSOLUTE) + 4 <= image->code_size);
	free(taken);
}

static void check_plan(const struct binary *binary, const struct plan *plan)
{
	uint32_t *sites = allocate(plan->functions.count, sizeof(*sites));
	struct image *image;

	vector_for_each(function, &plan->functions) {
		assert(!function->refusal == !!function->probes.count);
		for (uint32_t i = 0; i < function->probes.count; i++)
			assert(plan->probes.at[function->probes.first + i].move <
			       function->moves.count);
		sites[function - plan->functions.at] = !function->refusal;
	}
	image = trampolines_make(binary, plan, sites);
	check_image(binary, image);
	free(image);
	free(sites);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	void *bytes = memcpy(allocate(size, 1), data, size);
	struct binary binary;
	struct plan plan;

	setenv("ATRACE_THREADS", "1", 0);
	if (!binary_open(&binary, bytes, size)) {
		plan_make(&plan, &binary, true);
		check_plan(&binary, &plan);
		plan_free(&plan);
	}
	binary_close(&binary);
	free(bytes);
	return 0;
}
