tensorrt_add_suite(os)
