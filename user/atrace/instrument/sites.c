// SPDX-License-Identifier: MIT
#include "atrace/instrument/sites.h"

#include "atrace/instrument/image.h"

void sites_init(struct sites *sites, struct recorder *recorder, const struct choice *choice)
{
	*sites = (struct sites){ .recorder = recorder, .choice = choice };
	*vector_add(&sites->list) = (struct site){ 0 };
	vector_for_each(pattern, &choice->include)
		*vector_add(&sites->unmatched) = *pattern;
}

void sites_free(struct sites *sites)
{
	free(sites->list.at);
	free(sites->unmatched.at);
	strings_free(&sites->names);
}

static uint32_t add_function(struct sites *sites, const struct loadable *module,
			     const struct plan_function *function)
{
	const char *symbol = function_symbol(&module->binary, function->address);
	uint32_t first = sites->list.count;
	struct site site = {
		.address = function->address,
		.module = strings_intern(&sites->names, module->name),
		.symbol = strings_intern(&sites->names, symbol ?: ""),
	};

	if (first + function->loops.count >= MAX_SITES)
		return 0;
	*vector_add(&sites->list) = site;
	for (uint32_t i = 0; i < function->loops.count; i++) {
		const struct plan_loop *loop = &module->plan.loops.at[function->loops.first + i];

		site.address = loop->address;
		site.parent = loop->parent == NONE ? first : first + 1 + loop->parent;
		*vector_add(&sites->list) = site;
	}
	return first;
}

/* Of a whole program some always are; but whoever chose by name should hear of it. */
static void note_refusals(struct sites *sites, const struct loadable *module,
			  const struct plan_function *first, size_t count)
{
	struct text name = { 0 };

	if (!count || !sites->choice->include.count)
		return;
	append_function_name(&name, function_symbol(&module->binary, first->address), module->name,
			     first->address);
	if (count > 1)
		text_printf(&name, " (like %zu more in %s; see --dry-run)", count - 1,
			    module->name);
	recorder_note(sites->recorder, "%s is not instrumented: %s", whole_text(&name),
		      refusal_text(first->refusal));
	text_free(&name);
}

static void strike_off_patterns(struct sites *sites, const struct loadable *module,
				uint32_t address)
{
	size_t kept = 0;

	vector_for_each(pattern, &sites->unmatched) {
		if (!function_matches(&(pattern_list){ .at = pattern, .count = 1 }, &module->binary,
				      module->name, address))
			sites->unmatched.at[kept++] = *pattern;
	}
	sites->unmatched.count = kept;
}

uint32_t *sites_add(struct sites *sites, const struct loadable *module, const char *problem)
{
	const struct plan_function *first_refused = NULL;
	size_t before = sites->list.count, refused = 0;
	uint32_t *numbers;

	if (choice_of_module(sites->choice, module->name))
		return NULL;
	if (problem) {
		recorder_note(sites->recorder, "%s is not instrumented: %s", module->name, problem);
		return NULL;
	}
	numbers = allocate(module->plan.functions.count, sizeof(*numbers));
	vector_for_each(function, &module->plan.functions) {
		enum verdict verdict =
			choice_of_function(sites->choice, &module->binary, module->name, function);

		if (verdict == CHOSEN)
			numbers[function - module->plan.functions.at] =
				add_function(sites, module, function);
		if (verdict != NOT_INCLUDED)
			strike_off_patterns(sites, module, function->address);
		sites->too_small += verdict == TOO_SMALL;
		if (verdict == NOT_ELIGIBLE && !refused++)
			first_refused = function;
	}
	note_refusals(sites, module, first_refused, refused);
	if (sites->list.count > before)
		return numbers;
	free(numbers);
	return NULL;
}

void site_name(struct sites *sites, struct site *site)
{
	const char *module = strings_get(&sites->names, site->module);
	const struct site *function = site;
	struct text name = { 0 };

	while (function->parent)
		function = &sites->list.at[function->parent];
	append_function_name(&name, site->symbol ? strings_get(&sites->names, site->symbol) : NULL,
			     module, function->address);
	if (site != function)
		text_printf(&name, " [loop 0x%x]", site->address);
	site->label = recorder_label(sites->recorder, LABEL_FUNCTION, module, whole_text(&name));
	site->rank = ++sites->called;
	text_free(&name);
}
