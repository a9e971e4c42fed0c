"use strict";

// Loads what src/web/data.c writes: a length, that much JSON, and the arrays that it lists.

/**
 * @typedef {object} Column One sample type. In a diff, `values` are the changes.
 * @property {string} type
 * @property {string} unit
 * @property {Float64Array} values
 * @property {Float64Array} [old]
 * @property {Float64Array} [variance] absent if the noise is unknown
 * @property {Float64Array} [uncertain]
 * @property {[number, number]} whole uncertain and variance, where the total is known
 * @property {number} eventSize
 * @property {string} whyNoNoise
 * @property {boolean} isSigned
 */

/**
 * @typedef {object} Profile A frame is one line of one location. Stacks are leaf first.
 * @property {string} title
 * @property {string[]} header
 * @property {{what: string, remedy: string, isLoss: boolean}[]} findings
 * @property {string[]} names of functions
 * @property {string[]} shortNames as far as they stay distinct
 * @property {{key: string, text: string, number: number}[]} labels
 * @property {{path: string, why: string, lines: Record<number, string>}[]} files
 * @property {{owner: number, first: number, code: [string, string][]}[]} routines
 * @property {[number, number][]} timeline seconds and bytes
 * @property {number[]} thresholds of noise, for 1, 2, 4... comparisons
 * @property {Column[]} columns
 * @property {number} firstColumn
 * @property {Uint32Array} start by sample, into `stacks`
 * @property {Uint32Array} depth
 * @property {Uint16Array | Uint32Array} stacks
 * @property {Uint32Array} labelStart by sample and one more, into `labelIds`
 * @property {Uint32Array} labelIds
 * @property {Uint32Array} frameFunction
 * @property {Uint32Array} frameIsInlined
 * @property {Uint32Array} frameFile one more than the index, or 0
 * @property {Uint32Array} frameLine
 * @property {Uint32Array} frameInstruction likewise
 */

/** @type {Profile} */
let profile;

/** @returns {Promise<ArrayBuffer>} */
async function loadBytes() {
  const embedded = atob(byId("data").textContent ?? "");
  if (!embedded) return (await fetch("data")).arrayBuffer();
  const packed = new Uint8Array(embedded.length);
  for (let i = 0; i < packed.length; i++) packed[i] = embedded.charCodeAt(i);
  const plain = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(plain).arrayBuffer();
}

/** @returns {Promise<Profile>} */
async function loadProfile() {
  const bytes = await loadBytes();
  const size = Number(new BigUint64Array(bytes, 0, 1)[0]);
  const root = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 8, size)));
  for (const owner of [root, ...root.columns]) {
    for (const [name, [width, offset, count]] of Object.entries(owner.arrays)) {
      const start = 8 + size + offset;
      if (width === 8) owner[name] = new Float64Array(bytes, start, count);
      else if (width === 4) owner[name] = new Uint32Array(bytes, start, count);
      else owner[name] = new Uint16Array(bytes, start, count);
    }
  }
  return root;
}
