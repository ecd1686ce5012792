/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_COLLECT_S3_SETTINGS_H
#define ATRACE_COLLECT_S3_SETTINGS_H

#include "atrace/collect/problem.h"
#include "atrace/collect/store/s3_sign.h"
#include "common/json_value.h"

/* The keys come from the file that "keys" names or, with none, from the AWS_ variables. */
int s3_signer_configure(struct s3_signer *signer, const json_t *settings, struct problem *problem);

#endif
