#pragma once

#include "colmap_model.hpp"
#include "epiloom/work.hpp"

// What the stages that read or write a COLMAP model share.

namespace epiloom::io {

/// `sparse/` or else `sparse/0/`, if it holds a model.
std::optional<fs::path> find_sparse_folder(const fs::path& workspace);

/// Plans a file whose content is known already. Its name is unique within the stage.
void add_known_file(Planner& planner, const fs::path& path, std::string content);

/// Declares the model's files as inputs, and returns a key for their contents.
Key inspect_model(Planner& planner, const fs::path& folder);

/// Throws `InputError` if readers would pass over a model written in this form.
void refuse_hidden_model(const fs::path& folder, ModelFormat format);

}  // namespace epiloom::io
