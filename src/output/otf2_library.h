// The functions of libotf2, which is loaded only for an export.
#pragma once

#include <otf2/otf2.h>

// clang-format off
#define OTF2_FUNCTIONS(X) \
    X(Error_RegisterCallback) X(Error_GetDescription) X(Archive_Open) X(Archive_Close) \
    X(Archive_SetFlushCallbacks) X(Archive_SetSerialCollectiveCallbacks) X(Archive_SetCreator) \
    X(Archive_OpenEvtFiles) X(Archive_CloseEvtFiles) X(Archive_GetEvtWriter) \
    X(Archive_CloseEvtWriter) X(Archive_OpenDefFiles) X(Archive_CloseDefFiles) \
    X(Archive_GetDefWriter) X(Archive_CloseDefWriter) X(Archive_GetGlobalDefWriter) \
    X(Archive_SetMemoryCallbacks) \
    X(EvtWriter_Enter) X(EvtWriter_Leave) X(EvtWriter_MpiSend) X(EvtWriter_MpiRecv) \
    X(EvtWriter_MpiCollectiveBegin) X(EvtWriter_MpiCollectiveEnd) \
    X(EvtWriter_CallingContextSample) X(EvtWriter_GetNumberOfEvents) \
    X(GlobalDefWriter_WriteClockProperties) X(GlobalDefWriter_WriteString) \
    X(GlobalDefWriter_WriteRegion) X(GlobalDefWriter_WriteSystemTreeNode) \
    X(GlobalDefWriter_WriteLocationGroup) X(GlobalDefWriter_WriteLocation) \
    X(GlobalDefWriter_WriteGroup) X(GlobalDefWriter_WriteComm) \
    X(GlobalDefWriter_WriteCallingContext) X(GlobalDefWriter_WriteInterruptGenerator)
// clang-format on

struct otf2_library {
#define X(name) __typeof__(OTF2_##name) *name; // NOLINT(bugprone-macro-parentheses)
    OTF2_FUNCTIONS(X)
#undef X
};

extern struct otf2_library otf2;
