/* SPDX-License-Identifier: MIT */
#ifndef COMMON_DEVICE_NAME_H
#define COMMON_DEVICE_NAME_H

#include <stdbool.h>

/* Whether a user who types @name means this device: by its id in any usual form, or its uuid. */
bool device_has_name(const char *id, const char *uuid, const char *name);

#endif
