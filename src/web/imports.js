// Emscripten's library of what browser_connection.cc imports: the methods of connection.ts.

for (const method of ["createBuffer", "createUniforms", "createPipeline", "createBindGroup",
                      "release", "dispatch", "copy", "write", "read", "wait"]) {
  const name = method.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  addToLibrary({
    [`tensorrt_gpu_${name}`]: `=(gpu, ...values) => Module.gpus[gpu].connection.${method}(...values)`,
  });
}
