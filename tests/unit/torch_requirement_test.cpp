// The newest torch release that a project's requirements allow.
#include "app/project/torch_requirement.h"

#include <gtest/gtest.h>

#include "tests/unit/temporary_folder.h"

namespace torchleak {
namespace {

std::string allowed_by(std::string_view text) {
  const std::optional<TorchVersion> version = required_torch_version(text);
  return version ? version->text() : "any";
}

TEST(TorchRequirement, APinGivesItsRelease) {
  for (const char* text :
       {"torch==1.9.0", "torch == 1.9", "torch===1.9.1", "torch==1.9.*", "torch==1.9.0+cu111", "torch~=1.9.0",
        "Torch[extra]==1.9.0", "torch (==1.9.0)", "torch==1.9.0; python_version < '3.10'",
        "numpy==1.21\r\ntorch==1.9.0\r\n", "install_requires=['numpy<2', 'torch==1.9.0', 'tqdm==4.1']",
        "  - pytorch=1.9", "- pytorch::pytorch=1.9", "TORCH==1.9", "torch = \"~1.9\"",
        "torch = {version = \"1.9.0\", optional = true}", "torch = \"1.9.0\""}) {
    EXPECT_EQ(allowed_by(text), "1.9") << text;
  }
}

TEST(TorchRequirement, AnUpperBoundGivesTheNewestReleaseUnderIt) {
  EXPECT_EQ(allowed_by("torch<1.13"), "1.12");
  EXPECT_EQ(allowed_by("torch<1.13.0"), "1.12");
  EXPECT_EQ(allowed_by("torch<1.13.1"), "1.13");
  EXPECT_EQ(allowed_by("torch<=1.13"), "1.13");
  EXPECT_EQ(allowed_by("torch<=2"), "2.0");
  EXPECT_EQ(allowed_by("torch<2.2,<1.12"), "1.11");
  EXPECT_EQ(allowed_by("torch >= 1.8, != 1.9, < 2.2"), "2.1");
  for (const char* text : {"torch<2", "torch<2.0.0", "torch~=1.9", "torch==1.*", "torch = \"^1.9\""})
    EXPECT_EQ(allowed_by(text), "1.13") << text;
}

TEST(TorchRequirement, AnOpenRangeSaysNothing) {
  for (const char* text : {"torch", "torch>=1.9", "torch>= 1.9", "torch!=1.9", "torch~=2.1", "torch==2.*",
                           "torch>=2,<3", "torch = \"^2.1\"", "torch>=1.9; python_version<'3.9'"}) {
    EXPECT_EQ(allowed_by(text), "any") << text;
  }
}

TEST(TorchRequirement, OtherPackagesCommentsAndProseAreIgnored) {
  for (const char* text :
       {"torchvision==0.10.0", "pytorch-lightning==1.5", "functorch==1.13", "open-torch==1.2", "# torch==1.9",
        "description = \"Needs PyTorch 1.9 or later\""}) {
    EXPECT_EQ(allowed_by(text), "any") << text;
  }
}

TEST(TorchRequirement, TheNewestOfSeveralPinsWins) {
  EXPECT_EQ(allowed_by("torch==1.9.0; os_name=='nt'\ntorch==1.12.0\ntorch==1.10.0"), "1.12");
}

// std::regex recurses on each character that it matches.
TEST(TorchRequirement, AHugeLineDoesNotExhaustTheStack) {
  EXPECT_EQ(allowed_by("torch>=" + std::string(size_t{1} << 20U, '1') + "\ntorch==1.9"), "1.9");
}

TEST(TorchRequirement, TheFirstFileWithABoundDecides) {
  const TemporaryFolder root;
  root.write("environment.yml", "dependencies:\n  - pytorch=1.8\n");
  root.write("pyproject.toml", "dependencies = ['torch>=1.7']\n");
  EXPECT_EQ(torch_version_of(root.path()).text(), "1.8");
  root.write("requirements.txt", "torch==1.7.1\n");
  EXPECT_EQ(torch_version_of(root.path()).text(), "1.7");
}

}  // namespace
}  // namespace torchleak
