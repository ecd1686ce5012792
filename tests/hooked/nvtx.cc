// SPDX-License-Identifier: MIT
#include <cstdio>
#include <nvtx3/nvToolsExt.h>
#include <thread>

static nvtxEventAttributes_t attributes(const char *text)
{
	nvtxEventAttributes_t made = {};

	made.version = NVTX_VERSION;
	made.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
	made.messageType = NVTX_MESSAGE_TYPE_ASCII;
	made.message.ascii = text;
	return made;
}

int main()
{
	nvtxDomainHandle_t domain = nvtxDomainCreateA("loader");
	nvtxEventAttributes_t batch = attributes("batch"), registered = attributes(nullptr);

	for (int i = 0; i < 3; i++) {
		nvtxRangePushA("step");
		batch.payloadType = NVTX_PAYLOAD_TYPE_INT32;
		batch.payload.iValue = -i;
		nvtxRangePushEx(&batch);
		nvtxRangePop();
		nvtxRangePop();
	}
	nvtxRangePop();

	registered.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
	registered.message.registered = nvtxDomainRegisterStringA(domain, "decode");
	nvtxRangePushW(L"größe \U0001F600");
	nvtxDomainRangePushEx(domain, &registered);
	nvtxRangePop();
	nvtxMarkA("between");
	nvtxDomainRangePop(domain);

	nvtxRangeId_t id = nvtxRangeStartA("request");
	std::thread([id] { nvtxRangeEnd(id); }).join();
	nvtxRangeEnd(id);
	std::puts("done");
}
