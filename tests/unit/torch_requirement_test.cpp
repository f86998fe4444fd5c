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

std::string allowed_by_pyproject(std::string_view text) {
  const std::optional<TorchVersion> version = pyproject_torch_version(text);
  return version ? version->text() : "any";
}

std::string allowed_by_poetry(const std::string& value) {
  return allowed_by_pyproject("[tool.poetry.dependencies]\ntorch = " + value);
}

TEST(TorchRequirement, APinGivesItsRelease) {
  for (const char* text :
       {"torch==1.9.0", "torch == 1.9", "torch===1.9.1", "torch==1.9.*", "torch==1.9.0+cu111", "torch~=1.9.0",
        "Torch[extra]==1.9.0", "torch (==1.9.0)", "torch==1.9.0; python_version < '3.10'",
        "numpy==1.21\r\ntorch==1.9.0\r\n", "install_requires=['numpy<2', 'torch==1.9.0', 'tqdm==4.1']",
        "  - pytorch=1.9", "- pytorch::pytorch=1.9", "TORCH==1.9", "torch[opt-einsum, b]==1.9"}) {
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
  for (const char* text : {"torch<2", "torch<2.0.0", "torch~=1.9", "torch==1.*"})
    EXPECT_EQ(allowed_by(text), "1.13") << text;
}

TEST(TorchRequirement, AnOpenRangeSaysNothing) {
  for (const char* text : {"torch", "torch>=1.9", "torch>= 1.9", "torch!=1.9", "torch~=2.1", "torch==2.*",
                           "torch>=2,<3", "torch>=1.9; python_version<'3.9'"}) {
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

TEST(TorchRequirement, AHugeNumberIsNoBound) {
  EXPECT_EQ(allowed_by("torch<" + std::string(size_t{1} << 20U, '1') + "\ntorch==1.9"), "1.9");
}

TEST(TorchRequirement, EveryTableOfDependenciesInAPyprojectCounts) {
  for (const char* text : {
           "[project]\ndependencies = [\n  'numpy<2',  # torch==2.1\n  'Torch[a] (>=1.8, <1.10)',\n]",
           "project = {optional-dependencies = {old = ['torch==1.8'], new = ['torch==1.9']}}",
           "[project]\ndependencies = ['lib @ https://host/lib.zip#sha1=0', \"\"\"\\\n  torch==1.9\"\"\"]",
           "[dependency-groups]\ntest = [{include-group = 'lint'}, 'torch==1.9']",
           "[build-system]\nrequires = ['torch==1.9']",
           "[tool.poetry.dependencies.torch]\nsource = 'cpu'\nversion = '1.9.0'",
           "[tool.poetry.group.train.dependencies]\n'torch' = '~1.9'",
           "[tool.poetry.dev-dependencies]\ntorch.version = '1.9.0'",
           "[tool.pixi.feature.gpu.dependencies]\npytorch = {version = '1.9.*', channel = 'pytorch'}",
           "[tool.pdm.dev-dependencies]\ntest = ['torch==1.9']",
           "[tool.uv]\nconstraint-dependencies = ['torch<1.10']",
           "[tool.hatch.envs.default]\ndependencies = ['torch==1.9']",
       }) {
    EXPECT_EQ(allowed_by_pyproject(text), "1.9") << text;
  }
}

TEST(TorchRequirement, TheRestOfAPyprojectDoesNotCount) {
  for (const char* text : {
           "[project]\ndescription = 'Ported from torch==1.9'\ndependencies = ['torchvision==0.10']",
           "[project]\ndependencies = ['lib; extra == \"torch==1.9\"']",
           "[tool.cibuildwheel]\nbefore-build = 'pip install torch==1.9'",
           "[tool.versions]\ntorch = '1.9'",
           "project = 3\n[tool.poetry]\ndependencies = ['torch==1.9']\ngroup = 'a'",
           "[project]\ndependencies = ['torch==1.9'",
       }) {
    EXPECT_EQ(allowed_by_pyproject(text), "any") << text;
  }
}

TEST(TorchRequirement, PoetryHasItsOwnWaysToWriteVersions) {
  EXPECT_EQ(allowed_by_poetry("'1.9.0'"), "1.9");
  EXPECT_EQ(allowed_by_poetry("'^1.9'"), "1.13");
  EXPECT_EQ(allowed_by_poetry("{version = '>=1.8 <1.12', optional = true}"), "1.11");
  EXPECT_EQ(allowed_by_poetry("'1.9.0 || 1.11.0'"), "1.11");
  EXPECT_EQ(
      allowed_by_poetry("[\n{version = '1.12.1', python = '>=3.8'},\n{version = '1.9', python = '<3.8'}]"),
      "1.12");
  for (const char* value : {"'^2.1'", "'*'", "''", "2", "{path = 'torch-1.9.whl'}", "'1.9.0 || >=2'"})
    EXPECT_EQ(allowed_by_poetry(value), "any") << value;
}

TEST(TorchRequirement, APinForSomeUsersYieldsToAnOpenRequirement) {
  EXPECT_EQ(allowed_by_pyproject("project.dependencies = ['torch==1.9; os_name==\"nt\"', 'torch']"), "any");
  EXPECT_EQ(allowed_by_poetry("[{version = '1.9', platform = 'darwin'}, {version = '^2.1'}]"), "any");
  EXPECT_EQ(allowed_by("install_requires=['torch==1.9; os_name==\"nt\"', 'torch>=2']"), "any");
}

TEST(TorchRequirement, TheFirstFileWithABoundDecides) {
  const TemporaryFolder root;
  root.write("environment.yml", "dependencies:\n  - pytorch=1.8\n");
  root.write("pyproject.toml", "[project]\ndependencies = ['torch>=1.7']\n");
  EXPECT_EQ(torch_version_of(root.path()).text(), "1.8");
  root.write("requirements.txt", "torch==1.7.1\n");
  EXPECT_EQ(torch_version_of(root.path()).text(), "1.7");
}

}  // namespace
}  // namespace torchleak
