/* SPDX-License-Identifier: MIT */
/*
 * The part of CUPTI that we use, for building without its headers. Newer versions of a record add
 * to its end, so these are the beginnings of each since CUDA 11.6.
 */
#ifndef ATRACE_HOOKS_CUPTI_ABI_H
#define ATRACE_HOOKS_CUPTI_ABI_H

#ifdef VENDOR_HEADER
#include <cupti.h>
#else
#include <stddef.h>
#include <stdint.h>

typedef void *CUcontext;
typedef int CUptiResult, CUpti_ActivityKind;

enum {
	CUPTI_SUCCESS = 0,
	CUPTI_CB_DOMAIN_DRIVER_API = 1,
	CUPTI_CB_DOMAIN_RUNTIME_API = 2,
	CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1,
	CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM = 1,
};

enum {
	CUPTI_ACTIVITY_KIND_MEMCPY = 1,
	CUPTI_ACTIVITY_KIND_MEMSET = 2,
	CUPTI_ACTIVITY_KIND_DRIVER = 4,
	CUPTI_ACTIVITY_KIND_RUNTIME = 5,
	CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
	CUPTI_ACTIVITY_KIND_MEMCPY2 = 22,
};

typedef struct {
	CUpti_ActivityKind kind;
} CUpti_Activity;

typedef struct {
	CUpti_ActivityKind kind;
	uint32_t cbid;
	uint64_t start, end;
	uint32_t processId, threadId, correlationId;
} CUpti_ActivityAPI;

typedef struct {
	CUpti_ActivityKind kind;
	uint32_t configuration[3];
	uint64_t start, end, completed;
	uint32_t deviceId, contextId, streamId;
	int32_t gridX, gridY, gridZ, blockX, blockY, blockZ;
	uint32_t memory[4];
	uint32_t correlationId;
	int64_t gridId;
	const char *name;
} CUpti_ActivityKernel7;

typedef struct {
	CUpti_ActivityKind kind;
	uint8_t copyKind, memory[3];
	uint64_t bytes, start, end;
	uint32_t deviceId, contextId, streamId, correlationId;
} CUpti_ActivityMemcpy5;

typedef struct {
	CUpti_ActivityKind kind;
	uint8_t copyKind, memory[3];
	uint64_t bytes, start, end;
	uint32_t deviceId, contextId, streamId;
	uint32_t ends[4];
	uint32_t correlationId;
} CUpti_ActivityMemcpyPtoP4;

typedef struct {
	CUpti_ActivityKind kind;
	uint32_t value;
	uint64_t bytes, start, end;
	uint32_t deviceId, contextId, streamId, correlationId;
} CUpti_ActivityMemset4;

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind);
CUptiResult cuptiActivityFlushAll(uint32_t flags);
CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t length, CUpti_Activity **record);
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count);
CUptiResult cuptiActivityRegisterCallbacks(void (*requested)(uint8_t **, size_t *, size_t *),
					   void (*completed)(CUcontext, uint32_t, uint8_t *, size_t,
							     size_t));
CUptiResult cuptiActivityRegisterTimestampCallback(uint64_t (*function)(void));
CUptiResult cuptiGetCallbackName(int domain, uint32_t id, const char **name);
CUptiResult cuptiGetResultString(CUptiResult result, const char **text);
CUptiResult cuptiSetThreadIdType(int type);
#endif

#endif
