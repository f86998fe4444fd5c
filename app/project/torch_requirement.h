// Which torch release a project runs on, when the user does not say.
#pragma once

#include <array>
#include <filesystem>

#include "core/torch_version.h"

namespace torchleak {

// From the root; the first that bounds torch decides.
inline constexpr std::array kRequirementFiles{
    "pyproject.toml",        "requirements.txt", "requirements/requirements.txt",
    "requirements/base.txt", "setup.cfg",        "setup.py",
    "environment.yml",       "environment.yaml"};

// The newest release that an exact pin or an upper bound allows, in any of those files but the first.
std::optional<TorchVersion> required_torch_version(std::string_view text);
// The same for the text of a `pyproject.toml`. One that does not parse bounds nothing.
std::optional<TorchVersion> pyproject_torch_version(std::string_view text);
// From the project's requirements, else the active environment, else the newest known.
TorchVersion torch_version_of(const std::filesystem::path& root);

}  // namespace torchleak
