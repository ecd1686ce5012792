// SPDX-License-Identifier: MIT
#include "atrace/instrument/choice.h"

#include <fnmatch.h>

#include "atrace/record/demangle.h"

void choice_free(struct choice *choice)
{
	free(choice->include.at);
	free(choice->exclude.at);
	free(choice->include_modules.at);
	free(choice->exclude_modules.at);
}

/* A name such as `operator[]` matches itself, whatever it would mean as a pattern. */
static bool matches(const pattern_list *patterns, const char *name)
{
	vector_for_each(pattern, patterns) {
		if (strcmp(*pattern, name) == 0 || fnmatch(*pattern, name, 0) == 0)
			return true;
	}
	return false;
}

const char *choice_of_module(const struct choice *choice, const char *name)
{
	if (fnmatch("ld-linux*", name, 0) == 0)
		return "it is the loader";
	if (fnmatch("libatrace[.-]*", name, 0) == 0)
		return "it is part of atrace";
	if (matches(&choice->exclude_modules, name))
		return "it matches --exclude-module";
	if (choice->include_modules.count)
		return matches(&choice->include_modules, name) ? NULL :
								 "it matches no --include-module";
	if (fnmatch("lib@(c|asan|tsan|lsan).so*", name, FNM_EXTMATCH) == 0)
		return "it is the C runtime; ask for it with --include-module";
	return NULL;
}

const char *function_symbol(const struct binary *binary, uint32_t address)
{
	const struct symbol *symbol = binary_symbol(binary, address);

	return symbol ? symbol->name : NULL;
}

void append_function_name(struct text *out, const char *symbol, const char *module,
			  uint32_t address)
{
	char *plain = symbol ? demangle(symbol) : NULL;

	if (symbol)
		text_append(out, plain ?: symbol);
	else
		text_printf(out, "%s+0x%x", module, address);
	free(plain);
}

/* Cuts off the pair of @brackets that closes at @end, and all after it. */
static bool cut_group(char *name, char *end, const char brackets[2])
{
	int depth = 0;

	if (!end || *end != brackets[1])
		return false;
	for (; end > name; end--) {
		depth += (*end == brackets[1]) - (*end == brackets[0]);
		if (!depth) {
			*end = '\0';
			return true;
		}
	}
	return false;
}

static bool cut_arguments_or_tag(char *name)
{
	char *last = *name ? strchr(name, '\0') - 1 : NULL;

	return cut_group(name, last, "<>") || cut_group(name, last, "[]");
}

/* A template's name opens with the type that it returns. An operator's may have a space of its own. */
static char *skip_return_type(char *name)
{
	const char *end = strstr(name, "operator ");
	char *start = name;
	int depth = 0;

	for (char *at = name; *at && at != end; at++) {
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (*at == ' ' && !depth)
			start = at + 1;
	}
	return start;
}

/* Tries `T ns::f<T>(int) const` as `ns::f<T>` and `ns::f`, and `f.isra.0` as `f`. Spoils @name. */
static bool stem_matches(const pattern_list *patterns, char *name)
{
	if (!cut_group(name, strrchr(name, ')'), "()"))
		*strchrnul(name, '.') = '\0';
	name = skip_return_type(name);
	do {
		if (matches(patterns, name))
			return true;
	} while (cut_arguments_or_tag(name));
	return false;
}

bool function_matches(const pattern_list *patterns, const struct binary *binary, const char *module,
		      uint32_t address)
{
	const char *symbol = function_symbol(binary, address);
	struct text name = { 0 };
	bool found;

	if (!patterns->count)
		return false;
	append_function_name(&name, symbol, module, address);
	found = matches(patterns, whole_text(&name)) ||
		(symbol && (matches(patterns, symbol) || stem_matches(patterns, name.data)));
	text_free(&name);
	return found;
}

/* Whoever names a function wants it, however small. */
int64_t choice_min_instructions(const struct choice *choice)
{
	if (choice->min_instructions >= 0)
		return choice->min_instructions;
	return choice->include.count ? 0 : DEFAULT_MIN_INSTRUCTIONS;
}

enum verdict choice_of_function(const struct choice *choice, const struct binary *binary,
				const char *module, const struct plan_function *function)
{
	if (choice->include.count &&
	    !function_matches(&choice->include, binary, module, function->address))
		return NOT_INCLUDED;
	if (function_matches(&choice->exclude, binary, module, function->address))
		return EXCLUDED;
	if (function->refusal)
		return NOT_ELIGIBLE;
	/* A loop makes a short function a long one. */
	if (function->loops.count && choice->min_instructions < 0)
		return CHOSEN;
	return function->instructions < choice_min_instructions(choice) ? TOO_SMALL : CHOSEN;
}
