// SPDX-License-Identifier: MIT
#include "common/device_name.h"

#include <stdlib.h>
#include <string.h>

/* lspci leaves out domain 0, and NVIDIA's tools pad the domain and use capitals. */
static bool same_pci_address(const char *id, const char *name)
{
	unsigned long domain = 0;
	char *id_rest, *rest;

	if (strchr(name, ':') != strrchr(name, ':')) {
		domain = strtoul(name, &rest, 16);
		if (*rest != ':')
			return false;
		name = rest + 1;
	}
	return strtoul(id, &id_rest, 16) == domain && *id_rest == ':' &&
	       strcasecmp(id_rest + 1, name) == 0;
}

bool device_has_name(const char *id, const char *uuid, const char *name)
{
	return strcmp(id, name) == 0 || (*name && strcasecmp(uuid, name) == 0) ||
	       same_pci_address(id, name);
}
