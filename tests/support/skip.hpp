#pragma once

#include <string>

namespace epiloom::test {

/// Reports the running test as skipped. The caller returns from it.
void skip(const std::string& reason);

}  // namespace epiloom::test
