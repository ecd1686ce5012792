// SPDX-License-Identifier: MIT
/*
 * NVTX loads this from NVTX_INJECTION64_PATH, once for each library that was built with it.
 * A domain becomes the category of its ranges.
 */
#include <stdlib.h>
#include <string.h>

#include "atrace/hooks/hook.h"
#include "atrace/hooks/nvtx_abi.h"

#define NAME_BYTES 1024

/* What handles point to. They are never freed, and equal ones are shared. */
struct name {
	struct name *next;
	uint32_t label;
	char text[];
};

struct callback {
	int module;
	unsigned int id;
	NvtxFunctionPointer function;
};

static const struct name *keep_name(const char *category, const char *text)
{
	static struct name *buckets[1024];
	uint32_t label = atrace_rt_label(LABEL_REGION, category, text);
	struct name **bucket = &buckets[label % ARRAY_SIZE(buckets)];
	struct name *name = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);

	while (name && name->label != label)
		name = name->next;
	if (name)
		return name;
	name = calloc(1, sizeof(*name) + strlen(text) + 1);
	if (!name)
		return NULL;
	name->label = label;
	memcpy(name->text, text, strlen(text));
	while (!__atomic_compare_exchange_n(bucket, &name->next, name, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
	return name;
}

/* To UTF-8, whatever the program's locale. */
static const char *narrow(char out[NAME_BYTES], const wchar_t *wide)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t length = 0;

	for (; wide && *wide && length + sizeof(leads) < NAME_BYTES; wide++) {
		uint32_t code = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : 0xfffd;
		int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

		out[length++] = leads[more] | code >> 6 * more;
		while (more--)
			out[length++] = 0x80 | (code >> 6 * more & 0x3f);
	}
	out[length] = '\0';
	return out;
}

#define NARROW(wide) narrow((char[NAME_BYTES]){ 0 }, wide)

static const char *category_of(const struct name *domain)
{
	return domain ? domain->text : "nvtx";
}

static uint32_t label_of_text(const struct name *domain, const char *text)
{
	return atrace_rt_label(LABEL_REGION, category_of(domain), text ?: "");
}

static bool is_whole(const nvtxEventAttributes_t *attributes)
{
	return attributes && attributes->size >= sizeof(*attributes);
}

static uint32_t label_of(const struct name *domain, const nvtxEventAttributes_t *attributes)
{
	int type = is_whole(attributes) ? attributes->messageType : 0;

	if (type == NVTX_MESSAGE_TYPE_REGISTERED && attributes->message.registered)
		return ((const struct name *)attributes->message.registered)->label;
	if (type == NVTX_MESSAGE_TYPE_UNICODE)
		return label_of_text(domain, NARROW(attributes->message.unicode));
	return label_of_text(domain,
			     type == NVTX_MESSAGE_TYPE_ASCII ? attributes->message.ascii : NULL);
}

/* Returns @arg, or NULL if there is no whole number to put in it. */
static const struct event_arg *payload_of(const nvtxEventAttributes_t *attributes,
					  struct event_arg *arg)
{
	*arg = (struct event_arg)RT_NUMBER("payload", 0);
	switch (is_whole(attributes) ? attributes->payloadType : 0) {
	case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
	case NVTX_PAYLOAD_TYPE_INT64:
		arg->number = attributes->payload.llValue;
		return arg;
	case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
		arg->number = attributes->payload.uiValue;
		return arg;
	case NVTX_PAYLOAD_TYPE_INT32:
		arg->number = attributes->payload.iValue;
		return arg;
	default:
		return NULL;
	}
}

static uint64_t start_label(const struct name *domain, uint32_t label)
{
	static uint64_t last_id;
	uint64_t id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);

	range_start(id, atrace_rt_label(LABEL_TEXT, "NVTX", domain ? domain->text : "ranges"),
		    label);
	return id;
}

static void domain_mark(const struct name *domain, const nvtxEventAttributes_t *attributes)
{
	struct event_arg arg;

	EMIT(.type = EVENT_MARK, .label = label_of(domain, attributes), .args = &arg,
	     .arg_count = !!payload_of(attributes, &arg));
}

