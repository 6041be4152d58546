// The script of a helper thread: see threads.ts.

type Setup = { module: WebAssembly.Module; memory: WebAssembly.Memory };

onmessage = ({ data: { module, memory } }: MessageEvent<Setup>): void => {
  const imports: Record<string, WebAssembly.ModuleImports> = {};
  for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
    (imports[from] ??= {})[name] = kind === "memory" ? memory : () => 0;
  }
  const { exports } = new WebAssembly.Instance(module, imports);
  const table = Object.values(exports).find((value) => value instanceof WebAssembly.Table);
  onmessage = ({ data: { entry, stack } }: MessageEvent<{ entry: number; stack: number }>): void =>
    (table as WebAssembly.Table).get(entry)(stack);
  postMessage("ready");
};

export {};
