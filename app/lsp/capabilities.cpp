#include "app/lsp/capabilities.h"

#include "app/project/torch_requirement.h"
#include "app/version.h"

namespace torchleak::lsp {
namespace {

constexpr std::array<const char*, 3> kEncodings{"utf-8", "utf-16", "utf-32"};
constexpr int kIncrementalSync = 2;

}  // namespace

Client client_of(const Json& capabilities) {
  const auto has = [&](const char* path) { return member(capabilities, path) == true; };
  const Json& offered = member(capabilities, "/general/positionEncodings");
  const Json& formats = member(capabilities, "/textDocument/hover/contentFormat");
  Client client{.pulls_diagnostics = member(capabilities, "/textDocument/diagnostic").is_object(),
                .refreshes_diagnostics = has("/workspace/diagnostics/refreshSupport"),
                .shows_progress = has("/window/workDoneProgress"),
                .watches_files = has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
                .reads_markdown = std::find(formats.begin(), formats.end(), "markdown") != formats.end(),
                .takes_versioned_edits = has("/workspace/workspaceEdit/documentChanges")};
  // They come in the order of the client's liking.
  for (const Json& name : offered) {
    const auto* const known = std::find(kEncodings.begin(), kEncodings.end(), name);
    if (known == kEncodings.end()) continue;
    client.unit = static_cast<ColumnUnit>(known - kEncodings.begin());
    break;
  }
  return client;
}

Json initialize_result(const Client& client) {
  const Json python_cells{{"notebook", "*"}, {"cells", Json::array({Json{{"language", "python"}}})}};
  Json capabilities{
      {"positionEncoding", kEncodings.at(static_cast<size_t>(client.unit))},
      {"textDocumentSync", {{"openClose", true}, {"change", kIncrementalSync}, {"save", true}}},
      {"notebookDocumentSync", {{"notebookSelector", Json::array({python_cells})}}},
      {"codeActionProvider", {{"codeActionKinds", Json::array({"quickfix", kFixAll, kFixNotebook})}}},
      {"hoverProvider", true},
      {"workspace", {{"workspaceFolders", {{"supported", true}, {"changeNotifications", true}}}}}};
  if (client.pulls_diagnostics) {
    capabilities["diagnosticProvider"] = {
        {"identifier", "torchleak"}, {"interFileDependencies", true}, {"workspaceDiagnostics", false}};
  }
  return {{"capabilities", capabilities}, {"serverInfo", {{"name", "torchleak"}, {"version", version()}}}};
}

Json file_watchers() {
  Json watchers = Json::array();
  for (const char* glob : {"**/*.{py,ipynb,c,cc,cpp,cxx,cu,cuh,h,hh,hpp,hxx,inl,ipp,tpp,toml,json}",
                           "**/*.{PY,IPYNB,C,CC,CPP,CXX,CU,CUH,H,HPP}", "**/.gitignore"})
    watchers.push_back({{"globPattern", glob}});
  for (const char* name : kRequirementFiles) watchers.push_back({{"globPattern", std::string("**/") + name}});
  const Json registration{{"id", "torchleak-files"},
                          {"method", "workspace/didChangeWatchedFiles"},
                          {"registerOptions", {{"watchers", watchers}}}};
  return {{"registrations", Json::array({registration})}};
}

}  // namespace torchleak::lsp
