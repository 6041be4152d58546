#include <fmt/core.h>
#include <tensorrt/model.h>

#include <filesystem>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/text.h"
#include "os/path.h"

namespace tensorrt::cli {

void Compile(const Arguments& arguments) {
  const Model model = Model::Load(arguments.model, arguments.load);
  if (arguments.names_device) {
    model.SavePlan(arguments.plan, arguments.executor);
  } else {
    model.SavePlan(arguments.plan);
  }
  const uint64_t bytes = std::filesystem::file_size(os::ToPath(arguments.plan));
  const std::string device = arguments.names_device ? DeviceText(arguments.executor.device) : "";
  if (arguments.json) {
    fmt::print("{}",
               JsonText({{"file", arguments.plan}, {"bytes", bytes}, {"packed_for", device}}));
  } else {
    fmt::print("{}: {}{}\n", Printable(arguments.plan), BytesText(bytes),
               device.empty() ? "" : ", packed for " + device);
  }
}

}  // namespace tensorrt::cli
