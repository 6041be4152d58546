import { download, type FetchOptions, MAX_FILE_BYTES, open, readAll, urlBeside } from "./download.js";
import { hasCode, TensorrtError, withContext } from "./error.js";
import { type LoadOptions, Model } from "./model.js";
import type { Native } from "./native.js";
import { Tensor } from "./tensor.js";

/** Each piece goes straight to its place, unless the server does not tell the length. */
async function fetchIntoTensor(native: Native, url: URL, options: FetchOptions,
                               cache: RequestCache): Promise<Tensor<"uint8">> {
  const { length, pieces } = await open(url, options, cache);
  if (length === undefined) {
    const bytes = await readAll({ pieces }, MAX_FILE_BYTES, options.onProgress);
    return Tensor.empty(native, [bytes.length], "uint8").write(bytes);
  }
  const file = Tensor.empty(native, [length], "uint8");
  try {
    let loaded = 0;
    for await (const piece of pieces) {
      if (loaded + piece.length <= length) native.writeBytes(file.address + loaded, piece);
      options.onProgress?.({ loaded: (loaded += piece.length), total: length });
    }
    if (loaded === length) return file;
    throw new TensorrtError("io", `it has ${loaded} bytes, but should have ${length}`);
  } catch (error) {
    file.dispose();
    throw error;
  }
}

/** @internal Also fetches each file of external data, when loading finds that it is needed. */
export async function fetchModel(native: Native, url: URL,
                                 options: LoadOptions & FetchOptions): Promise<Model> {
  const { onProgress, signal, fetch, ...load } = options;
  const bytes = await download(url, options);
  const externalData = new Map(load.externalData);
  const fetched: Tensor[] = [];
  let before = bytes.length;
  let furthest = 0;
  const request: FetchOptions = {
    signal,
    fetch,
    onProgress({ loaded, total }) {
      furthest = Math.max(furthest, before + loaded);  // A retry makes it pause, never go back.
      onProgress?.({ loaded: furthest, total: total && before + total });
    },
  };
  try {
    for (;;) {
      let name: string;
      try {
        return Model.load(native, bytes, { ...load, externalData });
      } catch (error) {
        name = native.readText(native.call((c) => c._tensorrt_web_missing_file()));
        if (!name || externalData.has(name)) throw error;
      }
      const get = (cache: RequestCache): Promise<Tensor<"uint8">> =>
        fetchIntoTensor(native, urlBeside(url, name), request, cache);
      const file = await get("default")
        .catch((error: unknown) => (hasCode(error, "io") ? get("reload") : Promise.reject(error)))
        .catch((error: unknown) => Promise.reject(withContext(error, `external data '${name}'`)));
      fetched.push(file);
      externalData.set(name, file);
      before += file.length;
    }
  } finally {
    for (const file of fetched) file.dispose();
  }
}

/** @internal The text of the file beside `url`, or "" if the server has none. */
export async function fetchConfig(url: URL, name: string, options: FetchOptions): Promise<string> {
  const { signal, fetch } = options;
  try {
    return new TextDecoder().decode(await download(urlBeside(url, name), { signal, fetch }));
  } catch (error) {
    if (hasCode(error, "not-found")) return "";
    throw withContext(error, `'${name}'`);
  }
}

/** @internal The model of a folder: the one that its configuration names, or else model.onnx. */
export function modelIn(folder: URL, genaiConfig: string): URL {
  try {
    return urlBeside(folder, JSON.parse(genaiConfig).model.decoder.filename);
  } catch {
    return urlBeside(folder, "model.onnx");  // The library says what is wrong with the text.
  }
}
