#include <fmt/core.h>
#include <tensorrt/device_api.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/text.h"

namespace tensorrt::cli {
namespace {

Json ToJson(DLDevice device, const DeviceAttributes& attributes) {
  return {{"device", DeviceName(device)},
          {"name", attributes.name},
          {"vendor", attributes.vendor},
          {"driver_version", attributes.driver_version},
          {"is_gpu", attributes.is_gpu},
          {"unified_memory", attributes.unified_memory},
          {"compute_units", attributes.compute_units},
          {"max_work_group_size", attributes.max_work_group_size},
          {"memory_bytes", attributes.memory_bytes},
          {"max_allocation_bytes", attributes.max_allocation_bytes},
          {"max_texture_width", attributes.max_texture_width},
          {"max_texture_height", attributes.max_texture_height}};
}

void Print(DLDevice device, const DeviceAttributes& attributes) {
  fmt::print("{}: {}\n", DeviceName(device), Printable(attributes.name));
  Table rows{
      {"vendor", attributes.vendor},
      {"compute units", std::to_string(attributes.compute_units)},
      {"memory", attributes.memory_bytes > 0 ? BytesText(attributes.memory_bytes) : "not known"}};
  if (device.device_type != kDLCPU) {
    const std::string textures =
        fmt::format("up to {} x {}", attributes.max_texture_width, attributes.max_texture_height);
    rows.insert(rows.end(),
                {{"kind", fmt::format("{}, {} memory", attributes.is_gpu ? "GPU" : "not a GPU",
                                      attributes.unified_memory ? "unified" : "discrete")},
                 {"driver", attributes.driver_version},
                 {"largest allocation", BytesText(attributes.max_allocation_bytes)},
                 {"largest work-group", std::to_string(attributes.max_work_group_size)},
                 {"textures", attributes.max_texture_width > 0 ? textures : "none"}});
  }
  PrintTable(rows);
}

}  // namespace

void Devices(const Arguments& arguments) {
  Json report{{"devices", Json::array()}};
  for (const DLDevice device : ListDevices()) {
    const DeviceAttributes attributes = DeviceAPI::Get(device)->GetAttributes(device);
    report["devices"].push_back(ToJson(device, attributes));
    if (!arguments.json) Print(device, attributes);
  }
  if (const std::string reason = WhyOpenCLIsMissing(); !reason.empty()) {
    report["opencl_missing"] = reason;
    if (!arguments.json) fmt::print("OpenCL is missing: {}\n", reason);
  }
  if (const std::string reason = WhyWebGPUIsMissing(); !reason.empty()) {
    report["webgpu_missing"] = reason;
    if (!arguments.json) fmt::print("WebGPU is missing: {}\n", reason);
  }
  if (arguments.json) fmt::print("{}", JsonText(report));
}

}  // namespace tensorrt::cli
