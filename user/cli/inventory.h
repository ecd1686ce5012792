/* SPDX-License-Identifier: MIT */
#ifndef CLI_INVENTORY_H
#define CLI_INVENTORY_H

#include <jansson.h>

/* The agent's inventory or, with none or with a @sysroot, our own. Says why it returns NULL. */
json_t *inventory_fetch(const char *sysroot);
/* The nearest thing that two of its devices share, as `asicmon topo --matrix` names it. */
const char *topo_between(const json_t *a, const json_t *b);

#endif
