// SPDX-License-Identifier: MIT
/* The auditor: see table.h. The dynamic linker calls it under its own lock. */
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "atrace/hooks/environment.h"
#include "atrace/hooks/symbols/table.h"
#include "common/array.h"

#define EXPORT __attribute__((visibility("default")))
/* The program, the dynamic linker and other preloaded libraries come before the stubs. */
#define MAX_EARLY_OBJECTS 64

struct dynamic_symbols {
	ElfW(Sym) * at;
	size_t count;
	const char *names;
};

/* These return twice or never, or would take the stub for their caller. */
static const char *const instant_patterns[] = {
	"*setjmp",	 "*longjmp*",	   "*vfork",
	"[gs]etcontext", "swapcontext",	   "exit",
	"_[eE]xit",	 "quick_exit",	   "abort",
	"exec[lv]*",	 "fexecve",	   "dlopen",
	"dlmopen",	 "dlsym",	   "dlvsym",
	"backtrace",	 "_Unwind_*",	   "*mcount",
	"__fentry__",	 "__tls_get_addr", "__libc_start_main",
};

static char *patterns; /* each with its NUL, then an empty one */
static struct symbol_table *table;
static uintptr_t stubs, resolvers;
static const struct link_map *early[MAX_EARLY_OBJECTS];
static size_t early_count;

static size_t count_by_gnu_hash(const uint32_t *header)
{
	uint32_t bucket_count = header[0], first = header[1], bloom_words = header[2], last = 0;
	const uint32_t *buckets = header + 4 + bloom_words * (sizeof(ElfW(Addr)) / sizeof(*header));
	const uint32_t *chains = buckets + bucket_count;

	for (uint32_t i = 0; i < bucket_count; i++)
		last = buckets[i] > last ? buckets[i] : last;
	if (!last)
		return 0;
	while (!(chains[last - first] & 1))
		last++;
	return last + 1;
}

static struct dynamic_symbols read_symbols(const struct link_map *object)
{
	struct dynamic_symbols symbols = { 0 };

	for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		/* The dynamic linker has relocated these, unless they are read-only. */
		uintptr_t value = entry->d_un.d_ptr;
		void *address = (void *)(value < object->l_addr ? value + object->l_addr : value);

		if (entry->d_tag == DT_SYMTAB)
			symbols.at = address;
		else if (entry->d_tag == DT_STRTAB)
			symbols.names = address;
		else if (entry->d_tag == DT_GNU_HASH)
			symbols.count = count_by_gnu_hash(address);
		else if (entry->d_tag == DT_HASH)
			symbols.count = ((const uint32_t *)address)[1];
	}
	return symbols.at && symbols.names ? symbols : (struct dynamic_symbols){ 0 };
}

static uintptr_t find_definition(const struct link_map *object, const char *name)
{
	struct dynamic_symbols symbols = read_symbols(object);

	for (size_t i = 0; i < symbols.count; i++) {
		const ElfW(Sym) *symbol = &symbols.at[i];

		if (symbol->st_shndx != SHN_UNDEF && !strcmp(symbols.names + symbol->st_name, name))
			return object->l_addr + symbol->st_value;
	}
	return 0;
}

/* The PROT_ flags at @address, or -1. */
static int protection_of(const void *address)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	int protection = -1;
	char *line = NULL;
	size_t size;

	while (maps && protection < 0 && getline(&line, &size, maps) > 0) {
		char *rest;
		uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);

		if ((uintptr_t)address >= start && (uintptr_t)address < end)
			protection = PROT_READ | (rest[2] == 'w' ? PROT_WRITE : 0) |
				     (rest[3] == 'x' ? PROT_EXEC : 0);
	}
	free(line);
	if (maps)
		fclose(maps);
	return protection;
}

static bool protect(const struct dynamic_symbols *symbols, int protection)
{
	uintptr_t start = (uintptr_t)symbols->at & -(uintptr_t)getpagesize();

	return !mprotect((void *)start, (uintptr_t)(symbols->at + symbols->count) - start,
			 protection);
}

static bool is_chosen(const ElfW(Sym) * symbol, const char *name)
{
	int type = ELF64_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC) ||
	    !strncmp(name, "atrace_", strlen("atrace_")))
		return false;
	for (const char *pattern = patterns; *pattern; pattern += strlen(pattern) + 1) {
		if (!fnmatch(pattern, name, 0))
			return true;
	}
	return false;
}

static bool is_instant(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(instant_patterns); i++) {
		if (!fnmatch(instant_patterns[i], name, 0))
			return true;
	}
	return false;
}

static bool redirect(const struct link_map *object, ElfW(Sym) * symbol, const char *name)
{
	bool is_indirect = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
	uintptr_t address = object->l_addr + symbol->st_value;

	for (size_t i = 0; i < SYMBOL_SLOTS; i++) {
		if (table->slots[i].object)
			continue;
		table->slots[i] = (struct symbol){
			.target = is_indirect ? 0 : address,
			.resolver = is_indirect ? address : 0,
			.stub = stubs + i * STUB_SIZE,
			.name = name,
			.object = object,
			.is_instant = is_instant(name),
		};
		symbol->st_value =
			(is_indirect ? resolvers : stubs) + i * STUB_SIZE - object->l_addr;
		return true;
	}
	return false;
}

static void redirect_chosen(const struct link_map *object)
{
	struct dynamic_symbols symbols = read_symbols(object);
	bool is_writable = false;
	int protection = 0;

	for (size_t i = 0; i < symbols.count; i++) {
		const char *name = symbols.names + symbols.at[i].st_name;

		if (!is_chosen(&symbols.at[i], name))
			continue;
		if (!protection) {
			protection = protection_of(symbols.at);
			is_writable = protection > 0 && protect(&symbols, protection | PROT_WRITE);
		}
		if (!is_writable || !redirect(object, &symbols.at[i], name))
			table->has_left_out = true;
	}
	if (is_writable)
		protect(&symbols, protection);
}

EXPORT unsigned int la_version(unsigned int version)
{
	const char *list = getenv(SYMBOLS_VARIABLE) ?: "";

	patterns = calloc(strlen(list) + 2, 1);
	if (!patterns)
		return 0;
	for (size_t i = 0; list[i]; i++)
		patterns[i] = list[i] == ',' ? '\0' : list[i];
	return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORT unsigned int la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
	(void)cookie;
	if (lmid != LM_ID_BASE || !strncmp(map->l_name, "linux-vdso", strlen("linux-vdso")))
		return 0;
	if (table) {
		redirect_chosen(map);
		return 0;
	}

	table = (struct symbol_table *)find_definition(map, "atrace_symbol_table");
	if (!table) {
		if (early_count < MAX_EARLY_OBJECTS)
			early[early_count++] = map;
		return 0;
	}
	stubs = find_definition(map, "atrace_symbol_stubs");
	resolvers = find_definition(map, "atrace_symbol_resolvers");
	for (size_t i = 0; i < early_count; i++)
		redirect_chosen(early[i]);
	return 0;
}

/* The cookie starts as the link map. Stubs go on working, since this is also called at exit. */
EXPORT unsigned int la_objclose(uintptr_t *cookie)
{
	for (size_t i = 0; table && i < SYMBOL_SLOTS; i++) {
		if (table->slots[i].object == (const void *)*cookie)
			table->slots[i].object = NULL;
	}
	return 0;
}
