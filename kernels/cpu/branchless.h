// For a kernel whose selections must stay selections. These two passes of GCC make branches of
// them. Before GCC 12, the pragma would also drop options that the kernel needs.
#pragma once

#if !defined(__clang__) && __GNUC__ >= 12
#pragma GCC optimize("no-thread-jumps", "no-tree-sink")
#endif
