// Under ThreadSanitizer protobuf's header gives maps further members, which the installed library
// does not know of. This keeps the library's layout.
#pragma once

#pragma push_macro("__SANITIZE_THREAD__")
#undef __SANITIZE_THREAD__
#include_next <google/protobuf/map_field.h>
#pragma pop_macro("__SANITIZE_THREAD__")
