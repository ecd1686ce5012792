/* SPDX-License-Identifier: MIT */
/* The part of NVTX's injection interface that we use, for building without its headers. */
#ifndef ATRACE_HOOKS_NVTX_ABI_H
#define ATRACE_HOOKS_NVTX_ABI_H

#ifdef VENDOR_HEADER
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#else
#include <stddef.h>
#include <stdint.h>

enum {
	NVTX_ETID_CALLBACKS = 1,
	NVTX_CB_MODULE_CORE = 1,
	NVTX_CB_MODULE_CORE2 = 5,
};

enum {
	NVTX_CBID_CORE_MarkEx = 1,
	NVTX_CBID_CORE_MarkA,
	NVTX_CBID_CORE_MarkW,
	NVTX_CBID_CORE_RangeStartEx,
	NVTX_CBID_CORE_RangeStartA,
	NVTX_CBID_CORE_RangeStartW,
	NVTX_CBID_CORE_RangeEnd,
	NVTX_CBID_CORE_RangePushEx,
	NVTX_CBID_CORE_RangePushA,
	NVTX_CBID_CORE_RangePushW,
	NVTX_CBID_CORE_RangePop,
};

enum {
	NVTX_CBID_CORE2_DomainMarkEx = 1,
	NVTX_CBID_CORE2_DomainRangeStartEx,
	NVTX_CBID_CORE2_DomainRangeEnd,
	NVTX_CBID_CORE2_DomainRangePushEx,
	NVTX_CBID_CORE2_DomainRangePop,
	NVTX_CBID_CORE2_DomainRegisterStringA = 10,
	NVTX_CBID_CORE2_DomainRegisterStringW,
	NVTX_CBID_CORE2_DomainCreateA,
	NVTX_CBID_CORE2_DomainCreateW,
};

enum {
	NVTX_MESSAGE_TYPE_ASCII = 1,
	NVTX_MESSAGE_TYPE_UNICODE,
	NVTX_MESSAGE_TYPE_REGISTERED,
};

enum {
	NVTX_PAYLOAD_TYPE_UNSIGNED_INT64 = 1,
	NVTX_PAYLOAD_TYPE_INT64,
	NVTX_PAYLOAD_TYPE_UNSIGNED_INT32 = 4,
	NVTX_PAYLOAD_TYPE_INT32,
};

typedef struct {
	uint16_t version, size;
	uint32_t category_and_color[3];
	int32_t payloadType, reserved;
	union {
		int64_t llValue;
		uint32_t uiValue;
		int32_t iValue;
	} payload;
	int32_t messageType;
	union {
		const char *ascii;
		const wchar_t *unicode;
		void *registered;
	} message;
} nvtxEventAttributes_t;

typedef void (*NvtxFunctionPointer)(void);
typedef NvtxFunctionPointer **NvtxFunctionTable;
typedef const void *(*NvtxGetExportTableFunc_t)(uint32_t id);

typedef struct {
	size_t struct_size;
	int (*GetModuleFunctionTable)(int module, NvtxFunctionTable *table, unsigned int *size);
} NvtxExportTableCallbacks;
#endif

#endif
