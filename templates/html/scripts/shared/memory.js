// What the reader has chosen, kept over a reload.

// A browser may forbid storage, or have filled it. The page then remembers only while it is open.
class Memory {
  #values = new Map();

  constructor(storageName, prefix) {
    Object.assign(this, { storageName, prefix });
  }

  recall(name) {
    if (this.#values.has(name)) return this.#values.get(name);
    try {
      return JSON.parse(window[this.storageName].getItem(this.prefix + name)) ?? undefined;
    } catch {
      return undefined;
    }
  }

  keep(name, value) {
    this.#values.set(name, value);
    try {
      window[this.storageName].setItem(this.prefix + name, JSON.stringify(value ?? null));
    } catch {
      // It is in #values.
    }
  }
}

// For every page of opari-py.
const preferences = new Memory("localStorage", "opari-py/");
// For this page in this tab. Files may share one storage, and a file may be written anew, so the key is of its data.
const choices = new Memory("sessionStorage", `opari-py/${document.documentElement.dataset.fingerprint}/`);
