// What the browser keeps across a reload. If its stores are full or off, things last as long as the page.

/**
 * @param {string} key
 * @param {string | null} text
 */
export function keep(key, text) {
  try {
    if (text === null) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
  } catch {
    // The text is still in its box.
  }
}

/** @param {string} key */
export function kept(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/** Files are too large for localStorage. */
async function fileStore() {
  if (!database) {
    const opening = indexedDB.open("drafts");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    database = result(opening);
  }
  return (await database).transaction("files", "readwrite").objectStore("files");
}

/** @type {Map<string, Upload[]>} */
const filesInMemory = new Map();

/**
 * @param {string} key
 * @param {Upload[]} files
 */
export function keepFiles(key, files) {
  filesInMemory.set(key, files);
  fileStore()
    .then((store) => (files.length > 0 ? store.put(files, key) : store.delete(key)))
    .catch(() => {});
}

/**
 * @param {string} key
 * @returns {Promise<Upload[]>}
 */
export async function keptFiles(key) {
  const stored = () => fileStore().then((store) => result(store.get(key)));
  return filesInMemory.get(key) ?? (await stored().catch(() => undefined)) ?? [];
}
