# The releases that are downloaded where a dependency is not installed. To take an archive from
# elsewhere, set TENSORRT_<name>_URL, and TENSORRT_<name>_SHA256 too if it is another archive.

function(tensorrt_pin name archive sha256)
  if(NOT DEFINED TENSORRT_${name}_URL)
    set(TENSORRT_${name}_URL https://github.com/${archive} PARENT_SCOPE)
  endif()
  if(NOT DEFINED TENSORRT_${name}_SHA256)
    set(TENSORRT_${name}_SHA256 ${sha256} PARENT_SCOPE)
  endif()
endfunction()

tensorrt_pin(CLI11 CLIUtils/CLI11/archive/v2.7.2.tar.gz
             46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da)
tensorrt_pin(dlpack dmlc/dlpack/archive/v1.3.tar.gz
             f3d567f885f6c142183afc91a58873b31d0e0b36faa2e45c232b98c74596404f)
tensorrt_pin(fmt fmtlib/fmt/archive/12.2.0.tar.gz
             8b852bb5aa6e7d8564f9e81394055395dd1d1936d38dfd3a17792a02bebd7af0)
tensorrt_pin(GTest google/googletest/archive/refs/tags/v1.18.0.tar.gz
             6e3191c1455468b3fc35a417fb565c1c5071aee1b7e7f85e30cf48a98d37d8b5)
tensorrt_pin(hwy google/highway/archive/refs/tags/1.4.0.tar.gz
             e72241ac9524bb653ae52ced768b508045d4438726a303f10181a38f764a453c)
tensorrt_pin(nlohmann_json nlohmann/json/archive/v3.12.0.tar.gz
             4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)
tensorrt_pin(OpenCLHeaders KhronosGroup/OpenCL-Headers/archive/v2025.06.13.zip
             0712908889a95f76dc0266b4f5c16d13fae58af2ab44f28ce75e1248e9b71b08)
tensorrt_pin(protozero mapbox/protozero/archive/v1.7.1.tar.gz
             27e0017d5b3ba06d646a3ec6391d5ccc8500db821be480aefd2e4ddc3de5ff99)
tensorrt_pin(stb nothings/stb/archive/8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55.zip
             93a16ee3e866e719feec459f6f132cce932c5ec751eb38e3ec1975f911353d2e)
tensorrt_pin(xxHash Cyan4973/xxHash/archive/v0.8.3.tar.gz
             aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80)