static uint64_t domain_start(const struct name *domain, const nvtxEventAttributes_t *attributes)
{
	return start_label(domain, label_of(domain, attributes));
}

static void domain_end(const struct name *domain, uint64_t id)
{
	(void)domain;
	range_stop(id);
}

static int domain_push(const struct name *domain, const nvtxEventAttributes_t *attributes)
{
	struct event_arg arg;

	return range_push(domain ? domain->label : 0, label_of(domain, attributes),
			  payload_of(attributes, &arg));
}

static int domain_pop(const struct name *domain)
{
	return range_pop(domain ? domain->label : 0);
}

static const struct name *register_text(const struct name *domain, const char *text)
{
	return keep_name(category_of(domain), text ?: "");
}

static const struct name *register_wide(const struct name *domain, const wchar_t *text)
{
	return register_text(domain, NARROW(text));
}

static const struct name *create_domain(const char *text)
{
	return keep_name("", text ?: "");
}

static const struct name *create_domain_wide(const wchar_t *text)
{
	return create_domain(NARROW(text));
}

static void mark(const nvtxEventAttributes_t *attributes)
{
	domain_mark(NULL, attributes);
}

static void mark_text(const char *text)
{
	EMIT(.type = EVENT_MARK, .label = label_of_text(NULL, text));
}

static void mark_wide(const wchar_t *text)
{
	mark_text(NARROW(text));
}

static uint64_t start(const nvtxEventAttributes_t *attributes)
{
	return domain_start(NULL, attributes);
}

static uint64_t start_text(const char *text)
{
	return start_label(NULL, label_of_text(NULL, text));
}

static uint64_t start_wide(const wchar_t *text)
{
	return start_text(NARROW(text));
}

static int push(const nvtxEventAttributes_t *attributes)
{
	return domain_push(NULL, attributes);
}

static int push_text(const char *text)
{
	return range_push(0, label_of_text(NULL, text), NULL);
}

static int push_wide(const wchar_t *text)
{
	return push_text(NARROW(text));
}

static int pop(void)
{
	return range_pop(0);
}

#define CALLBACK(module, id, function) \
	{ \
		NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (NvtxFunctionPointer)function \
	}

static const struct callback callbacks[] = {
	CALLBACK(CORE, MarkEx, mark),
	CALLBACK(CORE, MarkA, mark_text),
	CALLBACK(CORE, MarkW, mark_wide),
	CALLBACK(CORE, RangeStartEx, start),
	CALLBACK(CORE, RangeStartA, start_text),
	CALLBACK(CORE, RangeStartW, start_wide),
	CALLBACK(CORE, RangeEnd, range_stop),
	CALLBACK(CORE, RangePushEx, push),
	CALLBACK(CORE, RangePushA, push_text),
	CALLBACK(CORE, RangePushW, push_wide),
	CALLBACK(CORE, RangePop, pop),
	CALLBACK(CORE2, DomainMarkEx, domain_mark),
	CALLBACK(CORE2, DomainRangeStartEx, domain_start),
	CALLBACK(CORE2, DomainRangeEnd, domain_end),
	CALLBACK(CORE2, DomainRangePushEx, domain_push),
	CALLBACK(CORE2, DomainRangePop, domain_pop),
	CALLBACK(CORE2, DomainRegisterStringA, register_text),
	CALLBACK(CORE2, DomainRegisterStringW, register_wide),
	CALLBACK(CORE2, DomainCreateA, create_domain),
	CALLBACK(CORE2, DomainCreateW, create_domain_wide),
};

EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
	const NvtxExportTableCallbacks *exports = get_table(NVTX_ETID_CALLBACKS);

	if (!exports || !atrace_rt_attached())
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(callbacks); i++) {
		NvtxFunctionTable table;
		unsigned int size;

		if (exports->GetModuleFunctionTable(callbacks[i].module, &table, &size) &&
		    callbacks[i].id < size && table[callbacks[i].id])
			*table[callbacks[i].id] = callbacks[i].function;
	}
	return 1;
}
