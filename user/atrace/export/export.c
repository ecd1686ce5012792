// SPDX-License-Identifier: MIT
#include "atrace/export/export.h"

#include <fnmatch.h>

#include "common/array.h"

static const struct {
	const char *name, *files;
	exporter *write;
} formats[] = {
	{ "chrome", "*.json?(.gz)", export_chrome },
	{ "perfetto", "*.@(pftrace|perfetto-trace|perfetto|pb)?(.gz)", export_perfetto },
	{ "folded", "*.@(folded|collapsed)?(.gz)", export_folded },
};

exporter *exporter_named(const char *format)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcmp(format, formats[i].name) == 0)
			return formats[i].write;
	}
	return NULL;
}

exporter *exporter_for_file(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (fnmatch(formats[i].files, path, FNM_EXTMATCH) == 0)
			return formats[i].write;
	}
	return export_chrome;
}
