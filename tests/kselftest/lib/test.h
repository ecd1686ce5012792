/* SPDX-License-Identifier: GPL-2.0-only */
/* What every test program includes. */
#ifndef KSELFTEST_TEST_H
#define KSELFTEST_TEST_H

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "family.h"
#include "guest.h"
#include "kselftest_harness.h"
#include "lease.h"
#include "pages.h"

/* The harness allows a test 30 seconds, too few on the debug kernel. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 180

/* The harness defines fixtures with no prototype, and tests spell out only what matters. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#endif
