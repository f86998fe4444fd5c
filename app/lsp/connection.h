// Messages to the client.
#pragma once

#include "app/lsp/protocol.h"

namespace torchleak::lsp {

class Connection {
 public:
  using Output = std::function<void(const std::string& body)>;
  // Told whether the client agreed.
  using Sequel = std::function<void(bool)>;

  explicit Connection(Output output) : output_(std::move(output)) {}

  void notify(const char* method, const Json& params) { send({{"method", method}, {"params", params}}); }
  void reply(const Json& id, const Json& result) { send({{"id", id}, {"result", result}}); }
  void refuse(const Json& id, ErrorCode code, const std::string& message) {
    send({{"id", id}, {"error", {{"code", code}, {"message", message}}}});
  }
  void ask(const char* method, const Json& params, Sequel sequel = {}) {
    Json request{{"id", ++last_id_}, {"method", method}};
    if (!params.is_null()) request["params"] = params;
    if (sequel) sequels_[request["id"]] = std::move(sequel);
    send(std::move(request));
  }
  void take_response(const Json& response) {
    if (auto waiting = sequels_.extract(member(response, "/id")))
      waiting.mapped()(!response.contains("error"));
  }

 private:
  void send(Json message) {
    message["jsonrpc"] = "2.0";
    output_(message.dump(-1, ' ', false, Json::error_handler_t::replace));
  }

  Output output_;
  int64_t last_id_ = 0;
  std::map<Json, Sequel> sequels_;
};

}  // namespace torchleak::lsp
